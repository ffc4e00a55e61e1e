"""Counter-based randomness: each element is a hash of its case, input and index.

Only 32-bit integer arithmetic is used, so that no generator's version can change the data, and a
case gets the same values alone as in any batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

_GOLDEN = 0x9E3779B9

# Some of a draw's elements: their positions in it, and their cases' numbers among its owners.
Places = tuple[Array, Array]


def mix(words: Array) -> Array:
    """Scrambles uint32 words, in place. The constants are those of Chris Wellons's lowbias32."""
    words = _mix_upper_half(words)
    words ^= words >> 16
    return words


def _mix_upper_half(words: Array) -> Array:
    words ^= words >> 16
    words *= np.uint32(0x7FEB352D)
    words ^= words >> 15
    words *= np.uint32(0x846CA68B)
    return words


def _salted(keys: Array, salt: int) -> Array:
    return mix(keys + np.uint32(salt * _GOLDEN % 2**32))


class Source:
    """What the elements of a batch share: one key and some sizes for each case."""

    def __init__(self, cases: Sequence[Case], seed: int, sizes: Sequence[Array]) -> None:
        self.cases = cases
        self.op = cases[0].op
        self.dtypes = cases[0].dtypes
        start = crc32(f"{seed}/".encode())
        self.keys = mix(np.array([crc32(case.id.encode(), start) for case in cases], np.uint32))
        self.sizes = sizes
        self.operand_keys = [_salted(self.keys, operand + 1) for operand in range(len(sizes))]


@dataclass(slots=True)
class Draw:
    """Some elements of one input, from a run of a batch's cases."""

    source: Source
    operand: int
    owners: slice  # of the batch's cases
    counts: Array  # how many of the elements each of those has
    index: Array  # each element's flat index in its own tensor
    # Where it is known without a search: the elements that start a tensor, and those that end one.
    ends: tuple[Places, Places] | None = None

    @property
    def dtype(self) -> str:
        return self.source.dtypes[self.operand]

    def spread(self, by_case: Array) -> Array:
        """From a value for each of the batch's cases to one for each element."""
        return by_case[self.owners].repeat(self.counts)

    def sizes(self, operand: int) -> Array:
        return self.spread(self.source.sizes[operand])

    def at(self, operand: int, index: Array) -> "Draw":
        """Other elements of the same cases."""
        return Draw(self.source, operand, self.owners, self.counts, index.astype(np.uint32, copy=False))

    def only(self, chosen: Array) -> "Draw":
        """The elements at some ascending positions."""
        counts = np.bincount(self._owners_at(chosen), minlength=len(self.counts))
        return Draw(self.source, self.operand, self.owners, counts, self.index[chosen])

    def _owners_at(self, positions: Array) -> Array:
        return np.asarray(self.counts.cumsum().searchsorted(positions, side="right"))

    def firsts_and_lasts(self) -> tuple[Places, Places]:
        if self.ends:
            return self.ends
        last_index = (self.source.sizes[self.operand][self.owners] - 1).astype(np.uint32)
        firsts, lasts = (np.flatnonzero(self.index == end) for end in (0, last_index.repeat(self.counts)))
        return (firsts, self._owners_at(firsts)), (lasts, self._owners_at(lasts))

    def by_case(self, value_of: Callable[[Case], int]) -> Array:
        """A small number worked out from each element's case."""
        values = np.array([value_of(case) for case in self.source.cases[self.owners]], np.int8)
        return values.repeat(self.counts)

    def case_noise(self, salt: int) -> Array:
        """32 random bits that all of a case's inputs share."""
        return _salted(self.source.keys[self.owners], salt + 16).repeat(self.counts)

    def noise(self, salt: int) -> Array:
        """32 random bits for each element."""
        keys = _salted(self.source.operand_keys[self.operand][self.owners], salt).repeat(self.counts)
        keys += self.index * np.uint32(_GOLDEN)
        return mix(keys)

    def shuffled(self, bits: int) -> tuple[Array, Array]:
        """A code of `bits` bits and a side, 0 or 1, for each element.

        No code repeats within an aligned run of 2^bits elements, and no pair within twice that.
        """
        mask, half = np.uint32(2**bits - 1), (bits + 1) // 2
        keys = self.spread(self.source.operand_keys[self.operand])
        has_laps = self.index.max() > mask
        if has_laps:
            keys ^= self._lap_keys(bits + 1)
        side = (self.index & mask if has_laps else self.index) * np.uint32(_GOLDEN)
        side += keys
        code = side & mask
        code ^= code >> half
        code *= np.uint32(0x2C1B3C6D)
        keys >>= 7
        code += keys
        code &= mask
        code ^= code >> half
        _mix_upper_half(side)
        side >>= 31
        if has_laps:
            side ^= (self.index >> bits) & 1
        return code, side

    def _lap_keys(self, bits: int) -> Array:
        """A key for each element's aligned run of 2^bits."""
        if not self.ends or len(self.counts) > 1 or not 4 < bits < 16:
            return mix(self.index >> bits)
        # Consecutive elements of one tensor: each run's key is worked out once.
        first, last = int(self.index[0]), int(self.index[-1])
        keys = mix(np.arange(first >> bits, (last >> bits) + 1, dtype=np.uint32))
        return keys.repeat(2**bits)[first % 2**bits :][: len(self.index)]

    def with_opposed_ends(self, side: Array) -> Array:
        """Puts a tensor's ends on opposite sides, and the next input's the other way round.

        The first and last outputs read just these elements, so a comparison takes both outcomes.
        """
        first_side = (self.source.keys[self.owners] & 1) ^ np.uint32(self.operand & 1)
        (firsts, their_owners), (lasts, owners) = self.firsts_and_lasts()
        side[lasts] = first_side[owners] ^ 1
        side[firsts] = first_side[their_owners]
        return side
