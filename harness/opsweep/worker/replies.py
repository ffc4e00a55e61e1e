"""Words what a backend gave as a reply."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import count
from typing import Any

import numpy as np

from opsweep.backend import Answer, Fallback, MemoryFault, Unsupported
from opsweep.text import clipped
from opsweep.wire import protocol
from opsweep.worker.errors import adapters_mistake, describe_error

Buffer = bytes | memoryview
# A failure's status and message, or an output's dtype, shape and size, and perhaps its target and note.
Description = tuple[Any, ...]

_STATUSES = {Unsupported: "unsupported", Fallback: "fallback", MemoryFault: "memory"}


def describe_result(result: object, max_bytes: int, is_alone: bool) -> tuple[Description, Buffer]:
    ran_on = note = ""
    if isinstance(result, Answer):
        ran_on, note = str(result.ran_on or ""), str(result.note or "")
        result = result.output
    if type(result) is not np.ndarray:
        if isinstance(result, Exception):
            return describe_failure(result), b""
        if not isinstance(result, np.ndarray | np.generic):
            found = "None" if result is None else f"a {type(result).__name__}"
            return ("error", f"the backend returned {found}, not a NumPy array"), b""
        # Only a backend that has imported it can return one, and the import is slow.
        if "numpy.ma" in sys.modules and np.ma.is_masked(result):
            return ("error", "the backend returned an array with masked elements"), b""
        result = np.asarray(result)
    dtype, size = result.dtype, result.nbytes
    if size > max_bytes or dtype.hasobject:
        return (dtype, result.shape, 0, ran_on, note), b""
    # A large case comes alone, and can ill afford a copy.
    data = np.ascontiguousarray(result).reshape(-1).view(np.uint8).data if is_alone else result.tobytes()
    return (dtype, result.shape, size, ran_on, note), data


def describe_failure(error: Exception) -> Description:
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            if not str(error).strip():
                return "error", f"{kind.__name__} was raised without a reason"
            return status, str(error)
    if mistake := adapters_mistake(error):
        return protocol.OUR_MISTAKE, mistake
    return "error", describe_error(error)


def results_reply(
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


def failed_reply(batch: protocol.Message, error: Exception) -> protocol.Message:
    return {"type": "failed", "batch": batch["batch"], **_worded(describe_failure(error))}


@lru_cache(maxsize=4096)
def _as_json(description: Description) -> str:
    return protocol.encode(_worded(description))


def _worded(description: Description) -> protocol.Message:
    if len(description) == 2:
        return {"status": description[0], "message": clipped(description[1])}
    dtype, shape, size, *texts = description
    worded = {"dtype": _name_of(dtype), "shape": shape, "bytes": size}
    return worded | {key: clipped(text) for key, text in zip(("ran_on", "note"), texts, strict=False) if text}


@cache
def _name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name if dtype.isnative else dtype.str
