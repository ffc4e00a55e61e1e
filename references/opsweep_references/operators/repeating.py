"""Expand, Tile, DepthToSpace and SpaceToDepth, as ONNX's Operators.md defines them."""

from collections.abc import Callable, Sequence

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.by_element import Moved
from opsweep_references.conventions import InForce
from opsweep_references.reads import Array, Chunk, OnDemand, Reads, Shape, reads_by_position
from opsweep_references.reference import Params, Shapes


def _by_coordinates(x: Shape, output: Shape, source_of: Callable[..., Sequence[Array]]) -> Reads:
    def maps_at(positions: Array) -> tuple[Array]:
        if not x:
            return (positions,)
        return (np.ravel_multi_index(tuple(source_of(*np.unravel_index(positions, output))), x),)

    return reads_by_position(output, maps_at)


class _Expand(Moved):
    """It is the first operand of a broadcast with the given shape."""

    name = "expand"

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        both = broadcast_reads((shapes[0], tuple(params["shape"])))
        return both._replace(
            chunks=OnDemand(lambda: (Chunk(maps[:1], starts[:1]) for maps, starts in both.chunks))
        )


class _Tile(Moved):
    name = "tile"

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        [x] = shapes
        output = tuple(extent * count for extent, count in zip(x, params["repeats"], strict=True))
        return _by_coordinates(x, output, lambda *places: [at % n for at, n in zip(places, x, strict=True)])


class _DepthToSpace(Moved):
    """In DCR, the place in a block is the slower part of a channel's number. In CRD it is the faster."""

    name = "depth_to_space"

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        (batch, channels, height, width), size = shapes[0], params["blocksize"]
        depth = channels // size**2

        def source_of(image: Array, channel: Array, row: Array, column: Array) -> Sequence[Array]:
            place = row % size * size + column % size
            own = place * depth + channel if params["mode"] == "DCR" else channel * size**2 + place
            return image, own, row // size, column // size

        return _by_coordinates(shapes[0], (batch, depth, height * size, width * size), source_of)


class _SpaceToDepth(Moved):
    """The inverse of DepthToSpace in the mode DCR."""

    name = "space_to_depth"

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        (batch, channels, height, width), size = shapes[0], params["blocksize"]

        def source_of(image: Array, channel: Array, row: Array, column: Array) -> Sequence[Array]:
            place, own = np.divmod(channel, channels)
            return image, own, row * size + place // size, column * size + place % size

        return _by_coordinates(
            shapes[0], (batch, channels * size**2, height // size, width // size), source_of
        )


BY_NAME = by_name(_Expand(), _Tile(), _DepthToSpace(), _SpaceToDepth())
