"""Reads that take even steps through one input along each axis of the output."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from opsweep_references.reads import Array, Chunk, Reads, Shape, reads_by_position

# Of the input. Walks through one so small share their maps.
_CACHED_ELEMENTS = 4096


class Walk(NamedTuple):
    """Where it starts in the flat input, and each output axis's extent and step."""

    start: int
    shape: Shape
    steps: tuple[int, ...]

    def index_at(self, positions: Array) -> Array:
        index = np.full(len(positions), self.start)
        for extent, step in zip(reversed(self.shape), reversed(self.steps), strict=True):
            positions, coordinate = np.divmod(positions, extent)
            index += coordinate * step
        return index


@lru_cache(maxsize=4096)
def dense_axes(shape: Shape) -> tuple[tuple[int, int], ...]:
    """Each axis's extent and step."""
    return tuple((extent, prod(shape[axis + 1 :])) for axis, extent in enumerate(shape))


@lru_cache(maxsize=1 << 14)
def _offsets(shape: Shape, steps: tuple[int, ...]) -> Array:
    if not shape:
        return np.zeros(1, np.int16)
    offsets: Array = _multiples(shape[0], steps[0]) + _offsets(shape[1:], steps[1:])
    return offsets.ravel()


@lru_cache(maxsize=1 << 10)
def _multiples(count: int, step: int) -> Array:
    """As a column."""
    return (np.arange(count) * step).astype(np.int16)[:, None]


def walk_reads(shape: Shape, walks: Sequence[Walk]) -> Reads:
    """The first walk is through an input of this shape, and each other through the result of the last."""
    start, output, steps = walks[-1]
    if not (size := prod(output)):
        return Reads(output, 0, ())
    if len(walks) == 1 and prod(shape) <= _CACHED_ELEMENTS:
        return Reads(output, size, (Chunk((_offsets(output, steps),), (start,)),))

    def maps_at(positions: Array) -> tuple[Array]:
        for earlier in reversed(walks):
            positions = earlier.index_at(positions)
        return (positions,)

    return reads_by_position(output, maps_at)
