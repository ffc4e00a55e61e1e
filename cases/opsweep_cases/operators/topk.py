"""`topk`: the k largest or smallest elements along an axis, or their indices."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from opsweep_cases.axes import AXIS_FLAGS, AXIS_NUMBERS, axis_traits, checked_axis, without_other_axes
from opsweep_cases.case import Case, Params, Shape, Signature, require
from opsweep_cases.case_set import CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.rows import Rows, most_distinct, small_whole_numbers
from opsweep_cases.definition import Operator, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, NUMBERS, Array
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Flag, Integer
from opsweep_cases.row_cases import DATA_WORDS
from opsweep_cases.shapes import VECTOR_LENGTHS
from opsweep_cases.traits.general import Traits, present

_ROWS = Rows(lambda configuration: (configuration.params["axis"] % len(configuration.shapes[0]),))
_FLAGS = {
    "smallest": ("it takes the smallest", "it takes the largest"),
    "takes_all": ("k is the axis's extent", "k is below the axis's extent"),
}


def may_have_ties(case: Case) -> bool:
    is_long = case.shapes[0][case.params["axis"]] > most_distinct(case.dtypes[0])
    return is_long or case.data != "ordinary" or bool(case.literals)


class _TopK(Operator):
    name = "topk"
    kind = "indexing"
    signatures = alike(NUMBERS, 1)
    parameters = (
        Integer("k"),
        Integer("axis", default=-1),
        Flag("largest", default=1),
        Flag("sorted", default=1),
        Integer("output", default=0, is_shared=True),
    )
    onnx = ("TopK",)
    opsets = (9, 10)
    flags, data_words = AXIS_FLAGS | _FLAGS, DATA_WORDS
    numbers = AXIS_NUMBERS | {"k": "k", "output": "the output's number"}

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [x], axis = shapes, checked_axis(params["axis"], len(shapes[0]))
        require(0 < params["k"] <= x[axis], "k is from 1 to the axis's extent")
        require(params["sorted"] or params["k"] == 1, "unsorted, the order of several results is undefined")
        require(params["output"] in (0, 1), "output is 0 for the values, or 1 for their indices")
        return (*x[:axis], params["k"], *x[axis + 1 :])

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return "int64" if params["output"] else dtypes[0]

    def output_count(self, params: Values) -> int:
        return 2

    def can_feed(self, params: Values) -> bool:
        return True

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 11 * (params["axis"] < -1 or not (params["largest"] and params["sorted"]))

    def onnx_values(self, params: Values) -> Values:
        return {**super().onnx_values(params), "k": (params["k"],)}

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        extremes = {"infinities": _ROWS.infinities} if dtypes[0] in FLOATS else {"limits": _ROWS.limits}
        return super().recipes(dtypes) | {"ordinary": _ROWS.distinct, "ties": _few_values} | extremes

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        own = {
            "k": params["k"],
            "output": params["output"],
            "smallest": not params["largest"],
            "takes_all": params["k"] == shapes[0][params["axis"]],
        }
        return super().traits(shapes, params) | axis_traits(shapes[0], params["axis"]) | present(own.items())

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        for shape, axis in without_other_axes(shapes[0], params["axis"]):
            yield (shape,), Params({**params, "axis": axis})
        for smaller, own in super().simpler(shapes, params):
            for k in (params["k"], *(min(extent, params["k"]) for extent in smaller[0])):
                yield smaller, Params({**own, "k": k})
        yield from ((shapes, Params({**params, "k": k})) for k in (1, 2) if k < params["k"])

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        for (axis, extent), output in product(enumerate(shape), (0, 1)):
            if extent:
                own = {"k": min(1 + extent // 2, 40), "largest": int((axis + sum(shape)) % 3 > 0)}
                yield (shape,), self.params(axis=axis, output=output, **own)

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a wrong axis or order, a tie that goes to the later element, and a lost end of a row."""
        for dtypes in self.signatures:
            main = dtypes == self.main_signature
            for data in sorted(self.recipes(dtypes).keys() - {"special", "edges"}):
                is_usual = data in ("ordinary", "ties")
                quick = (20 if is_usual else 4) if main else int(data == "ties")
                count = by_depth(depth, quick=quick, standard=1200 if main and is_usual else 30)
                yield CaseSet(self.name, dtypes, partial(_configurations, data), count)


def _few_values(draw: Draw) -> Array:
    return np.abs(small_whole_numbers(draw, 4))


@cache
def _configurations(data: str) -> Sequence[Configuration]:
    small = ((1,), (5,), (3, 3), (4, 1), (2, 5), (3, 2, 4), (2, 3, 1, 4))
    places = [(shape, axis) for shape in small for axis in range(-len(shape), len(shape))]
    for n in (*VECTOR_LENGTHS[3:], 250, 1025):
        places += [((n,), 0), ((3, n), -1), ((n, 9), 0), ((2, n, 5), 1)]
    recipes = [
        (shape, _TOPK.params(k=k, axis=axis, largest=largest, sorted=is_sorted, output=output))
        for (shape, axis), largest, output in product(places, (1, 0), (0, 1))
        # Engines search, keep a heap or sort, by k and its share of the axis.
        for k in sorted({1, 2, 5, shape[axis] // 2, shape[axis] - 1, shape[axis]})
        if 0 < k <= shape[axis]
        for is_sorted in ((1, 0) if k == 1 == output else (1,))
    ]
    return LazyConfigurations(recipes, lambda each: _TOPK.configuration(each[0], params=each[1], data=data))


_TOPK = _TopK()
BY_NAME = by_name(_TOPK)
