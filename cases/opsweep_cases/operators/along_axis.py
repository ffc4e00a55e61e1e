"""Operators along one axis: where a row's extreme lies, and a row's running sums."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from opsweep_cases.axes import (
    AXIS_FLAGS,
    AXIS_NUMBERS,
    axis_traits,
    checked_axis,
    without_axis,
    without_other_axes,
)
from opsweep_cases.case import Params, Shape, Signature, require
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.rows import Rows
from opsweep_cases.definition import Operator, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, NUMBERS
from opsweep_cases.kinds import by_name
from opsweep_cases.operators.reduce import KEEPDIMS_FLAGS, small_shapes
from opsweep_cases.parameters import Flag, Integer
from opsweep_cases.row_cases import DATA_WORDS, row_case_sets
from opsweep_cases.traits.general import Traits, present

_ROWS = Rows(lambda configuration: (configuration.params["axis"] % len(configuration.shapes[0]),))


class _AlongAxis(Operator):
    """Its parameters are the axis, and then two flags that are traits too."""

    kind = "reductions"
    edition = 3
    signatures = alike(NUMBERS, 1)
    numbers, data_words = AXIS_NUMBERS, DATA_WORDS

    def _takes(self, shape: Shape, axis: int) -> bool:
        return True

    def _with_flags(self, axis: int, flags: Sequence[int]) -> Params:
        names = [each.name for each in self.parameters]
        return self.params(**dict(zip(names, (axis, *flags), strict=True)))

    def _along(self, axis: int) -> Sequence[Params]:
        return [self._with_flags(axis, flags) for flags in product((0, 1), repeat=2)]

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        flags = present((each.name, bool(params[each.name])) for each in self.parameters[1:])
        return super().traits(shapes, params) | axis_traits(shapes[0], params["axis"]) | flags

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        for shape, axis in without_other_axes(shapes[0], params["axis"]):
            yield (shape,), Params({**params, "axis": axis})
        yield from super().simpler(shapes, params)
        yield shapes, Params({**params, "axis": params["axis"] % len(shapes[0])})

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        for axis in (*range(len(shape)), -1) if shape else ():
            if self._takes(shape, axis):
                yield (shape,), self._with_flags(axis, divmod((axis + sum(shape)) % 4, 2))

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        for dtypes in self.signatures:
            main = dtypes == self.main_signature
            count = by_depth(depth, quick=24 if main else 1, standard=ALL if main else 40)
            yield CaseSet(self.name, dtypes, partial(_every_axis, self), count)
            yield from row_case_sets(self, self._along, dtypes, depth, quick=12, others=90)


@cache
def _every_axis(operator: _AlongAxis) -> Sequence[Configuration]:
    recipes = [
        (shape, operator._with_flags(axis, flags))
        for shape in small_shapes()
        for axis in range(-len(shape), len(shape))
        if operator._takes(shape, axis)
        for flags in product((0, 1), repeat=2)
    ]
    return LazyConfigurations(recipes, lambda each: operator.configuration(each[0], params=each[1]))


class _ArgExtreme(_AlongAxis):
    parameters = (
        Integer("axis", default=0),
        Flag("keepdims", default=1),
        Flag("select_last_index", default=0),
    )
    opsets = (9, 11, 12)
    flags = (
        AXIS_FLAGS
        | KEEPDIMS_FLAGS
        | {"select_last_index": ("a tie goes to the last", "a tie goes to the first")}
    )

    def __init__(self, name: str, node_type: str, *, is_least: bool) -> None:
        self.name, self.onnx, self._is_least = name, (node_type,), is_least

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [shape] = shapes
        axis = checked_axis(params["axis"], len(shape))
        require(self._takes(shape, axis), "an empty axis has no extreme")
        return (*shape[:axis], 1, *shape[axis + 1 :]) if params["keepdims"] else without_axis(shape, axis)

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return "int64"

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 12 if params["select_last_index"] else 11 * (params["axis"] < 0)

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        winners = partial(_ROWS.winners, is_least=self._is_least)
        own = {"ordinary": winners, "ties": partial(winners, ties=True)}
        extremes = {"infinities": _ROWS.infinities} if dtypes[0] in FLOATS else {"limits": _ROWS.limits}
        return super().recipes(dtypes) | own | extremes

    def _takes(self, shape: Shape, axis: int) -> bool:
        return shape[axis] > 0

    def _along(self, axis: int) -> Sequence[Params]:
        return [self._with_flags(axis, (0, last)) for last in (0, 1)]


class _CumSum(_AlongAxis):
    name = "cumsum"
    parameters = (Integer("axis"), Flag("exclusive", default=0), Flag("reverse", default=0))
    onnx = ("CumSum",)
    opsets = (11,)
    flags = AXIS_FLAGS | {
        "exclusive": ("a sum leaves out its own element", "a sum takes in its own element"),
        "reverse": ("the sums run backward", "the sums run forward"),
    }

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        checked_axis(params["axis"], len(shapes[0]))
        return shapes[0]

    def can_feed(self, params: Values) -> bool:
        return True

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        if dtypes[0] not in FLOATS:
            return {"ordinary": _ROWS.exact_terms, "edges": _ROWS.one_large_term}
        awkward_ones = {
            "special": awkward.special,
            "fractions": ordinary.floats,
            "infinities": _ROWS.infinities,
        }
        return {"ordinary": _ROWS.exact_terms, **awkward_ones}


BY_NAME = by_name(
    _ArgExtreme("argmax", "ArgMax", is_least=False), _ArgExtreme("argmin", "ArgMin", is_least=True), _CumSum()
)
