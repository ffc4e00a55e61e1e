"""Ordinary data, shaped to each operator so that reading the wrong element changes the result."""

from collections.abc import Callable, Mapping
from math import log2
from typing import Any

import numpy as np

from opsweep_cases.data.draw import Draw
from opsweep_cases.dtypes import FLOATS, Array, numpy_dtype, unsigned_dtype

MANTISSA_BITS = {"float16": 10, "bfloat16": 7, "float32": 23, "float64": 52}

# The product of two such magnitudes is exact in float32, so an engine's narrow arithmetic is left
# to `edges` data and cannot drown its indexing faults.
_MODEST_BITS = 11


def plain(draw: Draw) -> Array:
    """Distinct values on both sides of zero, or of the middle of an unsigned range."""
    if draw.dtype == "bool":
        return draw.with_opposed_ends(draw.noise(0) >> 31).astype(bool)
    return floats(draw) if draw.dtype in FLOATS else integers(draw, _MODEST_BITS)


def floats(draw: Draw, lowest: float = 0.5) -> Array:
    """Magnitudes from `lowest` to 16 times that, with every mantissa bit in play."""
    dtype, pattern = numpy_dtype(draw.dtype), unsigned_dtype(draw.dtype)
    bits = MANTISSA_BITS[draw.dtype] + 2
    code, side = draw.shuffled(min(bits, 25))
    offset = code.astype(pattern, copy=False)
    if bits > 25:
        offset = (offset << pattern.type(bits - 25)) | (draw.noise(1) >> (57 - bits))
    offset += np.array([lowest], dtype).view(pattern)
    offset |= draw.with_opposed_ends(side).astype(pattern, copy=False) << pattern.type(8 * dtype.itemsize - 1)
    return offset.view(dtype)


def integers(draw: Draw, bits: int) -> Array:
    """Magnitudes of `bits` bits, and more where the tensor needs them to stay distinct."""
    dtype = numpy_dtype(draw.dtype)
    width = 8 * dtype.itemsize - 1
    bits = min(bits, width)
    magnitude, side = draw.shuffled(bits)
    if bits < width and draw.reach >> bits > 1:
        magnitude |= (draw.index >> 1) & np.uint32(2 ** min(width, 31) - 2**bits)
    magnitude ^= -draw.with_opposed_ends(side)
    signed = magnitude.view(np.int32)
    values: Array = (signed + 2**width if dtype.kind == "u" else signed).astype(dtype, copy=False)
    return values


def _ordered(draw: Draw) -> Array:
    """A lone element lies between the other input's ends, where it wins and loses."""
    values = plain(draw)
    other = 1 - draw.operand
    sizes = draw.source.sizes
    is_lone = (sizes[draw.operand] == 1) & (sizes[other] > 1)
    if is_lone[draw.owners].any():
        few = draw.only(lone := np.flatnonzero(draw.spread(is_lone)))
        first, last = (plain(few.at(other, index)) for index in (few.index, few.sizes(other) - 1))
        values[lone] = (first.astype(np.float64) + last.astype(np.float64)) / 2
    return values


def _matching(draw: Draw) -> Array:
    """Two values a case, so that half of the outputs are true; a third makes the last one false."""
    choice = draw.noise(0) >> 31
    is_lone = [sizes == 1 for sizes in draw.source.sizes]
    (first, _), (last, _) = draw.firsts_and_lasts()
    if draw.dtype == "bool":
        choice[last] = 1 if draw.operand == 0 else draw.spread(is_lone[0])[last]
    else:
        choice[last] = 1 + draw.operand
    choice[first] = 0
    lone_pairs = np.flatnonzero(draw.spread(is_lone[0] & is_lone[1]))
    choice[lone_pairs] = draw.only(lone_pairs).case_noise(0) & draw.operand
    if draw.dtype == "bool":
        return np.asarray(choice ^ (draw.case_noise(1) & 1), bool)
    return plain(draw.at(0, choice))


def _division(draw: Draw) -> Array:
    """Integer divisors have half of the dividend's bits, or most quotients would be 0."""
    if draw.dtype in FLOATS:
        return floats(draw)
    dtype = numpy_dtype(draw.dtype)
    bits = min(2 * _MODEST_BITS, 8 * dtype.itemsize - 1)
    if draw.operand == 0:
        return integers(draw, bits)
    code, side = draw.shuffled(bits // 2)
    magnitude = code.astype(np.int32) + 2
    mirrored = magnitude + 2 ** (bits // 2) if dtype.kind == "u" else -magnitude
    return np.where(side, mirrored, magnitude).astype(dtype)


def _power(draw: Draw) -> Array:
    """8 to the 4th, and its inverse, are normal numbers even in float16."""
    return np.abs(floats(draw)) if draw.operand == 0 else floats(draw, lowest=0.25)


def _prelu(draw: Draw) -> Array:
    return floats(draw, lowest=0.25) if draw.operand == 1 and draw.dtype in FLOATS else plain(draw)


def _full_range(draw: Draw) -> Array:
    return floats(draw) if draw.dtype in FLOATS else integers(draw, 15)


def _scaled_product(draw: Draw) -> Array:
    """Narrowed to suit the scale, so that some products overflow and most do not."""
    if draw.dtype in FLOATS:
        return floats(draw)
    widths = [8 if dtype == "uint8" else 15 for dtype in draw.source.dtypes]

    def surplus_bits(params: Mapping[str, Any]) -> int:
        surplus = max(0, widths[0] - 1 + round(log2(params["scale"])))
        if widths[0] != widths[1]:
            return surplus * draw.operand
        return (surplus + draw.operand) // 2

    values = _full_range(draw)
    narrowed: Array = values >> draw.by_case(surplus_bits).astype(values.dtype)
    return narrowed


def _pyramid(draw: Draw) -> Array:
    """An image of middling brightness and levels of small detail, so that few pixels clip."""
    if draw.operand == 0:
        return integers(draw, 7) + np.int16(128)
    code, _ = draw.shuffled(6)
    return code.astype(np.int16) - np.int16(32)


def _chain(draw: Draw) -> Array:
    """Like pow's data in the cases that have a pow."""
    values = plain(draw)
    if draw.dtype not in FLOATS:
        return values

    def exponent_operand(params: Mapping[str, Any]) -> int:
        ops = [step["op"] for step in params["steps"]]
        return ops.index("pow") + 1 if "pow" in ops else -1

    exponent = draw.by_case(exponent_operand)
    values = np.where(draw.operand < exponent, np.abs(values), values)
    return np.where(draw.operand == exponent, floats(draw, lowest=0.25), values)


_RECIPES: dict[str, Callable[[Draw], Array]] = {
    **dict.fromkeys(("min", "max", "greater", "less"), _ordered),
    "equal": _matching,
    "div": _division,
    "pow": _power,
    "prelu": _prelu,
    "pixelwise_mul": _scaled_product,
    "arithmetic_add": _full_range,
    "laplacian_reconstruct": _pyramid,
    "chain": _chain,
}


def for_operator(draw: Draw) -> Array:
    return _RECIPES.get(draw.source.op, plain)(draw)
