"""What both ends of a worker's pipe share. docs/protocol.md describes the messages."""

import gc
import json
import struct
from dataclasses import fields
from typing import Any

from opsweep_cases.case import NO_PARAMS, PLAIN, Case, Params, Variant

VERSION = 1

LENGTH = struct.Struct("<I")
# A message of no length: the worker is starting its next case.
TICK = LENGTH.pack(0)

Message = dict[str, Any]

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def collect_garbage_seldom() -> None:
    """Both ends make millions of small lists and no cycles, which Python would keep searching."""
    gc.set_threshold(200_000, 10, 10)


def frame(message: Message) -> bytes:
    text = _encode(message).encode()
    return LENGTH.pack(len(text)) + text


def describe_case(case: Case, max_bytes: int) -> Message:
    described = {"id": case.id, "shapes": case.shapes, "max_bytes": max_bytes}
    if case.params:
        described["params"] = case.params
    if case.variant is not PLAIN:
        described["variant"] = {field.name: getattr(case.variant, field.name) for field in fields(Variant)}
    return described


def _frozen(value: Any) -> Any:
    if type(value) is list:
        return tuple(map(_frozen, value) if value and type(value[0]) is not int else value)
    return Params(zip(value, map(_frozen, value.values()), strict=True)) if type(value) is dict else value


def cases_in(batch: Message) -> list[Case]:
    op, dtypes, data = batch["op"], tuple(batch["dtypes"]), batch["data"]
    return [
        Case(
            case["id"],
            op,
            tuple(map(tuple, case["shapes"])),
            dtypes,
            _frozen(case["params"]) if "params" in case else NO_PARAMS,
            data,
            Variant(**_frozen(case["variant"])) if "variant" in case else PLAIN,
        )
        for case in batch["cases"]
    ]
