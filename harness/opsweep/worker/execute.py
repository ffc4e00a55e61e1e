"""Runs one batch on a Python backend and words the reply."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from opsweep import protocol
from opsweep.backend import Answer, Backend, Fallback, MemoryFault, Result, Unsupported
from opsweep.worker.errors import describe_error, shortened
from opsweep.worker.inputs import GuardedInputs, ReadInto
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array, numpy_dtype

Buffer = bytes | memoryview

_STATUSES = {Unsupported: "unsupported", Fallback: "fallback", MemoryFault: "memory"}
_SKIPPED_AT_ONCE = 1 << 20


def execute(
    backend: Backend, batch: protocol.Message, read_into: ReadInto, tick: Callable[[], object]
) -> tuple[protocol.Message, list[Buffer]]:
    cases = protocol.cases_in(batch)
    try:
        for name in cases[0].dtypes:
            numpy_dtype(name)
    except ImportError:
        for start in range(0, batch["bytes"], _SKIPPED_AT_ONCE):
            read_into(memoryview(bytearray(min(_SKIPPED_AT_ONCE, batch["bytes"] - start))))
        refusal = Unsupported("bfloat16 needs ml_dtypes in the worker's environment")
        return _reply(batch, [(_failure(refusal), b"")] * len(cases))

    inputs = GuardedInputs(cases, read_into)
    if batch["type"] == "script":
        return _script(backend, batch, cases[0], inputs.by_case[0]), []
    limits = [case["max_bytes"] for case in batch["cases"]]
    try:
        # Each output is copied as it comes: a backend may reuse one buffer.
        results = _results(backend, cases, inputs.by_case, tick)
        answers = [
            _answer(result, limit, len(cases) == 1) for result, limit in zip(results, limits, strict=True)
        ]
    except Exception as error:
        # The driver finds the case to blame by running the cases alone.
        return {"type": "failed", "batch": batch["batch"], **_failure(error)}, []
    for number, message in inputs.damage().items():
        answers[number] = _failure(MemoryFault(message)), b""
    return _reply(batch, answers)


def _script(
    backend: Backend, request: protocol.Message, case: Case, inputs: Sequence[Array]
) -> protocol.Message:
    try:
        return {"type": "script", "batch": request["batch"], "source": backend.script(case, inputs)}
    except Exception as error:
        return {"type": "failed", "batch": request["batch"], **_failure(error)}


def _reply(
    batch: protocol.Message, answers: Sequence[tuple[protocol.Message, Buffer]]
) -> tuple[protocol.Message, list[Buffer]]:
    payload = [data for _, data in answers]
    results = [result for result, _ in answers]
    return {
        "type": "results",
        "batch": batch["batch"],
        "results": results,
        "bytes": sum(map(len, payload)),
    }, payload


def _results(
    backend: Backend, cases: Sequence[Case], inputs: Sequence[Sequence[Array]], tick: Callable[[], object]
) -> Iterator[Result]:
    tick()
    count = 0
    for count, result in enumerate(backend.run_batch(cases, inputs), 1):
        if count > len(cases):
            break
        yield result
        if count < len(cases):
            tick()
    if count != len(cases):
        raise ValueError(f"run_batch must give one result for each of its {len(cases)} cases")


def _failure(error: Exception) -> protocol.Message:
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            if not str(error).strip():
                return {"status": "error", "message": f"{kind.__name__} was raised without a reason"}
            return {"status": status, "message": shortened(str(error))}
    return {"status": "error", "message": describe_error(error)}


@cache
def _name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name if dtype.isnative else dtype.str


def _answer(result: object, max_bytes: int, is_alone: bool) -> tuple[protocol.Message, Buffer]:
    described: protocol.Message = {}
    if isinstance(result, Answer):
        result, ran_on, note = result
        described = {key: shortened(str(text)) for key, text in (("ran_on", ran_on), ("note", note)) if text}
    if type(result) is not np.ndarray:
        if isinstance(result, Exception):
            return _failure(result), b""
        if not isinstance(result, np.ndarray | np.generic):
            found = "None" if result is None else f"a {type(result).__name__}"
            return {"status": "error", "message": f"the backend returned {found}, not a NumPy array"}, b""
        result = np.asarray(result)
    data: Buffer = b""
    if result.nbytes <= max_bytes and not result.dtype.hasobject:
        # A large case comes alone, and can ill afford a copy.
        data = np.ascontiguousarray(result).reshape(-1).view(np.uint8).data if is_alone else result.tobytes()
    described.update(dtype=_name_of(result.dtype), shape=result.shape, bytes=len(data))
    return described, data
