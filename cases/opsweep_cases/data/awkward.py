"""Data that tests the arithmetic rather than the indexing."""

from functools import cache
from math import log2

import numpy as np

from opsweep_cases.data import ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.dtypes import FLOATS, MANTISSA_BITS, Array, numpy_dtype, unsigned_dtype

# Every run of this many elements holds each notable value once, and other values in the slots
# left over. So a column of this length against a row of it pairs every value with every other.
TABLE_SLOTS = 32
# A kind of data, and the tag of its cases. Any value or exception is right where the result is undefined.
UNDEFINED = "undefined"


@cache
def _special_values(name: str) -> Array:
    dtype, pattern = numpy_dtype(name), unsigned_dtype(name)
    smallest_normal = 2 ** MANTISSA_BITS[name]
    infinity = int(np.array([np.inf], dtype).view(pattern)[0])
    extremes = np.array([0, 1, smallest_normal - 1, smallest_normal, infinity - 1, infinity], pattern)
    # Engines have shortcuts for these exponents and factors, and negative bases need whole exponents.
    magnitudes = np.concatenate((extremes.view(dtype), np.array([0.5, 1, 2, 3, 4], dtype)))
    return np.concatenate((magnitudes, -magnitudes, np.array([np.nan], dtype)))


def thresholds(name: str) -> list[int]:
    """Where narrower integers, float32 and float64 stop being exact."""
    limit = np.iinfo(name).max
    return [2**bits for bits in (4, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63) if 2**bits < limit][-4:]


@cache
def _edge_values(name: str) -> Array:
    info = np.iinfo(name)
    values = {0, 1, 2, -1, -2, info.min, info.min + 1, info.max - 1, info.max}
    for threshold in thresholds(name):
        values |= {threshold - 1, threshold, threshold + 1, -threshold - 1}
    return np.array(sorted(value for value in values if value >= info.min), name)


def from_table(draw: Draw, table: Array, others: Array) -> Array:
    slot, _ = draw.shuffled(int(log2(TABLE_SLOTS)))
    # A lone element follows the case's size, so that consecutive lengths give it every value.
    total = sum(draw.sizes(operand) for operand in range(len(draw.source.dtypes)))
    is_lone = (draw.sizes(draw.operand) == 1) & (total > TABLE_SLOTS)
    slot = np.where(is_lone, total % TABLE_SLOTS, slot)
    return np.where(slot < len(table), table[slot % len(table)], others)


def _any_bits(draw: Draw) -> Array:
    words = (draw.noise(2).astype(np.uint64) << np.uint64(32)) | draw.noise(3)
    return words.astype(draw.dtype)


def special(draw: Draw) -> Array:
    """NaN, infinities, zeros, subnormals, the extremes and small whole numbers."""
    if draw.dtype == "bool":
        return ordinary.plain(draw)
    return from_table(draw, _special_values(draw.dtype), ordinary.floats(draw))


def edges(draw: Draw) -> Array:
    """Integers at their type's limits and around 2^24, 2^31, 2^32 and 2^53."""
    if draw.dtype == "bool":
        return ordinary.plain(draw)
    return from_table(draw, _edge_values(draw.dtype), _any_bits(draw))


def near(draw: Draw) -> Array:
    """Operands that are equal, or a step or two apart, around one value for each case."""
    pattern = unsigned_dtype(draw.dtype)
    if draw.dtype in FLOATS:
        centre = ordinary.floats(draw.at(0, np.zeros_like(draw.index)))
    else:
        centres = np.array([*thresholds(draw.dtype)[-3:], np.iinfo(draw.dtype).max - 2], draw.dtype)
        centre = centres[draw.case_noise(3) % len(centres)]
    step, _ = draw.shuffled(2)
    values: Array = (centre.view(pattern) + step.astype(pattern) - pattern.type(1)).view(centre.dtype)
    return values


def ties(draw: Draw) -> Array:
    """Floats whose products fall exactly halfway between two representable results."""
    if draw.dtype == "bool" or draw.operand == 0:
        return ordinary.plain(draw)
    factors = np.array([0.75, 1.5, 3, 6, -0.75, -1.5, -3, -6], numpy_dtype(draw.dtype))
    chosen: Array = factors[draw.shuffled(3)[0]]
    return chosen
