"""Counter-based randomness: each element is a hash of its case, input and index.

Only 32-bit integer arithmetic is used, so that no generator's version can change the data, and a
case gets the same values alone as in any batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from zlib import crc32

import numpy as np

from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

_GOLDEN = 0x9E3779B9


def mix(words: Array) -> Array:
    """Scrambles uint32 words. The constants are those of Chris Wellons's lowbias32."""
    words = words ^ (words >> 16)
    words *= np.uint32(0x7FEB352D)
    words ^= words >> 15
    words *= np.uint32(0x846CA68B)
    words ^= words >> 16
    return words


def _salted(keys: Array, salt: int) -> Array:
    return mix(keys + np.uint32(salt * _GOLDEN % 2**32))


class Source:
    """What the elements of a batch share: one key and some sizes for each case."""

    def __init__(self, cases: Sequence[Case], seed: int) -> None:
        self.cases = cases
        self.op = cases[0].op
        self.dtypes = cases[0].dtypes
        start = crc32(f"{seed}/".encode())
        self.keys = mix(np.array([crc32(case.id.encode(), start) for case in cases], np.uint32))
        operands = range(len(self.dtypes))
        self.sizes = [np.array([prod(case.shapes[k]) for case in cases], np.int64) for k in operands]
        self.operand_keys = [_salted(self.keys, operand + 1) for operand in operands]


@dataclass(frozen=True)
class Draw:
    """Some elements of one input, from any of a batch's cases."""

    source: Source
    operand: int
    owner: Array  # each element's case, by its number in the batch
    index: Array  # each element's flat index in its own tensor

    @property
    def dtype(self) -> str:
        return self.source.dtypes[self.operand]

    def sizes(self, operand: int) -> Array:
        sizes: Array = self.source.sizes[operand][self.owner]
        return sizes

    def at(self, operand: int, index: Array) -> "Draw":
        """Other elements of the same cases."""
        return replace(self, operand=operand, index=index.astype(np.uint32))

    def only(self, chosen: Array) -> "Draw":
        return replace(self, owner=self.owner[chosen], index=self.index[chosen])

    def by_case(self, value_of: Callable[[Case], int]) -> Array:
        """A number worked out from each element's case."""
        first, last = self.owner[0], self.owner[-1]
        values: Array = np.array([value_of(case) for case in self.source.cases[first : last + 1]])
        spread: Array = values[self.owner - first]
        return spread

    def case_noise(self, salt: int) -> Array:
        """32 random bits that all of a case's inputs share."""
        noise: Array = _salted(self.source.keys, salt + 16)[self.owner]
        return noise

    def noise(self, salt: int) -> Array:
        """32 random bits for each element."""
        keys = _salted(self.source.operand_keys[self.operand], salt)
        return mix(keys[self.owner] + self.index * np.uint32(_GOLDEN))

    def shuffled(self, bits: int) -> tuple[Array, Array]:
        """A code of `bits` bits and a side, 0 or 1, for each element.

        No code repeats within an aligned run of 2^bits elements, and no pair within twice that.
        """
        mask = np.uint32(2**bits - 1)
        keys = self.source.operand_keys[self.operand][self.owner]
        slot, lap = self.index & mask, self.index >> bits
        if lap.any():
            keys ^= mix(lap >> 1)
        code = (slot * np.uint32(_GOLDEN) + keys) & mask
        code ^= code >> (bits + 1) // 2
        code = (code * np.uint32(0x2C1B3C6D) + (keys >> 7)) & mask
        code ^= code >> (bits + 1) // 2
        side = (mix(keys + slot * np.uint32(_GOLDEN)) >> 31) ^ (lap & 1)
        return code, side

    def with_opposed_ends(self, side: Array) -> Array:
        """Puts a tensor's ends on opposite sides, and the next input's the other way round.

        The first and last outputs read just these elements, so a comparison takes both outcomes.
        """
        first_side = (self.source.keys & 1) ^ np.uint32(self.operand & 1)
        last = np.flatnonzero(self.index == (self.source.sizes[self.operand] - 1)[self.owner])
        side[last] = first_side[self.owner[last]] ^ 1
        first = np.flatnonzero(self.index == 0)
        side[first] = first_side[self.owner[first]]
        return side
