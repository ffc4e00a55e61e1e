"""Runs one batch on a Python backend."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count, islice

import numpy as np

from opsweep.backend import Backend, MemoryFault, Unsupported, UnsupportedTypes
from opsweep.memory.guarded_inputs import GuardedInputs, ReadInto
from opsweep.wire import protocol
from opsweep.worker.replies import (
    Buffer,
    Description,
    describe_failure,
    describe_result,
    failed_reply,
    results_reply,
)
from opsweep_cases.case import Case
from opsweep_cases.dtypes import numpy_dtype
from opsweep_cases.operators import OPERATORS, output_dtype
from opsweep_cases.parse import parse_trusted

_SKIPPED_AT_ONCE = 1 << 20


def execute(
    backend: Backend, batch: protocol.Message, read_into: ReadInto, tick: Callable[[int], object]
) -> tuple[protocol.Message, Sequence[Buffer]]:
    """`tick` is told how many cases have been started."""
    if batch["type"] == "offer":
        return _answer_offer(backend, batch)
    cases = protocol.Request.from_compact(batch).cases
    try:
        for name in (*cases[0].dtypes, output_dtype(cases[0])):
            numpy_dtype(name)
    except ImportError:
        for start in range(0, batch["bytes"], _SKIPPED_AT_ONCE):
            read_into(memoryview(bytearray(min(_SKIPPED_AT_ONCE, batch["bytes"] - start))))
        refusal = Unsupported("bfloat16 needs ml_dtypes in the worker's environment")
        return results_reply(batch, [describe_failure(refusal)] * len(cases))

    inputs = GuardedInputs(cases, read_into)
    try:
        if batch["type"] == "script":
            source = backend.script(cases[0], inputs.by_case[0])
            return {"type": "script", "batch": batch["batch"], "source": source}, []
        descriptions, payload = _answers(backend, cases, inputs, batch["max_bytes"], tick)
    except Exception as error:
        # The driver finds the case to blame by running the cases alone.
        return failed_reply(batch, error), []
    for number, message in inputs.damage().items():
        descriptions[number], payload[number] = describe_failure(MemoryFault(message)), b""
    return results_reply(batch, descriptions, payload)


def _answer_offer(backend: Backend, offer: protocol.Message) -> tuple[protocol.Message, Sequence[Buffer]]:
    """A result for each case if the backend refuses them all."""
    refusals = []
    # The first alone, since that settles most offers.
    parts = offer["configurations"].split(maxsplit=1)
    cases = chain.from_iterable(map(partial(parse_trusted, offer["op"], tuple(offer["dtypes"])), parts))
    # If a check raises, it does so again when its case runs.
    with suppress(Exception):
        for case in cases:
            if not isinstance(refusal := backend._refusal(case), Unsupported):
                break
            if isinstance(refusal, UnsupportedTypes) and not OPERATORS[case.op].is_composite:
                reply, _ = results_reply(
                    offer, [describe_failure(refusal)] * (offer["configurations"].count(" ") + 1)
                )
                return {**reply, "lacks_types": True}, []
            refusals.append(describe_failure(refusal))
        else:
            return results_reply(offer, refusals)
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
            description, data = describe_result(result, limit, is_alone)
            descriptions.append(description)
            payload.append(data)
        if following <= last_tick:
            tick(following)
    if len(payload) != len(cases) or list(islice(results, 1)):
        raise ValueError(f"run_batch must give one result for each of its {len(cases)} cases")
    return descriptions, payload
