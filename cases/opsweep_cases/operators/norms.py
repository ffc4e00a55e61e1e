"""Layer, instance and batch normalisation, for inference."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import product
from math import prod

import numpy as np

from opsweep_cases.axes import AXIS_FLAGS, checked_axis, without_axis, without_other_axes
from opsweep_cases.case import Params, Shape, Signature, Variant, require
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.definition import Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, Array, numpy_dtype
from opsweep_cases.kinds import by_name
from opsweep_cases.listing import Listing, Try
from opsweep_cases.parameters import Float, Integer, Parameter, float32
from opsweep_cases.row_cases import DATA_WORDS
from opsweep_cases.shapes import VECTOR_LENGTHS, fits_within
from opsweep_cases.smaller_shapes import smaller_shapes
from opsweep_cases.traits.general import Traits, present
from opsweep_cases.window_cases import CHANNELS, images_of
from opsweep_cases.windows import IMAGE_NUMBERS, image_traits

_EPSILON = Float("epsilon", default=float32(1e-5))
_EPSILONS = (_EPSILON.default, 0.5)
_VARIANCE = 4  # its number among batch normalisation's inputs


class _Norm(Listing):
    kind = "normalisation"
    has_weights = True
    idle_attributes = ("momentum",)
    operand_phrases = ("x", "the scale", "the bias")
    data_words = DATA_WORDS | {"tiny": "values whose variance is near epsilon"}
    main_counts, other_counts = (14, 1000), (2, 60)

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return {
            "ordinary": _scaled,
            "offsets": partial(_scaled, offset=40),
            "tiny": partial(_scaled, factor=2**-10),
            "special": lambda draw: _scaled(draw) if draw.operand else awkward.special(draw),
        }

    def fixed_axes(self, number: int, rank: int) -> Collection[int]:
        return range(rank) if number else (1,)

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches wrong axes, a lost end of a row, an epsilon in the wrong place, and a sample's variance."""
        for own in super().case_sets(depth):
            count, main = len(own.dtypes), own.dtypes[0] == "float32"
            yield own
            weights = Variant(constants=tuple(range(1, count)))
            yield CaseSet(
                self.name, own.dtypes, partial(self.listed, count, "ordinary", weights), own.count // 2
            )
            for data in ("offsets", "tiny"):
                some = by_depth(depth, quick=2 * main, standard=60 if main else 10)
                yield CaseSet(self.name, own.dtypes, partial(self.listed, count, data), some)


def _scaled(draw: Draw, factor: float = 1, offset: float = 0) -> Array:
    """These go for x, and for a mean and a variance that are given. The weights stay ordinary."""
    values = ordinary.floats(draw).astype(np.float64)
    if draw.operand == _VARIANCE:
        values = np.abs(values) * factor**2
    elif draw.operand not in (1, 2):
        values = values * factor + offset
    return values.astype(numpy_dtype(draw.dtype))


