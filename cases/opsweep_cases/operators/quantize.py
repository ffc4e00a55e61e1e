"""`quantize_linear` and `dequantize_linear`, with one scale or one for each index of an axis."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from opsweep_cases.axes import AXIS_FLAGS, AXIS_NUMBERS, axis_traits, checked_axis, without_other_axes
from opsweep_cases.case import PLAIN, Params, Shape, Signature, Variant, require
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.definition import Operator, Recipe, Shapes, Values
from opsweep_cases.dtypes import FLOATS, Array, numpy_dtype
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Integer
from opsweep_cases.shapes import VECTOR_LENGTHS
from opsweep_cases.smaller_shapes import smaller_shapes
from opsweep_cases.traits.general import Traits, present

_REALS = ("float32", "float16", "bfloat16")
_CODES = ("int8", "uint8", "int16", "uint16")
_FLAGS = {
    "per_axis": ("there is a scale for each index of an axis", "there is one scale"),
    "has_zero_point": ("there is a zero point", "there is no zero point"),
}


class _Linear(Operator):
    kind = "types"
    inputs = ("x", "scale", "zero_point")
    parameters = (Integer("axis", default=1),)
    opsets = (10, 19, 21)
    since = Params(float16=19, bfloat16=19, int16=21, uint16=21)
    operand_phrases = ("x", "the scale", "the zero point")
    flags, numbers = AXIS_FLAGS | _FLAGS, AXIS_NUMBERS
    words = Params(other_dtype="the output's dtype")
    data_words = Params(far_scales="very large or small scales")

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        x, scale, *zero_point = shapes
        if scale:
            require(
                scale == (x[checked_axis(params["axis"], len(x))],),
                "the scale is a scalar, or as long as the axis",
            )
        require(scale or params["axis"] == 1, "axis goes with a scale for each index")
        require(zero_point in ([], [scale]), "the zero point has the scale's shape")
        return x

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 13 if shapes[1] else 10

    def check_values(self, shapes: Shapes, params: Values, given: Mapping[int, Array]) -> None:
        require(
            1 not in given or (np.isfinite(given[1]) & (given[1] > 0)).all(), "a scale is finite and above 0"
        )

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        x, *others = shapes
        kept = params["axis"] % len(x) if shapes[1] else None
        for change in (-1, 3):
            yield (tuple(max(n + change * (axis != kept), 0) for axis, n in enumerate(x)), *others)

    def fixed_axes(self, number: int, rank: int) -> Collection[int]:
        return range(rank * (number > 0))

    def dtype_traits(self, dtypes: Signature) -> Traits:
        return {"other_dtype": self.output_dtype(dtypes, {})}

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        own = present({"per_axis": bool(shapes[1]), "has_zero_point": len(shapes) == 3}.items())
        return (
            super().traits(shapes, params)
            | own
            | (axis_traits(shapes[0], params["axis"]) if shapes[1] else {})
        )

    def _try(self, x: Shape, axis: int | None, count: int) -> tuple[Shapes, Params]:
        scale = () if axis is None else (x[axis],)
        return (x, scale, scale)[:count], self.params(axis=1 if axis is None else axis)

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        x, axis = shapes[0], params["axis"] if shapes[1] else None
        yield self._try(x, None, len(shapes))
        if axis is not None:
            yield from (self._try(*each, len(shapes)) for each in without_other_axes(x, axis))
        for (smaller,) in smaller_shapes((x,)):
            if axis is None or len(smaller) == len(x):
                yield self._try(smaller, axis, len(shapes))

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        axes = [None, *(axis for axis, extent in enumerate(shape) if extent)]
        return (self._try(shape, axis, count) for axis, count in product(axes, (3, 2)))

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a scale of the wrong axis, a wrong tie or saturation, and a zero point added too early."""
        for dtypes, is_baked in product(self.signatures, (False, True)):
            # Real models have constant scales, and engines rewrite those.
            variant = Variant(constants=tuple(range(1, len(dtypes)))) if is_baked else PLAIN
            is_usual = dtypes[1] == "float32" and not {"int16", "uint16"} & {*dtypes}
            for data in self.recipes(dtypes):
                quick = (3 if data in ("ordinary", "ties") else 1) * is_usual or int(
                    data == "ordinary" and is_baked
                )
                count = by_depth(
                    depth, quick=quick, standard=(ALL if data == "ordinary" else 40) if is_usual else 12
                )
                yield CaseSet(
                    self.name, dtypes, partial(_configurations, self, len(dtypes), data, variant), count
                )


