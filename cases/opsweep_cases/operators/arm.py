"""Arm Compute Library's own operators, with its policies for overflow and rounding."""

from collections.abc import Iterator
from itertools import pairwise
from math import log2

import numpy as np

from opsweep_cases.broadcasting import Broadcasting
from opsweep_cases.case import Params, Shape, Signature, require
from opsweep_cases.case_set import FIRST_EDITION
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.ordinary import floats, integers
from opsweep_cases.definition import Operator, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, Array
from opsweep_cases.kinds import by_name
from opsweep_cases.operators.prelu import WithSlope
from opsweep_cases.parameters import Choice, Dtype, Integer, Ratio, ratio_of

MAX_PYRAMID_LEVELS = 4
OVERFLOWS = ("wrap", "saturate")
ROUNDINGS = ("to_zero", "nearest_up", "nearest_even")
PIXELWISE_SCALES = (*(ratio_of(1, 2**shift) for shift in range(16)), ratio_of(1, 255))

_PAIRS = (("uint8", "int16"), *alike(("uint8", "int16", "float16", "float32"), 2))
_OVERFLOW = Choice("overflow", OVERFLOWS)
_WORDS = {
    "scale": "the scale",
    "overflow": "the overflow policy",
    "rounding": "the rounding policy",
    "out_dtype": "the output's dtype",
}


class _PixelwiseMul(Broadcasting):
    name = "pixelwise_mul"
    kind = "arm"
    signatures = _PAIRS
    parameters = (Ratio("scale"), _OVERFLOW, Choice("rounding", ROUNDINGS))
    words = _WORDS

    def check_dtypes(self, dtypes: Signature, params: Values) -> None:
        require(params["scale"] in PIXELWISE_SCALES, "scale is 1:255, or 1:N for a power of two to 32768")

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        recipes = super().recipes(dtypes)
        return recipes | {"ordinary": _scaled_product, "ties": recipes.get("ties", _scaled_ties)}

    def plain_params(self, dtypes: Signature) -> Params:
        return self.params(scale=1.0, overflow="wrap", rounding="to_zero")


class _ArithmeticAdd(Broadcasting):
    name = "arithmetic_add"
    kind = "arm"
    signatures = (*_PAIRS, ("int16", "uint8"))
    parameters = (_OVERFLOW, Dtype("out_dtype"))
    words = _WORDS

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return params["out_dtype"]

    def check_dtypes(self, dtypes: Signature, params: Values) -> None:
        outputs = arithmetic_add_outputs(dtypes)
        require(params["out_dtype"] in outputs, f"out_dtype must be {' or '.join(outputs)} for these inputs")

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return super().recipes(dtypes) | {"ordinary": _full_range}

    def plain_params(self, dtypes: Signature) -> Params:
        return self.params(overflow="wrap", out_dtype=arithmetic_add_outputs(dtypes)[0])


def arithmetic_add_outputs(dtypes: Signature) -> tuple[str, ...]:
    if dtypes == ("uint8", "uint8"):
        return ("uint8", "int16")
    return ("int16",) if "int16" in dtypes else dtypes[:1]


class _QuantizedPrelu(WithSlope):
    name = "quantized_prelu"
    kind = "arm"
    signatures = alike(("uint8",), 2)
    parameters = tuple(
        each for name in ("x", "slope", "out") for each in (Ratio(f"{name}_scale"), Integer(f"{name}_offset"))
    )

    def check_dtypes(self, dtypes: Signature, params: Values) -> None:
        offsets = [value for key, value in params.items() if key.endswith("offset")]
        require(all(0 <= offset <= 255 for offset in offsets), "offsets run from 0 to 255")


class _LaplacianReconstruct(Operator):
    name = "laplacian_reconstruct"
    kind = "arm"
    edition = FIRST_EDITION
    inputs = ("image", *(f"level{number}" for number in range(MAX_PYRAMID_LEVELS)))
    signatures = alike(("int16",), *range(2, MAX_PYRAMID_LEVELS + 2))
    operand_phrases = ("a", "b", "c")

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        require(all(len(shape) == 2 for shape in shapes), "a pyramid's inputs have rank 2")
        doubling = all(larger == (2 * rows, 2 * columns) for (rows, columns), larger in pairwise(shapes[1:]))
        require(
            shapes[0] == shapes[1] and doubling,
            "a pyramid's first level is like the image, and the rest double",
        )
        return shapes[-1]

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return "uint8"

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return super().recipes(dtypes) | {"ordinary": _pyramid}

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        rows, columns = shapes[0]
        for smaller in ((1, columns), (rows, 1), (rows, -(-columns // 2))):
            levels = [(smaller[0] << level, smaller[1] << level) for level in range(len(shapes) - 1)]
            yield (smaller, *levels), params
        yield from super().simpler(shapes, params)


def _full_range(draw: Draw) -> Array:
    return floats(draw) if draw.dtype in FLOATS else integers(draw, 15)


def _scaled_product(draw: Draw) -> Array:
    """Narrowed to suit the scale, so that some products overflow and most do not."""
    if draw.dtype in FLOATS:
        return floats(draw)
    widths = [8 if dtype == "uint8" else 15 for dtype in draw.source.dtypes]

    def surplus_bits(params: Values) -> int:
        surplus = max(0, widths[0] - 1 + round(log2(params["scale"])))
        if widths[0] != widths[1]:
            return surplus * draw.operand
        return (surplus + draw.operand) // 2

    values = _full_range(draw)
    narrowed: Array = values >> draw.by_case(surplus_bits).astype(values.dtype)
    return narrowed


def _scaled_ties(draw: Draw) -> Array:
    """Odd multiples of 2^p and 2^q, scaled by 2^-(p+q+1), end in one half. 1/255 has no exact ties."""
    values = _scaled_product(draw)
    zeros = draw.by_case(lambda params: max(0, round(-log2(params["scale"])) - 1 + draw.operand) // 2)
    shift = zeros.astype(values.dtype)
    odd_multiples: Array = ((values >> shift) | 1) << shift
    return odd_multiples


def _pyramid(draw: Draw) -> Array:
    """An image of middling brightness and levels of small detail, so that few pixels clip."""
    if draw.operand == 0:
        return integers(draw, 7) + np.int16(128)
    code, _ = draw.shuffled(6)
    return code.astype(np.int16) - np.int16(32)


BY_NAME = by_name(_PixelwiseMul(), _ArithmeticAdd(), _QuantizedPrelu(), _LaplacianReconstruct())
