"""What both ends of a worker's pipe share. docs/protocol.md describes the messages."""

import json
import struct
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from opsweep_cases.case import PLAIN, Case
from opsweep_cases.case_list import CaseList
from opsweep_cases.case_set import FIRST_EDITION
from opsweep_cases.editions import edition_of
from opsweep_cases.operators import output_dtype
from opsweep_cases.parse import parse_trusted

VERSION = 1

LENGTH = struct.Struct("<I")
# A message of no length: the worker is starting its next case.
TICK = LENGTH.pack(0)

# Our own worker's reply: each distinct result once, as JSON text that both ends can cache, and in "order"
# the number of each case's.
COMPACT_RESULTS = "compact-results"
# In a greeting: the worker has the shared file. In a batch or reply: the tensors are there, not on the pipe.
SHARED = "opsweep_shared"
# A status from our own worker: the exception came from our adapter, so the engine is not to blame.
OUR_MISTAKE = "opsweep_mistake"
# The type of a batch whose cases come as ONNX models.
MODELS = "models"

# Of a variant. One of the first cases is described in just the words that it always was.
_LATER_KEYS = ("fed_params", "opset")

Message = dict[str, Any]

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def frame(message: Message) -> bytes:
    text = encode(message).encode()
    return LENGTH.pack(len(text)) + text


class Request(NamedTuple):
    """Cases of one operator, dtypes and kind of data, on their way to a worker."""

    type: str
    serial: int
    cases: Sequence[Case]
    max_bytes: Sequence[int]  # of each output
    payload: Sequence[memoryview]
    extra_seconds: float = 0  # beyond the limit for one case; the worker is not told
    models: Sequence[Message] = ()  # what is said of each case, if the type is MODELS

    @classmethod
    def from_compact(cls, message: Message, payload: Sequence[memoryview] = ()) -> "Request":
        cases = parse_trusted(message["op"], tuple(message["dtypes"]), message["configurations"])
        return cls(message["type"], message["batch"], cases, message["max_bytes"], payload)

    def message(self, *, compact: bool) -> Message:
        """Our own worker takes the compact wording: it can read a case from its id."""
        first = self.cases[0]
        head = {"type": self.type, "batch": self.serial}
        size = sum(map(len, self.payload))
        if self.type == MODELS:
            return {**head, "cases": self.models, "bytes": size}
        cases = (
            {"configurations": " ".join(CaseList.of(self.cases).texts), "max_bytes": self.max_bytes}
            if compact
            else {"cases": list(map(_describe_case, self.cases, self.max_bytes))}
        )
        shared = {"op": first.op, "dtypes": first.dtypes, "data": first.data}
        return {**head, **shared, **cases, "bytes": size}


def _describe_case(case: Case, max_bytes: int) -> Message:
    described = {"id": case.id, "shapes": case.shapes, "max_bytes": max_bytes}
    if case.params:
        described["params"] = case.params
    if case.variant is not PLAIN:
        variant = asdict(case.variant)
        described["variant"] = {
            key: variant[key] for key in variant if variant[key] or key not in _LATER_KEYS
        }
    if edition_of(case) > FIRST_EDITION:
        described["output_dtype"] = output_dtype(case)
    return described
