"""Counter-based randomness: each element is a hash of its case, input and index.

Only 32-bit integer arithmetic is used, so that no generator's version can change the data, and a
case gets the same values alone as in any batch.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any
from zlib import crc32

import numpy as np

from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import Array

# Small enough for every temporary to stay in the processor's cache.
CHUNK = 1 << 15
_POSITIONS = np.arange(CHUNK, dtype=np.uint32)
# Shorter rows than this cost NumPy more than they save.
_SHORTEST_ROW = 64

# Arrays, since NumPy converts a scalar at every use.
_GOLDEN, _FIRST_FACTOR, _SECOND_FACTOR, _CODE_FACTOR, _1, _7, _15, _16, _31 = (
    np.array(word, np.uint32) for word in (0x9E3779B9, 0x7FEB352D, 0x846CA68B, 0x2C1B3C6D, 1, 7, 15, 16, 31)
)

# Some of a draw's elements: their positions in it, and their cases' numbers among its owners.
Places = tuple[Array, Array]


def mix(words: Array) -> Array:
    """Scrambles uint32 words, in place. The constants are those of Chris Wellons's lowbias32."""
    words = _mix_upper_half(words)
    words ^= words >> _16
    return words


def _mix_upper_half(words: Array) -> Array:
    words ^= words >> _16
    words *= _FIRST_FACTOR
    words ^= words >> _15
    words *= _SECOND_FACTOR
    return words


def _salted(keys: Array, salt: int) -> Array:
    return mix(keys + np.uint32(salt * int(_GOLDEN) % 2**32))


class Source:
    """What the elements of a batch share: one key and some sizes for each case."""

    def __init__(
        self,
        start: str,
        dtypes: Sequence[str],
        configurations: Sequence[Configuration],
        sizes: Sequence[Array],
    ) -> None:
        """`start` is the seed, and what stands before the configuration in each id."""
        self.configurations = configurations
        self.dtypes = dtypes
        texts = [configuration.text.encode() for configuration in configurations]
        checksums = map(crc32, texts, repeat(crc32(start.encode())))
        self.keys = mix(np.fromiter(checksums, np.uint32, len(texts)))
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
    is_part: bool = False  # consecutive elements of one tensor, from a multiple of CHUNK

    @classmethod
    def of_tensors(cls, source: Source, operand: int, owners: slice, origins: Array) -> "Draw":
        """Whole tensors, which start at these positions."""
        counts = source.sizes[operand][owners]
        filled = counts.nonzero()[0]
        index = origins.astype(np.uint32).repeat(counts)
        np.subtract(_POSITIONS[: len(index)], index, out=index)
        firsts = origins[filled]
        return cls(
            source, operand, owners, counts, index, ((firsts, filled), (firsts + counts[filled] - 1, filled))
        )

    @classmethod
    def of_part(cls, source: Source, operand: int, owner: int, origin: int) -> "Draw":
        left = int(source.sizes[operand][owner]) - origin
        count = min(left, CHUNK)
        first, last = (np.zeros(int(is_here), np.intp) for is_here in (origin == 0, left == count))
        index = _POSITIONS[:count] + np.uint32(origin % 2**32)
        ends = (first, first), (last + (count - 1), last)
        return cls(source, operand, slice(owner, owner + 1), np.array([count]), index, ends, is_part=True)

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

    def by_case(self, value_of: Callable[[Mapping[str, Any]], int]) -> Array:
        """A small number worked out from the params of each element's case."""
        configurations = self.source.configurations[self.owners]
        return np.array([value_of(each.params) for each in configurations], np.int8).repeat(self.counts)

    def tensors(self) -> Iterator[tuple[Configuration, slice]]:
        """Each case that has some of the elements, and where they are."""
        stops = self.counts.cumsum().tolist()
        for configuration, start, stop in zip(
            self.source.configurations[self.owners], [0, *stops], stops, strict=False
        ):
            if stop > start:
                yield configuration, slice(start, stop)

    def case_noise(self, salt: int) -> Array:
        """32 random bits that all of a case's inputs share."""
        return _salted(self.source.keys[self.owners], salt + 16).repeat(self.counts)

    def noise(self, salt: int) -> Array:
        """32 random bits for each element."""
        keys = _salted(self.source.operand_keys[self.operand][self.owners], salt).repeat(self.counts)
        keys += self.index * _GOLDEN
        return mix(keys)

    def shuffled(self, bits: int) -> tuple[Array, Array]:
        """A code of `bits` bits and a side, 0 or 1, for each element.

        No code repeats within an aligned run of 2^bits elements, and no pair within twice that.
        """
        mask, half = np.array(2**bits - 1, np.uint32), np.array((bits + 1) // 2, np.uint32)
        keys, places, laps = self._in_laps(bits)
        if laps is not None:
            keys = keys ^ mix(laps >> _1)
        side = places * _GOLDEN + keys
        code = side & mask
        code ^= code >> half
        code *= _CODE_FACTOR
        code += keys >> _7
        code &= mask
        code ^= code >> half
        _mix_upper_half(side)
        side >>= _31
        if laps is not None:
            side ^= laps & _1
        return code.ravel()[: len(self.index)], side.ravel()[: len(self.index)]

    def _in_laps(self, bits: int) -> tuple[Array, Array, Array | None]:
        """Each element's key, its place in a run of 2^bits, and that run's number unless all are 0.

        They broadcast against each other: a part has a row for each run, which saves most of the work.
        """
        keys, length = self.source.operand_keys[self.operand][self.owners], 2**bits
        if self.is_part and length >= _SHORTEST_ROW:
            origin = int(self.index[0])
            places = _POSITIONS[: min(length, len(self.index))] + np.uint32(origin % length)
            return keys, places, self.index[::length, None] >> bits
        if self.reach < length:
            return keys.repeat(self.counts), self.index, None
        return keys.repeat(self.counts), self.index & np.uint32(length - 1), self.index >> bits

    @property
    def reach(self) -> int:
        """No index is higher."""
        if self.is_part:
            return int(self.index[-1])
        return int(self.counts.max()) - 1 if self.ends else int(self.index.max())

    def with_opposed_ends(self, side: Array) -> Array:
        """Puts a tensor's ends on opposite sides, and the next input's the other way round.

        The first and last outputs read just these elements, so a comparison takes both outcomes.
        """
        (firsts, their_owners), (lasts, owners) = self.firsts_and_lasts()
        if firsts.size or lasts.size:
            first_side = (self.source.keys[self.owners] + np.uint32(self.operand)) & _1
            side[lasts] = first_side[owners] ^ _1
            side[firsts] = first_side[their_owners]
        return side
