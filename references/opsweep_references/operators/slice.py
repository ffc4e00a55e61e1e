"""Strided slicing from first principles, as OpenVINO's opset 1 and TensorFlow define it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from math import prod
from operator import itemgetter, or_
from typing import Any, NamedTuple

import numpy as np

from opsweep_references.reads import Array, Chunk, Reads, Shape, reads_by_position

# Of the input. Slices of one so small share their maps.
_CACHED_ELEMENTS = 4096
_columns_of = itemgetter(
    "begin", "end", "strides", "begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"
)


class Walk(NamedTuple):
    """Where a slice starts in its flat input, and each output axis's extent and step."""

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
def axis_range(
    extent: int, begin: int | None, end: int | None, stride: int, clamp_backward_start: bool
) -> tuple[int, int]:
    """The first index and the number of elements. None is a masked bound."""
    # Going backward, -1 is the place before the first element.
    lowest, highest = (0, extent) if stride > 0 else (-1, extent - 1)

    def placed(bound: int) -> int:
        return min(max(bound + extent if bound < 0 else bound, lowest), highest)

    open_begin, open_end = (lowest, highest) if stride > 0 else (highest, lowest)
    first = open_begin if begin is None else placed(begin)
    stop = open_end if end is None else placed(end)
    if clamp_backward_start and extent:
        first = max(first, 0)
    distance = stop - first if stride > 0 else first - stop
    return first, max(0, (distance + abs(stride) - 1) // abs(stride))


@lru_cache(maxsize=4096)
def _dense_axes(shape: Shape) -> tuple[tuple[int, int], ...]:
    """Each axis's extent and step."""
    return tuple((extent, prod(shape[axis + 1 :])) for axis, extent in enumerate(shape))


def walk(shape: Shape, params: Mapping[str, Any], clamp_backward_start: bool) -> Walk:
    remaining = iter(_dense_axes(shape))
    start = 0
    axes: list[tuple[int, int]] = []
    positions = zip(*_columns_of(params))  # noqa: B905  `strict` is slow, and an id's parser has checked them
    for begin, end, stride, begin_mask, end_mask, ellipsis, new_axis, shrink in positions:
        if ellipsis:
            consumed = list(map(or_, params["ellipsis_mask"], params["new_axis_mask"])).count(0)
            axes += islice(remaining, len(shape) - consumed)
        elif new_axis:
            axes.append((1, 0))
        elif shrink:
            extent, step = next(remaining)
            start += step * (begin + extent if begin < 0 else begin)
        else:
            extent, step = next(remaining)
            first, count = axis_range(
                extent,
                None if begin_mask else begin,
                None if end_mask else end,
                stride,
                clamp_backward_start,
            )
            start += step * first
            # A stride that is never taken may be too large for an index array.
            axes.append((count, step * stride if count > 1 else 0))
    axes += remaining
    extents, steps = zip(*axes) if axes else ((), ())  # noqa: B905
    return Walk(start, extents, steps)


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


def slice_reads(
    shape: Shape, slices: Sequence[Mapping[str, Any]], *, clamp_backward_start: bool = False
) -> Reads:
    """The reads of one slice, or of several in a row."""
    walks = [walk(shape, slices[0], clamp_backward_start)]
    for params in slices[1:]:
        walks.append(walk(walks[-1].shape, params, clamp_backward_start))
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