@cache
def _configurations(operator: _Linear, count: int, data: str, variant: Variant) -> Sequence[Configuration]:
    small = ((1,), (5,), (3, 3), (1, 4), (4, 1), (2, 3, 4), (3, 3, 3), (2, 17, 3, 5), (2, 3, 2, 3, 4))
    places: list[tuple[Shape, int | None]] = [
        (x, axis) for x in small for axis in (None, *range(-len(x), len(x)))
    ]
    places += [((), None), *(((2, n), axis) for n in VECTOR_LENGTHS[3:] for axis in (None, 0, 1))]
    places += [((n,), None) for n in VECTOR_LENGTHS[3:]]

    def make(place: tuple[Shape, int | None]) -> Configuration:
        shapes, params = operator._try(*place, count)
        return operator.configuration(*shapes, params=params, data=data, variant=variant)

    return LazyConfigurations(list(dict.fromkeys(places)), make)


def _with_scales(of_x: Recipe, draw: Draw, *, far: bool = False) -> Array:
    """Ordinary values of x come to at most 256 steps. A zero point lies near the middle of its type."""
    if draw.operand == 0:
        return of_x(draw)
    dtype = numpy_dtype(draw.dtype)
    if draw.dtype in FLOATS:
        exponents = np.where(draw.case_noise(1) & 1, 1, -1) * far * (8 if draw.dtype == "float16" else 30)
        return np.ldexp(np.abs(ordinary.floats(draw, 1 / 32)).astype(np.float64), exponents).astype(dtype)
    offsets = (draw.shuffled(6)[0].astype(np.int64) - 32) * (1 if dtype.itemsize == 1 else 37)
    return np.asarray(offsets + ordinary.middle_of(draw.dtype)).astype(dtype)


def _ties(draw: Draw) -> Array:
    """The scale is a power of two, and x lies halfway between two steps, to past both ends of 8 bits."""
    if draw.operand == 2:
        return _with_scales(_ties, draw)
    scale = 2.0 ** (draw.case_noise(1) % 6 - 3.0)
    steps = draw.noise(0) % (300 if draw.dtype != "bfloat16" else 128) - (
        149.5 if draw.dtype != "bfloat16" else 63.5
    )
    return np.asarray(scale * (1 if draw.operand else steps)).astype(numpy_dtype(draw.dtype))


class _Quantize(_Linear):
    name = "quantize_linear"
    signatures = (
        *((real, real, code) for real, code in product(_REALS, _CODES)),
        *((real,) * 2 for real in _REALS),
    )
    onnx = ("QuantizeLinear",)

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return dtypes[2] if len(dtypes) == 3 else "uint8"

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return {
            "ordinary": partial(_with_scales, ordinary.floats),
            "special": partial(_with_scales, awkward.special),
            "far_scales": partial(_with_scales, ordinary.floats, far=True),
            "ties": _ties,
        }


class _Dequantize(_Linear):
    name = "dequantize_linear"
    signatures = (
        *((code, real, code) for real, code in product(_REALS, _CODES)),
        *((code, "float32") for code in (*_CODES, "int32")),
    )
    onnx = ("DequantizeLinear",)
    main_signature = ("int8", "float32", "int8")

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return dtypes[1]

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return {
            "ordinary": partial(_with_scales, ordinary.plain),
            "edges": partial(_with_scales, awkward.edges),
            "far_scales": partial(_with_scales, ordinary.plain, far=True),
        }


BY_NAME = by_name(_Quantize(), _Dequantize())
