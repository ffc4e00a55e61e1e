"""Data for two operands that must suit each other."""

import numpy as np

from opsweep_cases.data import awkward
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.ordinary import MODEST_BITS, floats, integers, plain
from opsweep_cases.data.rows import small_whole_numbers
from opsweep_cases.dtypes import FLOATS, Array, numpy_dtype


def ordered(draw: Draw) -> Array:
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


def matching(draw: Draw) -> Array:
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


def divisible(draw: Draw) -> Array:
    """Integer divisors have half of the dividend's bits, or most quotients would be 0."""
    if draw.dtype in FLOATS:
        return floats(draw)
    dtype = numpy_dtype(draw.dtype)
    bits = min(2 * MODEST_BITS, 8 * dtype.itemsize - 1)
    if draw.operand == 0:
        return integers(draw, bits)
    code, side = draw.shuffled(bits // 2)
    magnitude = code.astype(np.int32) + 2
    mirrored = magnitude + 2 ** (bits // 2) if dtype.kind == "u" else -magnitude
    return np.where(side, mirrored, magnitude).astype(dtype)


def power(draw: Draw) -> Array:
    """8 to the 4th, and its inverse, are normal numbers even in float16."""
    return np.abs(floats(draw)) if draw.operand == 0 else floats(draw, lowest=0.25)


def divisible_edges(draw: Draw) -> Array:
    """Leaves out the undefined divisions: each case gives up either the minimum or -1."""
    values = awkward.edges(draw)
    keeps_minimum = (draw.case_noise(2) & 1).astype(bool)
    minimum = np.iinfo(draw.dtype).min
    if draw.operand == 1:
        values[values == 0] = 3
    if minimum and draw.operand == 1:
        values[keeps_minimum & (values == -1)] = -3
    elif minimum:
        values[~keeps_minimum & (values == minimum)] = minimum + 2
    return values


def undefined(draw: Draw) -> Array:
    """The first element is a division by 0 or, in half of the signed cases, of the lowest integer by -1."""
    lowest = np.iinfo(draw.dtype).min
    overflows = (draw.case_noise(2) & bool(lowest)).astype(bool)
    first = np.where(overflows, -1, 0) if draw.operand else np.where(overflows, lowest, 7)
    return np.where(draw.index == 0, first.astype(draw.dtype), divisible(draw))


def small_power(draw: Draw) -> Array:
    """Bases of both signs meet whole exponents. Only a float meets a negative one, or one in eighths."""
    base, exponent = (name in FLOATS for name in draw.source.dtypes)
    if draw.operand == 0:
        return (np.abs(floats(draw)) if exponent else floats(draw)) if base else small_whole_numbers(draw, 15)
    steps = draw.shuffled(3)[0].astype(np.int64) % 7 - 3 * (base and draw.dtype != "uint8")
    return np.asarray(steps * (0.875 if base and exponent else 1)).astype(draw.dtype)


def large_power(draw: Draw) -> Array:
    """The highest powers of one odd base that fit its type."""
    bases = np.array([3, -3, 5, 7, -11])[draw.case_noise(2) % 5]
    highest = np.log(np.iinfo(draw.source.dtypes[0]).max) // np.log(np.abs(bases))
    return np.asarray(highest - draw.noise(0) % 3 if draw.operand else bases).astype(draw.dtype)
