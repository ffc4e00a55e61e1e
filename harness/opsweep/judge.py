"""Turns a worker's reply into an outcome for each case."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opsweep import protocol
from opsweep.batch import Batch
from opsweep.elements import spell_element, spell_index
from opsweep.error_kinds import EVERY_KIND, kind_bits, kind_of
from opsweep.verdicts import PASS, Outcome
from opsweep.worker.errors import shortened
from opsweep_cases.dtypes import Array, numpy_dtype
from opsweep_references.expectation import pieces

_STATUSES = ("unsupported", "error", "memory", "fallback")
_MAX_POSITIONS_KEPT = 1 << 20


class MalformedReply(Exception):
    """A reply that gives no sound result for every case."""


def judge(batch: Batch, numbers: Sequence[int], reply: protocol.Message, data: Array) -> dict[int, Outcome]:
    outcomes: dict[int, Outcome] = {}
    # Outputs of the right shape and dtype, by dtype: arithmetic_add has two in one batch.
    comparable: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
    start = 0
    try:
        if reply["type"] != "results":
            raise MalformedReply(f"it sent {reply['type']!r:.40} in place of results")
        for number, result in zip(numbers, reply["results"], strict=True):
            if "status" in result:
                outcomes[number] = stated_outcome(result)
                continue
            reads, dtype, _, _ = batch.expectations[number]
            size = result["bytes"]
            if result["dtype"] != dtype or tuple(result["shape"]) != reads.shape:
                outcomes[number] = _mismatch(result, dtype, reads.shape)
            elif size == batch.output_bytes[number]:
                outcomes[number] = PASS
                comparable[dtype].append((number, start, result.get("note", "")))
            else:
                raise MalformedReply(
                    f"it sent {size!r:.30} bytes for an output of {batch.output_bytes[number]}"
                )
            if type(size) is not int or size < 0:
                raise MalformedReply(f"{size!r:.30} is not a number of bytes")
            start += size
    except (KeyError, TypeError, ValueError) as error:
        raise MalformedReply(f"its results are malformed ({error!r:.200})") from None
    if start != len(data):
        raise MalformedReply(f"its results add up to {start} bytes, and it sent {len(data)}")
    for dtype, outputs in comparable.items():
        outcomes.update(_wrong_values(batch, outputs, data, numpy_dtype(dtype)))
    return outcomes


def stated_outcome(result: protocol.Message) -> Outcome:
    """A worker may own up to a failure, but may never award itself a pass."""
    status, message = result.get("status"), result.get("message")
    if status not in _STATUSES or not isinstance(message, str) or not message:
        raise MalformedReply(f"the status {status!r:.40} is unknown, or has no message")
    return Outcome(status, shortened(message))


def _mismatch(result: protocol.Message, dtype: str, shape: tuple[int, ...]) -> Outcome:
    if tuple(result["shape"]) != shape:
        return Outcome("wrong-shape", f"expected shape {shape}, got {tuple(result['shape'])!s:.300}")
    return Outcome("wrong-dtype", f"expected {dtype}, got {result['dtype']!s:.100}")


def _wrong_values(
    batch: Batch, outputs: Sequence[tuple[int, int, str]], data: Array, dtype: np.dtype[Any]
) -> Iterator[tuple[int, Outcome]]:
    numbers = [number for number, _, _ in outputs]
    sizes = np.array([batch.output_bytes[number] for number in numbers])
    if sizes.sum() != len(data):
        data = np.concatenate(
            [data[start : start + batch.output_bytes[number]] for number, start, _ in outputs]
        )
    actual = data.view(dtype)
    ends = np.cumsum(sizes) // dtype.itemsize
    starts = ends - sizes // dtype.itemsize

    counts: dict[int, int] = defaultdict(int)
    positions: dict[int, list[Array]] = defaultdict(list)
    kinds: dict[int, int] = {}
    first_expected: dict[int, Any] = {}
    expectations = [batch.expectations[number] for number in numbers]
    input_starts = [column_starts[numbers] for column_starts in batch.inputs.starts]
    for start, rule, operands in pieces(expectations, batch.inputs.columns, input_starts, batch.conventions):
        wrong = rule.wrong(operands, actual[start : start + len(operands[0])])
        if not wrong.size:
            continue
        owners, firsts = np.unique(np.searchsorted(ends, wrong + start, side="right"), return_index=True)
        operands = [values[wrong] for values in operands]
        expected = rule.result(operands)
        shared = np.bitwise_and.reduceat(kind_bits(operands, expected, actual[wrong + start]), firsts)
        owned = zip(
            owners.tolist(), expected[firsts], shared.tolist(), np.split(wrong, firsts[1:]), strict=True
        )
        for owner, value, bits, own in owned:
            first_expected.setdefault(owner, value)
            kinds[owner] = kinds.get(owner, EVERY_KIND) & bits
            if counts[owner] < _MAX_POSITIONS_KEPT:
                positions[owner].append(own + (start - starts[owner]))
            counts[owner] += len(own)

    for owner, count in counts.items():
        output, wrong = actual[starts[owner] : ends[owner]], np.concatenate(positions[owner])
        message = (
            f"{count:,} of {len(output):,} elements wrong; "
            f"at {spell_index(int(wrong[0]), expectations[owner].reads.shape)} "
            f"expected {spell_element(first_expected[owner])}, got {spell_element(output[wrong[0] :][:1])}"
        )
        note = outputs[owner][2]
        message += f"; {shortened(str(note))}" if note else ""
        kind = kind_of(kinds[owner])
        yield numbers[owner], Outcome("wrong-value", message, actual=output, wrong=wrong, error_kind=kind)