class _LayerNorm(_Norm):
    name = "layer_normalization"
    inputs = ("x", "scale", "bias")
    signatures = alike(FLOATS, 3, 2)
    parameters = (Integer("axis", default=-1), _EPSILON)
    onnx = ("LayerNormalization",)
    flags = AXIS_FLAGS | Params(
        has_bias=("there is a bias", "there is no bias"),
        row_weights=("the weights have a row's shape", "the weights are broadcast to a row, or across rows"),
    )
    numbers = Params(terms="the number of terms")

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        x, *weights = shapes
        require(all(x[checked_axis(params["axis"], len(x)) :]), "the mean of nothing is undefined")
        require(all(fits_within(each, x) for each in weights), "the scale and the bias must broadcast to x")
        require(params["epsilon"] > 0, "epsilon is above 0")
        return x

    def fixed_axes(self, number: int, rank: int) -> Collection[int]:
        return range(rank) if number else (rank - 1,)

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        x, axis = shapes[0], params["axis"] % len(shapes[0])
        return (((*(max(n + change, 0) for n in x[:axis]), *x[axis:]), *shapes[1:]) for change in (-1, 3))

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        x, axis = shapes[0], params["axis"] % len(shapes[0])
        own = {
            "first_axis": axis == 0,
            "last_axis": axis == len(x) - 1,
            "negative_axis": params["axis"] < 0,
            "terms": prod(x[axis:]),
            "has_bias": len(shapes) == 3,
            "row_weights": {*shapes[1:]} == {x[axis:]},
        }
        return super().traits(shapes, params) | present(own.items())

    def _try(self, x: Shape, count: int, **params: float) -> Try:
        own = self.params(**params)
        return (x, *[x[own["axis"] :]] * (count - 1)), own

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        for x, axis in without_other_axes(shapes[0], params["axis"]):
            yield self._try(x, len(shapes), axis=axis, epsilon=params["epsilon"])
        yield from super().simpler(shapes, params)

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        return self.valid(self._try(shape, count, axis=axis) for axis, count in product((-1, -2), (3, 2)))

    def patterns(self) -> Iterator[Try]:
        for x in (
            (1,),
            (5,),
            (3, 3),
            (2, 5),
            (4, 1),
            (1, 4),
            (2, 3, 4),
            (3, 3, 3),
            (2, 1, 5),
            (2, 4, 3, 2),
            (2, 2, 3, 2, 3),
        ):
            for axis, count, epsilon in product(range(-len(x), len(x)), (3, 2), _EPSILONS):
                yield self._try(x, count, axis=axis, epsilon=epsilon)
            for axis, count, weights in product((-1, -2), (3, 2), ((1,), x[-1:], (1, x[-1]), x)):
                yield (x, *[weights] * (count - 1)), self.params(axis=axis)
        for length, count in product((*VECTOR_LENGTHS, 384, 768), (3, 2)):
            yield from (self._try(x, count) for x in ((length,), (3, length), (2, 8, length)))


class _ByChannel(_Norm):
    parameters: Sequence[Parameter] = (_EPSILON,)
    numbers = IMAGE_NUMBERS

    def __init__(self, name: str, inputs: Sequence[str], opsets: Sequence[int], least_rank: int) -> None:
        self.name, self.inputs, self.opsets, self._least_rank = name, inputs, opsets, least_rank
        self.signatures, self.onnx = alike(FLOATS, len(inputs)), (name.title().replace("_", ""),)

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        x, *weights = shapes
        require(
            len(x) >= self._least_rank and all(x[1:]),
            f"x has rank {self._least_rank} or more, and only its batch may be empty",
        )
        require({*weights} == {x[1:2]}, "each other input has an element for each channel")
        require(params["epsilon"] > 0, "epsilon is above 0")
        return x

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | image_traits(shapes[0])

    def _try(self, x: Shape, epsilon: float = _EPSILON.default) -> Try:
        return (x, *[x[1:2]] * (len(self.inputs) - 1)), self.params(epsilon=epsilon)

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        batch, channels, *extents = shapes[0]
        return (self._try((batch + more, channels, *(n + 2 for n in extents)))[0] for more in (0, 1))

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        x = shapes[0]
        smaller = (
            *(without_axis(x, axis) for axis in range(2, len(x))),
            *(own for (own,) in smaller_shapes((x,))),
        )
        yield from (self._try(own, params["epsilon"]) for own in smaller)
        yield self._try(x)

    def tries_on(self, shape: Shape) -> Iterator[Try]:
        return self.valid(map(self._try, images_of(shape)))

    def patterns(self) -> Iterator[Try]:
        images = ((), (1,), (5,), (3, 3), (1, 4), (2, 3, 2), (8, 8), (5, 13))
        for batch, channels, image, epsilon in product((1, 2), CHANNELS, images, _EPSILONS):
            yield self._try((batch, channels, *image), epsilon)


BY_NAME = by_name(
    _LayerNorm(),
    _ByChannel("batch_normalization", ("x", "scale", "bias", "mean", "variance"), (9, 14), 2),
    _ByChannel("instance_normalization", ("x", "scale", "bias"), (22,), 3),
)
