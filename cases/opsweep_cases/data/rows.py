"""Data for operators that combine rows of elements, made so that a lost or misread one changes the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isqrt, prod
from typing import NamedTuple

import numpy as np

from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.dtypes import FLOATS, MANTISSA_BITS, Array, numpy_dtype

# Some engines add integers up in float32. That is left to `edges` data, so that it hides no other fault.
_EXACT_EVERYWHERE = 2**24
_LARGEST_TERM = 999
# Around the extreme element of a row: the others are below the first number, and all fit int8 less the last.
_LOSERS, _WINNERS, _SHIFT = 40, 60, 110


def _exact_limit(dtype: str) -> int:
    limit = 2 ** (MANTISSA_BITS[dtype] + 1) if dtype in FLOATS else np.iinfo(dtype).max
    return int(min(limit, _EXACT_EVERYWHERE))


def most_distinct(dtype: str) -> int:
    """A prime number of whole values that the type holds exactly."""
    by_size = 251 if dtype == "bfloat16" else {1: 251, 2: 2039}.get(numpy_dtype(dtype).itemsize)
    return by_size or 2**24 - 3


def _notable_places(length: int) -> list[int]:
    """The ends, then either side of where a tail starts, and of where a first block ends."""
    widths = [2**bits for bits in range(2, length.bit_length())]
    edges = [*(length - length % width for width in widths[:6]), *widths]
    places = [0, length - 1, *(edge + side for edge in edges for side in (-1, 0))]
    return [place for place in dict.fromkeys(places) if place < length]


def _signed(draw: Draw, magnitudes: Array, noise: Array) -> Array:
    is_negative = noise & (not draw.dtype.startswith("uint"))
    return np.where(is_negative, -magnitudes, magnitudes).astype(numpy_dtype(draw.dtype))


def small_whole_numbers(draw: Draw, largest: int) -> Array:
    """None is 0, so each counts."""
    noise = draw.noise(0).astype(np.int64)
    return _signed(draw, 1 + (noise >> 1) % largest, noise)


class _Marks(NamedTuple):
    """For each element. A row has four marked places: its last, its first, a notable one and any one."""

    is_at: Array  # a line for each of the four
    turn: Array  # 0 to 3, and one more in the next row
    row_noise: Array

    def in_turn(self, later: int = 0) -> Array:
        return np.take_along_axis(self.is_at, (self.turn[None] + later) % 4, 0)[0]

    def extreme_places(self) -> Array:
        """All of a row, or just one place, or all but one."""
        kind = (self.row_noise >> 1) % 3
        return np.asarray((kind == 0) | (self.in_turn() == (kind == 1)))


@dataclass(frozen=True)
class Rows:
    """Its methods are recipes."""

    axes_of: Callable[[Configuration], Sequence[int]]  # those along which a row runs, from 0
    operand: int = 0

    def exact_terms(
        self, draw: Draw, limit: int = 0, *, are_squared: bool = False, cap: int = _LARGEST_TERM
    ) -> Array:
        """Whole numbers whose magnitudes add up to what the type holds exactly, so any order gives one sum.

        A long row is sparse. Its notable places always count, and the others take turns from row to row.
        """
        limit, noise = limit or _exact_limit(draw.dtype), draw.noise(0).astype(np.int64)
        magnitudes, phases = np.empty_like(noise), draw.case_noise(0)
        for configuration, part in draw.tensors():
            count = min(length := self._length(configuration), limit // (4 if are_squared else 3))
            largest = isqrt(limit // count) if are_squared else limit // count
            magnitudes[part] = 1 + (noise[part] >> 1) % min(largest, cap)
            if count < length:
                row, place = self.rows_and_places(configuration, draw.index[part])
                notable = _notable_places(length)[: 3 * count // 4]
                period = -(-length // (count - len(notable)))
                magnitudes[part] *= np.isin(place, notable) | ((place + row + phases[part]) % period == 0)
        return _signed(draw, magnitudes, noise)

    def averaged_terms(self, draw: Draw) -> Array:
        """So few and small that a lost 1 still shows after a division's roundings."""
        return self.exact_terms(draw, _exact_limit(draw.dtype) // 12 if draw.dtype in FLOATS else 0)

    def positive_terms(self, draw: Draw) -> Array:
        return np.abs(self.exact_terms(draw))

    def one_large_term(self, draw: Draw, *, are_squared: bool = False) -> Array:
        """In each sum, past what a narrower type holds or close to the limit. No sum overflows."""
        room = min(np.iinfo(draw.dtype).max // 4, 4096)
        return self._with_large(
            draw, self.exact_terms(draw, room, are_squared=are_squared), room, are_squared
        )

    def exact_factors(self, draw: Draw) -> Array:
        """1 and -1, and larger whole numbers at the marked places. Any order gives one product."""
        noise, largest = draw.noise(0).astype(np.int64), isqrt(isqrt(_exact_limit(draw.dtype)))
        is_marked = self._marks(draw).is_at.any(axis=0)
        return _signed(draw, np.where(is_marked, 2 + (noise >> 1) % (largest - 1), 1), noise)

    def one_large_factor(self, draw: Draw) -> Array:
        noise = draw.noise(0).astype(np.int64)
        return self._with_large(draw, _signed(draw, np.ones_like(noise), noise), 0, False)

    def winners(self, draw: Draw, *, is_least: bool, ties: bool = False) -> Array:
        """Each row's extreme is at a marked place, or at several. Half of the rows lie below zero."""
        marks = self._marks(draw)
        wins, is_shifted = marks.in_turn(), marks.row_noise & 1
        if ties:
            wins |= marks.in_turn(2) | marks.in_turn(1) & (marks.row_noise & 2 != 0)
        if draw.dtype == "bool":
            return (wins & (is_shifted == 1)) ^ is_least
        codes = np.where(wins, _LOSERS + (marks.row_noise >> 2) % _WINNERS, draw.noise(0) % _LOSERS)
        codes = _LOSERS + _WINNERS - codes if is_least else codes + 1
        shift = _SHIFT if draw.dtype.startswith("uint") else -_SHIFT
        return (codes + shift * is_shifted).astype(numpy_dtype(draw.dtype))

    def exponents(self, draw: Draw, offsets: tuple[int, int] = (3, -8)) -> Array:
        """Only the marked places, and the first eight, have exponentials that count beside each other."""
        marks, fractions = self._marks(draw), (draw.noise(0) >> 8) / 2**23
        counts = np.asarray(marks.is_at.any(axis=0))
        for configuration, part in draw.tensors():
            counts[part] |= self.rows_and_places(configuration, draw.index[part])[1] < 8
        values = np.where(counts, fractions, -25 - fractions) + np.where(marks.row_noise & 1, *offsets)
        return values.astype(numpy_dtype(draw.dtype))

    def infinities(self, draw: Draw) -> Array:
        """A row is all infinities of one sign, or has just one, or just one element that is finite."""
        marks = self._marks(draw)
        infinity = np.where(marks.row_noise & 1, np.inf, -np.inf).astype(numpy_dtype(draw.dtype))
        return np.where(marks.extreme_places(), infinity, ordinary.floats(draw))

    def limits(self, draw: Draw) -> Array:
        """For integers, as `infinities` is for floats: a search may start from one of these."""
        info, marks = np.iinfo(draw.dtype), self._marks(draw)
        ends = np.array([info.min, info.max], draw.dtype)[marks.row_noise & 1]
        return np.where(marks.extreme_places(), ends, ordinary.plain(draw))

    def distinct(self, draw: Draw) -> Array:
        """Whole numbers in no order. None comes twice in a row of up to `most_distinct` elements."""
        row, place = self._coordinates(draw)
        noise, prime = draw.at(self.operand, row).noise(4).astype(np.int64), most_distinct(draw.dtype)
        values = ((noise >> 8) + place * (1 + noise % (prime - 1))) % prime
        return (values - prime // 2 * (not draw.dtype.startswith("uint"))).astype(numpy_dtype(draw.dtype))

    def _length(self, configuration: Configuration) -> int:
        return prod(configuration.shapes[self.operand][axis] for axis in self.axes_of(configuration))

    def rows_and_places(self, configuration: Configuration, index: Array) -> tuple[Array, Array]:
        """For each element, its row's number and its place in that row."""
        shape, axes = configuration.shapes[self.operand], self.axes_of(configuration)
        row, place = np.zeros((2, len(index)), np.int64)
        for axis, coordinate in enumerate(np.unravel_index(index, shape) if shape else ()):
            own = place if axis in axes else row
            own *= shape[axis]
            own += coordinate
        return row, place

    def _coordinates(self, draw: Draw) -> tuple[Array, Array]:
        row, place = np.empty((2, len(draw.index)), np.int64)
        for configuration, part in draw.tensors():
            row[part], place[part] = self.rows_and_places(configuration, draw.index[part])
        return row, place

    def _marks(self, draw: Draw) -> _Marks:
        row, place = self._coordinates(draw)
        noise = draw.at(self.operand, row).noise(4).astype(np.int64)
        marked = np.zeros((4, len(row)), np.int64)
        for configuration, part in draw.tensors():
            notable = np.array(_notable_places(length := self._length(configuration)))
            marked[0, part] = length - 1
            marked[2, part] = notable[(noise[part] >> 8) % len(notable)]
            marked[3, part] = (noise[part] >> 10) % length
        return _Marks(marked == place, (row + draw.case_noise(0)) % 4, noise)

    def _with_large(self, draw: Draw, others: Array, room: int, is_squared: bool) -> Array:
        info, noise, phases = np.iinfo(draw.dtype), draw.noise(1), draw.case_noise(1)
        size_of = isqrt if is_squared else int
        sizes = [*(size_of(each) + 1 for each in awkward.thresholds(draw.dtype)), size_of(info.max - room)]
        large = np.array(sizes, draw.dtype)[(noise >> 1) % len(sizes)]
        large = np.where(noise & 1, -large, large) if info.min else large
        for configuration, part in draw.tensors():
            row, place = self.rows_and_places(configuration, draw.index[part])
            is_here = place == (row + phases[part]) % self._length(configuration)
            others[part] = np.where(is_here, large[part], others[part])
        return others
