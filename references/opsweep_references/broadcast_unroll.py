"""Broadcasting by the recursion of Arm Compute Library's BroadcastUnroll template.

Arm's `BroadcastUnroll<dim>::unroll` loops over one axis, calls `BroadcastUnroll<dim - 1>`, and then
advances each operand's coordinate unless that operand is broadcast there. `BroadcastUnroll<0>`
computes one element. `unroll` below has the same levels, loop and base case. It records the index
that is read instead of computing with it, so that one walk serves every operator and dtype.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import repeat
from math import prod

import numpy as np

from opsweep_references.reads import CHUNK, CONSECUTIVE, Array, Chunk, Maps, OnDemand, Reads, Shape

_CACHE_BYTES = 16 << 20
# A map is no longer than a chunk, and reaches no farther.
_INDEX = np.int32


class _MapCache(dict[tuple[Shape, Shape], Array]):
    """Forgets everything when it is full, which costs less than tracking each map's last use."""

    held_bytes = 0

    def keep(self, key: tuple[Shape, Shape], index_map: Array) -> None:
        if self.held_bytes > _CACHE_BYTES:
            self.clear()
            self.held_bytes = 0
            broadcast_reads.cache_clear()
        self[key] = index_map
        self.held_bytes += index_map.nbytes + 300


_maps = _MapCache()


def broadcast_shape(aligned: Sequence[Shape]) -> Shape:
    """For shapes of one rank."""
    output = aligned[0]
    for shape in aligned[1:]:
        if shape != output:
            output = tuple(map(_stretched, output, shape))
    return output


def _stretched(left: int, right: int) -> int:
    if left == right or right == 1:
        return left
    if left != 1:
        raise ValueError(f"the extents {left} and {right} do not broadcast")
    return right


def unroll(operand: Shape, output: Shape) -> Array:
    """The flat index into `operand` that each element of `output` reads. Their ranks are equal."""
    if not output:
        return np.zeros(1, _INDEX)  # depth 0: one element
    if (index_map := _maps.get((operand, output))) is not None:
        return index_map

    is_broadcast = operand[0] != output[0]
    stride = prod(operand[1:])
    inner = unroll(operand[1:], output[1:])
    starts = []
    start = 0
    for _ in range(output[0]):
        starts.append(start)
        if not is_broadcast:
            start += stride

    index_map = _inner_at_each(np.array(starts, _INDEX), inner)
    _maps.keep((operand, output), index_map)
    return index_map


def _inner_at_each(starts: Array, inner: Array) -> Array:
    index_map: Array = starts.repeat(len(inner)) + inner[None].repeat(len(starts), axis=0).ravel()
    return index_map


def _unroll_to_runs(operands: list[Shape], output: Shape) -> Iterator[Chunk]:
    """The same recursion for a big output. It stops at the axis whose inner block fits a chunk.

    Along that axis each operand is a run (start, step, length) of such blocks.
    """
    last = next(axis for axis in range(len(output)) if prod(output[axis + 1 :]) <= CHUNK)
    steps = [
        [0 if operand[axis] != output[axis] else prod(operand[axis + 1 :]) for operand in operands]
        for axis in range(last + 1)
    ]
    block = prod(output[last + 1 :])
    length = CHUNK // block
    run: Maps = tuple(
        CONSECUTIVE
        if operand[last:] == output[last:]
        else _inner_at_each(step * np.arange(length), unroll(operand[last + 1 :], output[last + 1 :]))
        for step, operand in zip(steps[last], operands, strict=True)
    )
    for starts, blocks in _runs(output[: last + 1], steps, (0,) * len(operands), length):
        yield Chunk(tuple(own[: blocks * block] for own in run), starts)


def _runs(
    extents: Shape, steps: list[list[int]], starts: tuple[int, ...], length: int
) -> Iterator[tuple[tuple[int, ...], int]]:
    """Where each run starts in each operand, and how many blocks it has."""
    stride = length if len(extents) == 1 else 1
    for done in range(0, extents[0], stride):
        if len(extents) == 1:
            yield starts, min(length, extents[0] - done)
        else:
            yield from _runs(extents[1:], steps[1:], starts, length)
        starts = tuple(start + step * stride for start, step in zip(starts, steps[0], strict=True))


@lru_cache(maxsize=1 << 15)
def broadcast_reads(shapes: tuple[Shape, ...]) -> Reads:
    rank = max(map(len, shapes))
    operands = [(1,) * (rank - len(shape)) + shape for shape in shapes]
    output = broadcast_shape(operands)
    size = prod(output)
    if size > CHUNK:
        return Reads(output, size, OnDemand(partial(_unroll_to_runs, operands, output)))
    if not size:
        return Reads(output, 0, ())
    return Reads(output, size, (Chunk(tuple(map(unroll, operands, repeat(output))), (0,) * len(shapes)),))
