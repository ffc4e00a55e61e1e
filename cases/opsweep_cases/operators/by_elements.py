"""`gather_elements` and `scatter_elements`: each index replaces one coordinate of its own position."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from opsweep_cases.axes import AXIS_FLAGS, AXIS_NUMBERS, axis_traits, checked_axis, renumbered, without_axis
from opsweep_cases.case import Params, Shape, require
from opsweep_cases.configuration import Configuration
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.rows import Rows
from opsweep_cases.definition import Shapes, Values
from opsweep_cases.dtypes import DTYPES, NUMBERS, Array
from opsweep_cases.indices import (
    REDUCTION,
    REDUCTION_FLAGS,
    REDUCTION_SINCE,
    REDUCTION_WORDS,
    Indexed,
    Try,
    check_inside,
    check_room,
    chosen_places,
)
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Integer, Parameter
from opsweep_cases.shapes import VECTOR_LENGTHS
from opsweep_cases.traits.general import Traits, present

_LINES = Rows(lambda each: (each.params["axis"] % len(each.shapes[0]),), operand=1)
_FLAGS = {
    "smaller_indices": ("the indices are smaller than x on another axis", "the indices span x's other axes")
}


class _GatherElements(Indexed):
    name = "gather_elements"
    signatures: tuple[tuple[str, ...], ...] = tuple(product(DTYPES, ("int64", "int32")))
    parameters: tuple[Parameter, ...] = (Integer("axis", default=0),)
    onnx = ("GatherElements",)
    opsets: tuple[int, ...] = (11,)
    flags, numbers = AXIS_FLAGS | _FLAGS, AXIS_NUMBERS

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        (x, indices), axis = shapes[:2], checked_axis(params["axis"], len(shapes[0]))
        require(len(x) == len(indices), "the indices have the rank of x")
        others = zip(without_axis(indices, axis), without_axis(x, axis), strict=True)
        require(
            all(own <= extent for own, extent in others),
            "on the other axes, the indices are no larger than x",
        )
        check_room(indices[axis], x[axis], params)
        return indices

    def check_values(self, shapes: Shapes, params: Values, given: Mapping[int, Array]) -> None:
        if 1 in given:
            check_inside(given[1], extent := shapes[0][params["axis"]])
            lines = np.sort(given[1].reshape(shapes[1]) % max(extent, 1), params["axis"])
            repeats = not np.diff(lines, axis=params["axis"]).all()
            require(params.get("reduction") != "none" or not repeats, "a repeated index is undefined")

    def check_rerun(self, shapes: Shapes, earlier: Shapes, params: Values) -> None:
        least = max(shapes[0][params["axis"]], 2)
        require(
            earlier[0][params["axis"]] >= least,
            f"to hold the indices, the axis needs {least} elements in after",
        )

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        for of_x, of_others in ((3, 0), (3, 3), (0, -1)):
            yield tuple(
                tuple(max(n + (of_others if at else of_x), 0) for n in own) for at, own in enumerate(shapes)
            )

    def _indices(self, configuration: Configuration, draw: Draw, part: slice) -> tuple[Array, int]:
        extent, count = (shape[configuration.params["axis"]] for shape in configuration.shapes[:2])
        line, turn = _LINES.rows_and_places(configuration, draw.index[part])
        offsets = draw.only(np.arange(part.start, part.stop)).at(1, line).noise(0).astype(np.int64)
        return chosen_places(turn, count, extent, offsets, configuration.params), extent

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        x, indices = (without_axis(shape, params["axis"] % len(shape)) for shape in shapes[:2])
        own = present([("smaller_indices", x != indices)])
        return super().traits(shapes, params) | axis_traits(shapes[0], params["axis"]) | own

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        rank, axis = len(shapes[0]), params["axis"]
        for dropped in (each for each in range(rank) if each != axis % rank):
            fewer = tuple(without_axis(shape, dropped) for shape in shapes)
            yield fewer, Params({**params, "axis": renumbered(axis, dropped, rank)})
        for at, limit in product(range(rank), (1, 2, 3, 8, 9, 17, 33)):
            for first in (0, 1):
                cut = ((*own[:at], min(own[at], limit), *own[at + 1 :]) for own in shapes[first:])
                yield (*shapes[:first], *cut), params
        yield from super().simpler(shapes, params)

    def _try(self, x: Shape, indices: Shape, axis: int, others: Values) -> Try:
        return (x, *[indices] * (len(self.inputs) - 1)), self.params(axis=axis, **others)

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        reductions = self._reductions()
        for axis, extent in enumerate(shape):
            for count in dict.fromkeys((extent, extent * 2 // 3)) if extent != 1 else (1,):
                own = reductions[(axis + sum(shape)) % len(reductions) if count == extent else 0]
                yield self._try(shape, (*shape[:axis], count, *shape[axis + 1 :]), axis, own)

    def _patterns(self) -> Iterator[Try]:
        shapes = ((1,), (5,), (3, 3), (4, 3), (1, 4), (4, 1), (3, 2, 4), (3, 3, 3), (2, 1, 3), (2, 3, 2, 4))
        for x, others in product((*shapes, (2, 2, 3, 2, 3)), self._reductions()):
            for axis in range(-len(x), len(x)):
                choices = [sorted({n, max(n - 1, 1)}) if len(x) < 4 else [n] for n in x]
                choices[axis] = sorted(
                    {1, x[axis] - 1, x[axis], x[axis] + 2 * (others.get("reduction") != "none")}
                )
                yield from (self._try(x, indices, axis, others) for indices in product(*choices))
        for count, others in product(VECTOR_LENGTHS, self._reductions()):
            yield self._try((2, 300), (2, count), 1, others)
        yield self._try((70001,), (33,), 0, {})


class _ScatterElements(_GatherElements):
    name = "scatter_elements"
    inputs = ("x", "indices", "updates")
    signatures = tuple((each, index, each) for each, index in product(NUMBERS, ("int64", "int32")))
    parameters = (*_GatherElements.parameters, REDUCTION)
    onnx = ("ScatterElements",)
    opsets = (11, 13, 16)
    words, flags = REDUCTION_WORDS, _GatherElements.flags | REDUCTION_FLAGS

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        require(super().output_shape(shapes, params) == shapes[2], "the updates have the indices' shape")
        return shapes[0]

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return REDUCTION_SINCE[params["reduction"]]


BY_NAME = by_name(_GatherElements(), _ScatterElements())
