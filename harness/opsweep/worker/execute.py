"""Runs one batch on a Python backend and words the reply."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import chain, count, islice
from typing import Any

import numpy as np

from opsweep import protocol
from opsweep.backend import Answer, Backend, Fallback, MemoryFault, Unsupported, UnsupportedTypes
from opsweep.guarded_inputs import GuardedInputs, ReadInto
from opsweep.worker.errors import describe_error, shortened
from opsweep_cases.case import Case
from opsweep_cases.dtypes import numpy_dtype
from opsweep_cases.parse import parse_trusted

Buffer = bytes | memoryview
# A failure's status and message, or an output's dtype, shape and size, and perhaps its target and note.
Description = tuple[Any, ...]

_STATUSES = {Unsupported: "unsupported", Fallback: "fallback", MemoryFault: "memory"}
_SKIPPED_AT_ONCE = 1 << 20


def execute(
    backend: Backend, batch: protocol.Message, read_into: ReadInto, tick: Callable[[int], object]
) -> tuple[protocol.Message, Sequence[Buffer]]:
    """`tick` is told how many cases have been started."""
    if batch["type"] == "offer":
        return _answer_offer(backend, batch)
    cases = protocol.Request.from_compact(batch).cases
    try:
        for name in cases[0].dtypes:
            numpy_dtype(name)
    except ImportError:
        for start in range(0, batch["bytes"], _SKIPPED_AT_ONCE):
            read_into(memoryview(bytearray(min(_SKIPPED_AT_ONCE, batch["bytes"] - start))))
        refusal = Unsupported("bfloat16 needs ml_dtypes in the worker's environment")
        return _reply(batch, [_failure(refusal)] * len(cases))

    inputs = GuardedInputs(cases, read_into)
    try:
        if batch["type"] == "script":
            source = backend.script(cases[0], inputs.by_case[0])
            return {"type": "script", "batch": batch["batch"], "source": source}, []
        descriptions, payload = _answers(backend, cases, inputs, batch["max_bytes"], tick)
    except Exception as error:
        # The driver finds the case to blame by running the cases alone.
        return {"type": "failed", "batch": batch["batch"], **_worded(_failure(error))}, []
    for number, message in inputs.damage().items():
        descriptions[number], payload[number] = _failure(MemoryFault(message)), b""
    return _reply(batch, descriptions, payload)


def _answer_offer(backend: Backend, offer: protocol.Message) -> tuple[protocol.Message, Sequence[Buffer]]:
    """A result for each case if the backend refuses them all."""
    refusals = []
    # The first alone, since that settles most offers.
    parts = offer["forms"].split(maxsplit=1)
    cases = chain.from_iterable(map(partial(parse_trusted, offer["op"], tuple(offer["dtypes"])), parts))
    # If a check raises, it does so again when its case runs.
    with suppress(Exception):
        for case in cases:
            if not isinstance(refusal := backend._refusal(case), Unsupported):
                break
            # A chain's operators are among its params.
            if isinstance(refusal, UnsupportedTypes) and case.op != "chain":
                reply, _ = _reply(offer, [_failure(refusal)] * (offer["forms"].count(" ") + 1))
                return {**reply, "lacks_types": True}, []
            refusals.append(_failure(refusal))
        else:
            return _reply(offer, refusals)
    return {"type": "accepted", "batch": offer["batch"]}, []


def _answers(
    backend: Backend,
    cases: Sequence[Case],
    inputs: GuardedInputs,
    limits: Sequence[int],
    tick: Callable[[int], object],
) -> tuple[list[Description], list[Buffer]]:
    tick(1)
    given = backend._run_guarded(cases, inputs)
    results, is_alone = iter(given), len(cases) == 1
    # A list is complete already, so there is no progress left to tell.
    last_tick = 0 if isinstance(given, list) else len(cases)
    descriptions: list[Description] = []
    payload: list[Buffer] = []
    for following, limit, result in zip(count(2), limits, results, strict=False):
        # Each output is copied as it comes: a backend may reuse one buffer.
        if type(result) is np.ndarray and result.nbytes == limit and not is_alone:
            descriptions.append((result.dtype, result.shape, limit))
            payload.append(result.tobytes())
        else:
            description, data = _answer(result, limit, is_alone)
            descriptions.append(description)
            payload.append(data)
        if following <= last_tick:
            tick(following)
    if len(payload) != len(cases) or list(islice(results, 1)):
        raise ValueError(f"run_batch must give one result for each of its {len(cases)} cases")
    return descriptions, payload


def _answer(result: object, max_bytes: int, is_alone: bool) -> tuple[Description, Buffer]:
    ran_on = note = ""
    if isinstance(result, Answer):
        ran_on, note = str(result.ran_on or ""), str(result.note or "")
        result = result.output
    if type(result) is not np.ndarray:
        if isinstance(result, Exception):
            return _failure(result), b""
        if not isinstance(result, np.ndarray | np.generic):
            found = "None" if result is None else f"a {type(result).__name__}"
            return ("error", f"the backend returned {found}, not a NumPy array"), b""
        result = np.asarray(result)
    dtype, size = result.dtype, result.nbytes
    if size > max_bytes or dtype.hasobject:
        return (dtype, result.shape, 0, ran_on, note), b""
    # A large case comes alone, and can ill afford a copy.
    data = np.ascontiguousarray(result).reshape(-1).view(np.uint8).data if is_alone else result.tobytes()
    return (dtype, result.shape, size, ran_on, note), data


def _failure(error: Exception) -> Description:
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            if not str(error).strip():
                return "error", f"{kind.__name__} was raised without a reason"
            return status, str(error)
    return "error", describe_error(error)


def _reply(
    batch: protocol.Message, descriptions: Sequence[Description], payload: Sequence[Buffer] = ()
) -> tuple[protocol.Message, Sequence[Buffer]]:
    numbers: dict[Description, int] = defaultdict(count().__next__)
    order = list(map(numbers.__getitem__, descriptions))
    return {
        "type": protocol.COMPACT_RESULTS,
        "batch": batch["batch"],
        "results": list(map(_as_json, numbers)),
        "order": order,
        "bytes": sum(map(len, payload)),
    }, payload


@lru_cache(maxsize=4096)
def _as_json(description: Description) -> str:
    return protocol.encode(_worded(description))


def _worded(description: Description) -> protocol.Message:
    if len(description) == 2:
        return {"status": description[0], "message": shortened(description[1])}
    dtype, shape, size, *texts = description
    worded = {"dtype": _name_of(dtype), "shape": shape, "bytes": size}
    return worded | {
        key: shortened(text) for key, text in zip(("ran_on", "note"), texts, strict=False) if text
    }


@cache
def _name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name if dtype.isnative else dtype.str
