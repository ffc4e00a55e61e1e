"""`one_hot`: a new axis with the on value at each index, and the off value elsewhere."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import product

import numpy as np

from opsweep_cases.axes import AXIS_FLAGS, AXIS_NUMBERS, axis_traits, checked_axis, renumbered, without_axis
from opsweep_cases.case import Params, Shape, Signature, require
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data.draw import Draw
from opsweep_cases.definition import Recipe, Shapes, Values
from opsweep_cases.dtypes import DTYPES, Array
from opsweep_cases.indices import INDEX_DATA_WORDS, Indexed, Try, configurations_of
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Integer
from opsweep_cases.shapes import VECTOR_LENGTHS
from opsweep_cases.smaller_shapes import smaller_shapes
from opsweep_cases.traits.general import Traits


class _OneHot(Indexed):
    name = "one_hot"
    inputs = ("indices", "values")
    selectors = (0,)
    main_input = 1
    signatures = tuple((index, each) for each, index in product(DTYPES, ("int64", "int32")))
    parameters = (Integer("depth"), Integer("axis", default=-1))
    onnx = ("OneHot",)
    opsets = (9,)
    since = Params(negative=11, outside=11)
    operand_phrases = ("the index tensor", "the pair of values", "")
    flags, numbers = AXIS_FLAGS, AXIS_NUMBERS
    data_words = INDEX_DATA_WORDS | {"outside": "indices outside their axis"}

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        indices, axis = shapes[0], checked_axis(params["axis"], len(shapes[0]) + 1)
        require(shapes[1] == (2,), "values holds the off value and the on value")
        require(indices, "ONNX's shape inference refuses indices of rank 0")
        require(params["depth"] > 0, "depth is above 0")
        return (*indices[:axis], params["depth"], *indices[axis:])

    def can_feed(self, params: Values) -> bool:
        return True

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 11 * (params["axis"] < -1)

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        return ((tuple(max(n + change, 0) for n in shapes[0]), shapes[1]) for change in (-1, 3))

    def fixed_axes(self, number: int, rank: int) -> Collection[int]:
        return range(number)

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        recipes = super().recipes(dtypes)
        return recipes | {"outside": partial(_some_outside, recipes["ordinary"])}

    def _indices(self, configuration: Configuration, draw: Draw, part: slice) -> tuple[Array, int]:
        depth = configuration.params["depth"]
        noise = draw.only(np.arange(part.start, part.stop)).noise(0)
        return np.where(draw.index[part] == 1, depth - 1, noise % depth), depth

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | axis_traits(self.output_shape(shapes, params), params["axis"])

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        (indices, values), (depth, axis) = shapes, params.values()
        for dropped in range(len(indices)):
            in_output = dropped + (dropped >= axis % (len(indices) + 1))
            own = renumbered(axis, in_output, len(indices) + 1)
            yield (without_axis(indices, dropped), values), self.params(depth=depth, axis=own)
        yield from (((smaller, values), params) for (smaller,) in smaller_shapes((indices,)))
        yield from ((shapes, self.params(depth=own, axis=axis)) for own in (2, 9, 99) if own < depth)
        yield shapes, self.params(depth=depth)

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        """The shape is the output's."""
        for axis, depth in enumerate(shape):
            if depth:
                yield (without_axis(shape, axis) or (3,), (2,)), self.params(depth=depth, axis=axis)

    def _patterns(self) -> Iterator[Try]:
        shapes = ((1,), (5,), (0,), (3, 3), (2, 5), (4, 1), (3, 0), (2, 3, 4), (2, 1, 3, 2))
        for indices, depth in product(shapes, (1, 2, 3, 7)):
            for axis in range(-len(indices) - 1, len(indices) + 1):
                yield (indices, (2,)), self.params(depth=depth, axis=axis)
        yield from ((((6,), (2,)), self.params(depth=depth)) for depth in (*VECTOR_LENGTHS, 300, 70001))

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        yield from super().case_sets(depth)
        for dtypes in (each for each in self.signatures if each[1] == "float32"):
            count = by_depth(depth, quick=4, standard=60)
            yield CaseSet(self.name, dtypes, partial(configurations_of, self, "outside"), count)


def _some_outside(inside: Recipe, draw: Draw) -> Array:
    """Just past either end, and a whole turn past."""
    values = inside(draw)
    for configuration, part in draw.tensors() if draw.operand == 0 else ():
        depth, turn = configuration.params["depth"], (draw.index[part] + draw.case_noise(0)[part]) % 5
        values[part] = np.choose(turn, [depth, -depth - 1, 2 * depth + 1, -2 * depth, values[part]])
    return values


BY_NAME = by_name(_OneHot())
