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

CHUNK = 1 << 16


class Reads(NamedTuple):
    shape: Shape  # of the output
    size: int
    chunks: Callable[[], Iterable[Maps]]  # covers the output in order

    def between(self, start: int, stop: int) -> Maps:
        """The maps for output positions `start` to `stop`, of which there must be some."""
        parts = []
        position = 0
        for maps in self.chunks():
            if position + len(maps[0]) > start:
                parts.append([index_map[max(start - position, 0) : stop - position] for index_map in maps])
            position += len(maps[0])
            if position >= stop:
                break
        return tuple(map(np.concatenate, zip(*parts, strict=True)))


def reads_by_position(shape: Shape, maps_at: Callable[[Array], Maps]) -> Reads:
    """Reads from a function of flat output positions."""
    size = prod(shape)

    def chunks() -> Iterator[Maps]:
        for start in range(0, size, CHUNK):
            yield maps_at(np.arange(start, min(start + CHUNK, size)))

    return Reads(shape, size, chunks)
