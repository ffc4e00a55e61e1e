"""Joins reads and element rules into what one case, or a batch of them, should give."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import add
from typing import Any, NamedTuple

import numpy as np

from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.conventions import CLAMPED_BACKWARD_START, InForce
from opsweep_references.operators.arm import pyramid_reads
from opsweep_references.operators.slice import slice_reads
from opsweep_references.reads import CHUNK, CONSECUTIVE, Array, Reads, Shape
from opsweep_references.rules import ElementRule

Params = Mapping[str, Any]
_NO_PARAMS: Params = {}
_OUTPUT_DTYPES = {"equal": "bool", "greater": "bool", "less": "bool", "laplacian_reconstruct": "uint8"}


class Expectation(NamedTuple):
    reads: Reads
    dtype: str
    rule_op: str
    rule_params: Params


class Gather(NamedTuple):
    """Where in each input's column some consecutive elements of a batch's outputs read."""

    rule_params: Params
    indices: list[Array | slice]


class Piece(NamedTuple):
    """Consecutive elements of a batch's outputs, with the operands that each one should read."""

    start: int
    rule: ElementRule
    operands: list[Array]


def expect(
    op: str, shapes: tuple[Shape, ...], dtypes: Sequence[str], params: Params, conventions: InForce
) -> Expectation:
    [reads], [rule_params] = expect_each(op, [shapes], [params], conventions)
    if len(shapes) == 1:
        return Expectation(reads, dtypes[0], "move", rule_params)
    return Expectation(reads, _OUTPUT_DTYPES.get(op) or params.get("out_dtype", dtypes[-1]), op, rule_params)


def expect_each(
    op: str, shapes: Sequence[tuple[Shape, ...]], params: Sequence[Params], conventions: InForce
) -> tuple[list[Reads], Sequence[Params]]:
    """The reads and the rule's params of each of some cases, which have equally many inputs."""
    if len(shapes[0]) > 1:
        return list(map(pyramid_reads if op == "laplacian_reconstruct" else broadcast_reads, shapes)), params
    clamps = CLAMPED_BACKWARD_START in conventions
    reads = [
        slice_reads(shape, own["steps"] if op == "chain" else (own,), clamp_backward_start=clamps)
        for (shape,), own in zip(shapes, params, strict=True)
    ]
    return reads, [_NO_PARAMS] * len(reads)


def gathers(reads: Sequence[Reads], params: Sequence[Params], starts: Sequence[Array]) -> Iterator[Gather]:
    """Many small cases to a gather, and many gathers to a big case. `params` are those of each case's rule.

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


def _read(column: Array, index: Array | slice) -> Array:
    return column[index] if isinstance(index, slice) else column.take(index)


def pieces(
    rule_op: str, planned: Iterable[Gather], columns: Sequence[Array], conventions: InForce
) -> Iterator[Piece]:
    position = 0
    for params, indices in planned:
        operands = list(map(_read, columns, indices))
        yield Piece(position, ElementRule(rule_op, params, conventions), operands)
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
