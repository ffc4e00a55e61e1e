"""Ordinary data. An operator shapes it further, so that reading the wrong element changes the result."""

import numpy as np

from opsweep_cases.data.draw import Draw
from opsweep_cases.dtypes import FLOATS, MANTISSA_BITS, Array, numpy_dtype, unsigned_dtype

# The product of two such magnitudes is exact in float32, so an engine's narrow arithmetic is left
# to `edges` data and cannot drown its indexing faults.
MODEST_BITS = 11


def plain(draw: Draw) -> Array:
    """Distinct values on both sides of zero, or of the middle of an unsigned range."""
    if draw.dtype == "bool":
        return draw.with_opposed_ends(draw.noise(0) >> 31).astype(bool)
    return floats(draw) if draw.dtype in FLOATS else integers(draw, MODEST_BITS)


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


def middle_of(dtype: str) -> int:
    """Of ordinary data."""
    return 2 ** min(8 * numpy_dtype(dtype).itemsize - 1, 2 * MODEST_BITS) if dtype.startswith("uint") else 0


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
    values: Array = (signed + middle_of(draw.dtype) if dtype.kind == "u" else signed).astype(
        dtype, copy=False
    )
    return values
