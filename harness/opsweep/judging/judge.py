"""Turns what a worker sent into an outcome for each case."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import Any, cast

import numpy as np

from opsweep.judging.batch import Batch
from opsweep.judging.elements import spell_element, spell_index
from opsweep.judging.error_kinds import EVERY_KIND, kind_bits, kind_of
from opsweep.judging.severity import SEVERITIES, element_levels, severity_of
from opsweep.verdicts import PASS, Outcome, Output
from opsweep.wire.reply import MalformedReply
from opsweep_cases.data.awkward import UNDEFINED
from opsweep_cases.dtypes import Array, numpy_dtype

_MAX_POSITIONS_KEPT = 1 << 20

# An output of the right shape and dtype: its case's number, its first byte in the reply, and its note.
Comparable = tuple[int, int, str]


def judge(
    batch: Batch, numbers: Sequence[int], results: Sequence[Output | Outcome], data: Array
) -> dict[int, Outcome]:
    """`data` holds the outputs end to end. Raises MalformedReply."""
    outcomes: dict[int, Outcome] = dict.fromkeys(numbers, PASS)
    nominal = None
    if _are_as_expected(batch, results, data) and (nominal := batch.nominal()) is not None:
        suspects = _differing(batch.output_bytes, nominal, data)
        starts = list(accumulate(batch.output_bytes, initial=0)) if suspects else []
        comparable = [(n, starts[n], cast(Output, results[n]).note) for n in suspects]
    else:
        comparable = _sort_out(batch, numbers, results, len(data), outcomes)
        if len(numbers) == len(batch.cases) and (whole := batch.nominal()) is not None:
            comparable = _unlike_nominal(comparable, batch.output_bytes, whole.tobytes(), data.tobytes())
    by_dtype: dict[str, list[Comparable]] = defaultdict(list)
    for output in comparable:
        by_dtype[batch.output_dtypes[output[0]]].append(output)
    for dtype, outputs in by_dtype.items():
        outcomes.update(_wrong_values(batch, outputs, data, nominal, numpy_dtype(dtype)))
    return outcomes


def _are_as_expected(batch: Batch, results: Sequence[Output | Outcome], data: Array) -> bool:
    """Whether these are outputs for the whole batch, each of the right dtype, shape and size."""
    if len(data) != batch.total_bytes or set(map(type, results)) != {Output}:
        return False
    expected = batch.output_dtypes, batch.plan.output_shapes, batch.output_bytes
    outputs = cast(Sequence[Output], results)
    return all(list(map(itemgetter(field), outputs)) == own for field, own in enumerate(expected))


def _sort_out(
    batch: Batch,
    numbers: Sequence[int],
    results: Sequence[Output | Outcome],
    size: int,
    outcomes: dict[int, Outcome],
) -> list[Comparable]:
    """Gives the outputs whose values are left to judge, and enters the outcome of every other case."""
    comparable = []
    start = 0
    for number, result in zip(numbers, results, strict=True):
        if isinstance(result, Outcome):
            is_allowed = result.verdict == "error" and batch.cases.configurations[number].data == UNDEFINED
            outcomes[number] = PASS if is_allowed else result
            continue
        shape, dtype, nbytes = (
            batch.plan.output_shapes[number],
            batch.output_dtypes[number],
            batch.output_bytes[number],
        )
        if result.shape != shape:
            outcomes[number] = Outcome("wrong-shape", f"expected shape {shape}, got {result.shape!s:.300}")
        elif result.dtype != dtype:
            outcomes[number] = Outcome("wrong-dtype", f"expected {dtype}, got {result.dtype:.100}")
        elif result.nbytes != nbytes:
            raise MalformedReply(f"it sent {result.nbytes!r:.30} bytes for an output of {nbytes}")
        else:
            comparable.append((number, start, result.note))
        start += result.nbytes
    if start != size:
        raise MalformedReply(f"its results add up to {start!r:.30} bytes, and it sent {size}")
    return comparable


def _unlike_nominal(
    outputs: Sequence[Comparable], output_bytes: Sequence[int], nominal: bytes, data: bytes
) -> list[Comparable]:
    """Where some cases gave no output, so that the others are not in their nominal places."""
    places = list(accumulate(output_bytes, initial=0))
    return [
        (number, start, note)
        for number, start, note in outputs
        if data[start : start + output_bytes[number]] != nominal[places[number] : places[number + 1]]
    ]


def _differing(output_bytes: Sequence[int], nominal: Array, data: Array) -> Sequence[int]:
    """The cases that need a closer look."""
    # Whole words compare twice as fast.
    cut = len(data) - len(data) % 8
    wanted, given = (side[:cut].view(np.uint64) for side in (nominal, data))
    if np.array_equal(wanted, given) and nominal[cut:].tobytes() == data[cut:].tobytes():
        return ()
    differs = nominal != data
    sizes = np.array(output_bytes)
    filled = np.flatnonzero(sizes)
    suspects: list[int] = filled[np.logical_or.reduceat(differs, (sizes.cumsum() - sizes)[filled])].tolist()
    return suspects


def _wrong_values(
    batch: Batch,
    outputs: Sequence[Comparable],
    data: Array,
    nominal: Array | None,
    dtype: np.dtype[Any],
) -> Iterator[tuple[int, Outcome]]:
    numbers = [number for number, _, _ in outputs]
    sizes = np.array([batch.output_bytes[number] for number in numbers])
    if sizes.sum() != len(data):
        parts = [slice(start, start + batch.output_bytes[number]) for number, start, _ in outputs]
        data = np.concatenate([data[part] for part in parts])
        nominal = None if nominal is None else np.concatenate([nominal[part] for part in parts])
    actual = data.view(dtype)
    ends = np.cumsum(sizes) // dtype.itemsize
    starts = ends - sizes // dtype.itemsize

    counts: dict[int, int] = defaultdict(int)
    positions: dict[int, list[Array]] = defaultdict(list)
    kinds: dict[int, int] = {}
    levels = np.zeros((len(numbers), len(SEVERITIES)), np.int64)
    first_expected: dict[int, Any] = {}
    stop = 0
    for piece in batch.pieces(numbers):
        span = slice(start := stop, stop := stop + piece.size)
        wrong = piece.wrong(actual[span], None if nominal is None else nominal.view(dtype)[span])
        if not wrong.size:
            continue
        owner_of_each = np.searchsorted(ends, wrong + start, side="right")
        owners, firsts = np.unique(owner_of_each, return_index=True)
        missed, given = piece.only(wrong), actual[wrong + start]
        expected, kinds_of_each = missed.nominal, kind_bits(missed, given)
        shared = np.bitwise_and.reduceat(kinds_of_each, firsts)
        np.add.at(levels, (owner_of_each, element_levels(kinds_of_each, expected, given)), 1)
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
            f"at {spell_index(int(wrong[0]), batch.plan.output_shapes[numbers[owner]])} "
            f"expected {spell_element(first_expected[owner])}, got {spell_element(output[wrong[0] :][:1])}"
        )
        note = outputs[owner][2]
        message += f"; {note}" if note else ""
        kind, severity = kind_of(kinds[owner]), severity_of(levels[owner], len(output))
        yield (
            numbers[owner],
            Outcome("wrong-value", message, actual=output, wrong=wrong, error_kind=kind, severity=severity),
        )
