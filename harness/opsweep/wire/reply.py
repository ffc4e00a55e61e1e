"""Checks the form of a worker's reply, before anything in it is believed."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from opsweep.text import clipped
from opsweep.verdicts import ADAPTER_FAILED, Outcome, Output
from opsweep.wire import protocol

_STATUSES = ("unsupported", "error", "memory", "fallback")
_LONGEST_CACHED = 500


class MalformedReply(Exception):
    """A reply that gives no sound result for every case."""


def read_results(reply: protocol.Message, cases: int) -> Sequence[Output | Outcome]:
    """For each case, what it gave or why it gave nothing."""
    try:
        if reply["type"] == protocol.COMPACT_RESULTS:
            distinct = dict(enumerate(map(_read_text, reply["results"])))
            results = list(map(distinct.__getitem__, reply["order"]))
        elif reply["type"] == "results":
            results = list(map(_result, reply["results"]))
        else:
            raise MalformedReply(f"it sent {reply['type']!r:.40} in place of results")
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise MalformedReply(f"its results are malformed ({error!r:.200})") from None
    if len(results) != cases:
        raise MalformedReply(f"it sent {len(results)} results for {cases} cases")
    return results


def _read_text(text: str) -> Output | Outcome:
    return _read_short_text(text) if len(text) <= _LONGEST_CACHED else _result(json.loads(text))


@lru_cache(maxsize=4096)
def _read_short_text(text: str) -> Output | Outcome:
    return _result(json.loads(text))


def _result(result: protocol.Message) -> Output | Outcome:
    if "status" in result:
        return stated_outcome(result)
    dtype, shape, size = result["dtype"], result["shape"], result["bytes"]
    if type(size) is not int or size < 0:
        raise MalformedReply(f"{size!r:.30} is not a number of bytes")
    if type(dtype) is not str or type(shape) is not list or not set(map(type, shape)) <= {int}:
        raise MalformedReply(f"{dtype!r:.40} and {shape!r:.100} are not a dtype and a shape")
    return Output(dtype, tuple(shape), size, _text(result.get("ran_on")), _text(result.get("note")))


def _text(value: Any) -> str:
    return clipped(str(value)) if value else ""


def stated_outcome(result: protocol.Message) -> Outcome:
    """A worker may own up to a failure, but may never award itself a pass."""
    status, message = result.get("status"), result.get("message")
    if status == protocol.OUR_MISTAKE:
        return Outcome("skipped", clipped(f"{ADAPTER_FAILED}: {message}"))
    if status not in _STATUSES or not isinstance(message, str) or not message:
        raise MalformedReply(f"the status {status!r:.40} is unknown, or has no message")
    return Outcome(status, clipped(message))
