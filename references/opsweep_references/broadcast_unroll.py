"""Broadcasting by the recursion of Arm Compute Library's BroadcastUnroll template.

Arm's `BroadcastUnroll<dim>::unroll` loops over one axis, calls `BroadcastUnroll<dim - 1>`, and then
advances each operand's coordinate unless that operand is broadcast there. `BroadcastUnroll<0>`
computes one element. `unroll` below has the same levels, loop and base case. It records the index
that is read instead of computing with it, so that one walk serves every operator and dtype.
"""

from collections.abc import Iterator
from functools import lru_cache, partial
from math import prod

import numpy as np

from opsweep_references.reads import CHUNK, Array, Maps, Reads, Shape

_CACHE_BYTES = 64 << 20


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


def broadcast_shape(shapes: tuple[Shape, ...]) -> Shape:
    output = []
    for extents in zip(*_aligned(shapes), strict=True):
        stretched = set(extents) - {1}
        if len(stretched) > 1:
            raise ValueError(f"shapes {shapes} do not broadcast")
        output.append(stretched.pop() if stretched else 1)
    return tuple(output)


def _aligned(shapes: tuple[Shape, ...]) -> list[Shape]:
    rank = max(map(len, shapes))
    return [(1,) * (rank - len(shape)) + shape for shape in shapes]


def unroll(operand: Shape, output: Shape) -> Array:
    """The flat index into `operand` that each element of `output` reads. Their ranks are equal."""
    if not output:
        return np.zeros(1, np.intp)  # depth 0: one element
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

    index_map = _inner_at_each(np.array(starts, np.intp), inner)
    _maps.keep((operand, output), index_map)
    return index_map


def _inner_at_each(starts: Array, inner: Array) -> Array:
    index_map: Array = starts.repeat(len(inner)) + inner[None].repeat(len(starts), axis=0).ravel()
    return index_map


def _unroll_to_runs(operands: list[Shape], output: Shape, starts: list[int]) -> Iterator[Maps]:
    """The same recursion for a big output. It stops at the axis whose inner block fits a chunk.

    Along that axis each operand is a run (start, step, length) of such blocks.
    """
    steps = [0 if operand[0] != output[0] else prod(operand[1:]) for operand in operands]
    inner_operands = [operand[1:] for operand in operands]
    block = prod(output[1:])
    if block > CHUNK:
        for _ in range(output[0]):
            yield from _unroll_to_runs(inner_operands, output[1:], starts)
            starts = [start + step for start, step in zip(starts, steps, strict=True)]
        return
    for first in range(0, output[0], CHUNK // block):
        run = np.arange(first, min(first + CHUNK // block, output[0]))
        yield tuple(
            _inner_at_each(start + step * run, unroll(inner, output[1:]))
            for start, step, inner in zip(starts, steps, inner_operands, strict=True)
        )


@lru_cache(maxsize=1 << 15)
def broadcast_reads(shapes: tuple[Shape, ...]) -> Reads:
    output = broadcast_shape(shapes)
    size = prod(output)
    operands = _aligned(shapes)
    if size > CHUNK:
        return Reads(output, size, partial(_unroll_to_runs, operands, output, [0] * len(shapes)))
    chunks = [tuple(unroll(operand, output) for operand in operands)] if size else []
    return Reads(output, size, chunks.__iter__)
