"""Joins reads and element rules into what one case, or a batch of them, should give."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsweep_references.arm import pyramid_reads
from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.conventions import CLAMPED_BACKWARD_START, InForce
from opsweep_references.reads import CHUNK, Array, Chunk, Reads, Shape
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


def gathers(expectations: Sequence[Expectation], starts: Sequence[Array]) -> Iterator[Gather]:
    """Many small cases to a gather, and many gathers to a big case.

    `starts[k][n]` is where input k of case n begins in the column that holds input k of every case.
    """
    for owners, chunks in _bundles(expectations):
        maps_by_case, starts_by_case = zip(*chunks, strict=True)
        lengths = [len(maps[0]) for maps in maps_by_case]
        indices = []
        for operand, column_starts in enumerate(starts):
            origins = column_starts[owners] + [own[operand] for own in starts_by_case]
            if len(chunks) == 1:
                indices.append(maps_by_case[0][operand] + origins)
            else:
                indices.append(origins.repeat(lengths))
                indices[-1] += np.concatenate([maps[operand] for maps in maps_by_case])
        yield Gather(expectations[owners[0]].rule_params, indices)


def pieces(
    rule_op: str, planned: Iterable[Gather], columns: Sequence[Array], conventions: InForce
) -> Iterator[Piece]:
    position = 0
    for params, indices in planned:
        operands = [column.take(index) for column, index in zip(columns, indices, strict=True)]
        yield Piece(position, Rule(rule_op, params, conventions), operands)
        position += len(operands[0])


def _bundles(expectations: Iterable[Expectation]) -> Iterator[tuple[list[int], list[Chunk]]]:
    """Chunks that share a rule, up to CHUNK elements at a time, each with its case's number."""
    owners: list[int] = []
    chunks: list[Chunk] = []
    elements = 0
    params = None
    for number, (reads, _, _, rule_params) in enumerate(expectations):
        for chunk in reads.chunks:
            size = len(chunk[0][0])
            elements += size
            if chunks and (elements > CHUNK or (rule_params is not params and rule_params != params)):
                yield owners, chunks
                owners, chunks, elements = [], [], size
            params = rule_params
            owners.append(number)
            chunks.append(chunk)
    if chunks:
        yield owners, chunks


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
    planned = gathers([expectation], [np.zeros(1, np.intp)] * len(inputs))
    for start, rule, operands in pieces(expectation.rule_op, planned, columns, conventions):
        output[start : start + len(operands[0])] = rule.result(operands)
    return output.reshape(expectation.reads.shape)
