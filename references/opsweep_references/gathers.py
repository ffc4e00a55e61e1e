"""Plans how a batch's operands are gathered: many small cases at a time, and a big one in chunks."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import add
from typing import NamedTuple

import numpy as np

from opsweep_references.reads import CHUNK, CONSECUTIVE, Array, Reads
from opsweep_references.reference import Params


class Gather(NamedTuple):
    """Where in each input's column some consecutive elements of a batch's outputs read."""

    rule_params: Params
    indices: list[Array | slice]

    def operands(self, columns: Sequence[Array]) -> list[Array]:
        return list(map(_read, columns, self.indices))

    def narrowed(self) -> "Gather":
        """To be kept."""
        indices = [
            at if isinstance(at, slice) else at.astype(np.min_scalar_type(at.max())) for at in self.indices
        ]
        return Gather(self.rule_params, indices)


def _read(column: Array, index: Array | slice) -> Array:
    return column[index] if isinstance(index, slice) else column.take(index)


def gathers(reads: Sequence[Reads], params: Sequence[Params], starts: Sequence[Array]) -> Iterator[Gather]:
    """`params` are those of each case's rule.

    `starts[k][n]` is where input k of case n begins in the column that holds input k of every case.
    """
    sizes = np.array([own.size for own in reads], np.int64)
    for owners in _bundles(sizes, params):
        if len(owners) == 1:
            origins = [column[owners[0]] for column in starts]
            for maps, offsets in reads[owners[0]].chunks:
                yield Gather(params[owners[0]], list(map(_shifted, maps, map(add, origins, offsets))))
            continue
        maps_by_case, offsets_by_case = zip(
            *[chunk for n in owners.tolist() for chunk in reads[n].chunks], strict=True
        )
        indices: list[Array | slice] = []
        for column, maps, offsets in zip(
            starts, zip(*maps_by_case, strict=True), zip(*offsets_by_case, strict=True), strict=True
        ):
            index = (column[owners] + offsets if any(offsets) else column[owners]).repeat(sizes[owners])
            index += np.concatenate(maps)
            indices.append(index)
        yield Gather(params[owners[0]], indices)


def _shifted(index_map: Array, origin: int) -> Array | slice:
    if index_map.base is CONSECUTIVE:
        return slice(origin, origin + len(index_map))
    shifted: Array = np.add(index_map, origin, dtype=np.intp)
    return shifted


def _bundles(sizes: Array, params: Sequence[Params]) -> Iterator[Array]:
    """The numbers of cases that share a rule and fit into one chunk, or of one bigger case. None is empty."""
    filled = np.flatnonzero(sizes)
    totals = np.concatenate(([0], sizes[filled].cumsum()))
    start = 0
    for _, alike in groupby(map(params.__getitem__, filled.tolist())):
        end = start + len(list(alike))
        while start < end:
            fitting = int(totals.searchsorted(totals[start] + CHUNK, side="right")) - 1
            stop = min(max(fitting, start + 1), end)
            yield filled[start:stop]
            start = stop
