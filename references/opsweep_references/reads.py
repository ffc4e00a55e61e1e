"""The form in which every reference says which input elements an output reads."""

from collections.abc import Callable, Iterable, Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
# For each input, the flat index that each of some consecutive output elements reads.
Maps = tuple[Array, ...]

# Few enough elements for a chunk's maps and operands to stay in the processor's cache.
CHUNK = 1 << 15
# A map that is a view of this reads its input straight through, and so needs no gather.
CONSECUTIVE = np.arange(CHUNK)


class Chunk(NamedTuple):
    """Consecutive output elements. Of input k they read the flat indices `starts[k] + maps[k]`."""

    maps: Maps
    starts: tuple[int, ...]


class OnDemand:
    """Chunks that are worked out afresh each time, because there are too many to keep."""

    def __init__(self, walk: Callable[[], Iterator[Chunk]]) -> None:
        self._walk = walk

    def __iter__(self) -> Iterator[Chunk]:
        return self._walk()


class Reads(NamedTuple):
    shape: Shape  # of the output
    size: int
    chunks: Iterable[Chunk]  # covers the output in order

    def between(self, start: int, stop: int) -> Maps:
        """The flat indices that output positions `start` to `stop` read. There must be some."""
        parts = []
        position = 0
        for maps, starts in self.chunks:
            if position + len(maps[0]) > start:
                wanted = slice(max(start - position, 0), stop - position)
                parts.append([own[wanted].astype(np.intp) + at for own, at in zip(maps, starts, strict=True)])
            position += len(maps[0])
            if position >= stop:
                break
        return tuple(map(np.concatenate, zip(*parts, strict=True)))


def reads_by_position(shape: Shape, maps_at: Callable[[Array], Maps]) -> Reads:
    """Reads from a function of flat output positions."""
    size = prod(shape)

    def chunks() -> Iterator[Chunk]:
        for start in range(0, size, CHUNK):
            maps = maps_at(np.arange(start, min(start + CHUNK, size)))
            yield Chunk(maps, (0,) * len(maps))

    return Reads(shape, size, OnDemand(chunks))
