"""Joins reads and element rules into what one case, or a batch of them, should give."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from opsweep_references.arm import pyramid_reads
from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.conventions import CLAMPED_BACKWARD_START, InForce
from opsweep_references.reads import CHUNK, Array, Reads, Shape
from opsweep_references.rules import Rule
from opsweep_references.slicing import slice_reads

Params = Mapping[str, Any]
_NO_PARAMS: Params = {}


class Expectation(NamedTuple):
    reads: Reads
    dtype: str
    rule_op: str
    rule_params: Params


class Gather(NamedTuple):
    """Where in each input's column some consecutive elements of a batch's outputs read."""

    rule_params: Params
    indices: list[Array]


class Piece(NamedTuple):
    """Consecutive elements of a batch's outputs, with the operands that each one should read."""

    start: int
    rule: Rule
    operands: list[Array]


def expect(
    op: str, shapes: tuple[Shape, ...], dtypes: Sequence[str], params: Params, conventions: InForce
) -> Expectation:
    if len(shapes) == 1:
        slices = params["steps"] if op == "chain" else [params]
        reads = slice_reads(shapes[0], slices, clamp_backward_start=CLAMPED_BACKWARD_START in conventions)
        return Expectation(reads, dtypes[0], "move", _NO_PARAMS)
    if op == "laplacian_reconstruct":
        return Expectation(pyramid_reads(shapes), "uint8", op, params)
    dtype = "bool" if op in ("equal", "greater", "less") else params.get("out_dtype", dtypes[-1])
    return Expectation(broadcast_reads(shapes), dtype, op, params)


def gathers(reads: Sequence[Reads], params: Sequence[Params], starts: Sequence[Array]) -> Iterator[Gather]:
    """Many small cases to a gather, and many gathers to a big case. `params` are those of each case's rule.

    `starts[k][n]` is where input k of case n begins in the column that holds input k of every case.
    """
    sizes = np.array([own.size for own in reads], np.int64)
    for owners in _bundles(sizes, params):
        if len(owners) == 1:
            for maps, offsets in reads[owners[0]].chunks:
                origins = (column[owners] + offset for column, offset in zip(starts, offsets, strict=True))
                yield Gather(params[owners[0]], list(map(np.add, maps, origins)))
            continue
        maps_by_case, offsets_by_case = zip(
            *[chunk for n in owners.tolist() for chunk in reads[n].chunks], strict=True
        )
        indices = []
        for column, maps, offsets in zip(
            starts, zip(*maps_by_case, strict=True), zip(*offsets_by_case, strict=True), strict=True
        ):
            indices.append(
                (column[owners] + offsets if any(offsets) else column[owners]).repeat(sizes[owners])
            )
            indices[-1] += np.concatenate(maps)
        yield Gather(params[owners[0]], indices)


def pieces(
    rule_op: str, planned: Iterable[Gather], columns: Sequence[Array], conventions: InForce
) -> Iterator[Piece]:
    position = 0
    for params, indices in planned:
        operands = [column.take(index) for column, index in zip(columns, indices, strict=True)]
        yield Piece(position, Rule(rule_op, params, conventions), operands)
        position += len(operands[0])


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


def evaluate(
    op: str, inputs: Sequence[Array], params: Params = _NO_PARAMS, conventions: InForce | None = None
) -> Array:
    """The nominal output of one case."""
    conventions = conventions or {}
    shapes = tuple(values.shape for values in inputs)
    expectation = expect(op, shapes, [values.dtype.name for values in inputs], params, conventions)
    same_as_input = [values.dtype for values in inputs if values.dtype.name == expectation.dtype]
    output = np.empty(expectation.reads.size, same_as_input[0] if same_as_input else expectation.dtype)
    columns = [values.ravel() for values in inputs]
    planned = gathers([expectation.reads], [expectation.rule_params], [np.zeros(1, np.intp)] * len(inputs))
    for start, rule, operands in pieces(expectation.rule_op, planned, columns, conventions):
        output[start : start + len(operands[0])] = rule.result(operands)
    return output.reshape(expectation.reads.shape)
