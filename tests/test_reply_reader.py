"""Whatever a program writes, the reader ends in a verdict or a clear error, and passes nothing wrong."""

import json
import shlex
import struct
import tempfile
import tracemalloc
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from opsweep import parse_case
from opsweep.backend import BadOption, Unavailable
from opsweep.driver.greeting import read_greeting
from opsweep.driver.specs import Spec
from opsweep.driver.supervised_worker import SupervisedWorker
from opsweep.driver.workers import start_worker
from opsweep.judging.batch import Batch
from opsweep.wire import protocol
from opsweep.wire.pipe import Lost

BATCH = Batch([parse_case(f"add/int32/{shapes}") for shapes in ("2x3,3", "0,1", "5,5", "scalar,4")], 0, {})
NUMBERS = range(len(BATCH.cases))
REQUEST = BATCH.request(NUMBERS, 0)
REQUEST_BYTES = len(protocol.frame(REQUEST.message(compact=False))) + sum(map(len, REQUEST.payload))
# One output is wrong in every element, so no damage to the reply can make it right.
SPOILT = 2
OUTPUTS = [sum(BATCH.inputs.of(number)) + 0x01010101 * (number == SPOILT) for number in NUMBERS]
VERDICTS = ["pass", "pass", "wrong-value", "pass"]
PAYLOAD = b"".join(output.tobytes() for output in OUTPUTS)
RESULTS = [{"dtype": "int32", "shape": list(output.shape), "bytes": output.nbytes} for output in OUTPUTS]
REPLY = {"type": "results", "batch": 0, "bytes": len(PAYLOAD), "results": RESULTS}
COMPACT_REPLY = {
    **REPLY,
    "type": protocol.COMPACT_RESULTS,
    "results": list(map(json.dumps, RESULTS[::-1])),
    "order": [3, 2, 1, 0],
}
WIRE = protocol.frame(REPLY) + PAYLOAD
HELLO = {
    "type": "hello",
    "protocol": 1,
    "description": {"version": "1"},
    "conventions": [{"name": "error-bound", "source": "a manual", "ops": ["div"], "dtypes": [], "ulps": 4}],
    "features": ["axes"],
    "options": {},
    "targets": [],
}

ANY_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "pass", "int32", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["status", "message", "bytes"]), inner)
    ),
    max_leaves=4,
)


@contextmanager
def program(wire=b"", then="exit", case_timeout=60):
    """A supervised program that greets, reads the batch, writes `wire` and then runs a shell command."""
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "hello").write_bytes(protocol.frame({"type": "hello", "protocol": 1}))
        (Path(name) / "wire").write_bytes(wire)
        script = f"cd {shlex.quote(name)}; cat hello; head -c {REQUEST_BYTES} >/dev/null; cat wire; {then}"
        spec = Spec("exec", {"command": shlex.join(["sh", "-c", script])})
        with closing(
            SupervisedWorker(partial(start_worker, spec, case_timeout=case_timeout, in_process=False))
        ) as worker:
            yield worker


def verdicts_for(*arguments, **options):
    with program(*arguments, **options) as worker:
        try:
            outcomes = worker.attempt(BATCH, NUMBERS)
        except Lost as lost:
            return [lost.verdict] * len(NUMBERS)
        return [outcomes[number].verdict for number in NUMBERS]


@st.composite
def with_one_value_replaced(draw, message):
    holder = root = [json.loads(json.dumps(message))]
    key = 0
    while (
        isinstance(inner := holder[key], dict | list)
        and inner
        and (holder is root or draw(st.integers(0, 3)))
    ):
        holder, key = (
            inner,
            draw(st.sampled_from(list(inner) if isinstance(inner, dict) else range(len(inner)))),
        )
    holder[key] = draw(ANY_JSON)
    return root[0]


@given(
    st.sampled_from([REPLY, COMPACT_REPLY]),
    st.integers(0, len(NUMBERS)),
    st.integers(0, 3),
    st.integers(1, 40),
)
def test_a_sound_reply_reads_the_same_however_it_arrives(reply, ticks, builds, piece):
    build = protocol.frame({"type": "building", "what": "x"}) + protocol.frame({"type": "built"})
    wire = protocol.TICK * ticks + build * builds + protocol.frame(reply) + PAYLOAD
    octal = "".join(f"\\{byte:03o}" for byte in wire)
    assert verdicts_for(then=f"printf '{octal}' | dd bs={piece} 2>/dev/null") == VERDICTS


@given(st.integers(0, len(WIRE) - 1))
def test_a_truncated_reply_is_a_crash(length):
    assert set(verdicts_for(WIRE[:length])) == {"crash"}


@given(st.integers(0, len(WIRE)), st.integers(0, 8), st.binary(max_size=8))
def test_damaged_bytes_never_pass_a_wrong_output(at, removed, inserted):
    assert verdicts_for(WIRE[:at] + inserted + WIRE[at + removed :])[SPOILT] != "pass"


@given(with_one_value_replaced(REPLY) | with_one_value_replaced(COMPACT_REPLY))
def test_a_strange_value_never_passes_a_wrong_output(reply):
    assert verdicts_for(protocol.frame(reply) + PAYLOAD)[SPOILT] != "pass"


@given(st.permutations(NUMBERS))
def test_results_out_of_order_fail_where_they_are_out_of_place(order):
    reply = {**REPLY, "results": [RESULTS[number] for number in order]}
    verdicts = verdicts_for(protocol.frame(reply) + b"".join(OUTPUTS[number].tobytes() for number in order))
    assert verdicts == [VERDICTS[at] if order[at] == at else "wrong-shape" for at in NUMBERS]


@given(st.binary(max_size=200), st.booleans())
def test_noise_is_a_crash(noise, is_framed):
    assert set(verdicts_for(struct.pack("<I", len(noise) + 1) * is_framed + b"{" * is_framed + noise)) == {
        "crash"
    }


@given(with_one_value_replaced(HELLO))
@example({**HELLO, "conventions": [{**HELLO["conventions"][0], "ulps": float("inf")}]})
def test_a_strange_greeting_is_refused_or_usable(hello):
    with suppress(Unavailable, BadOption):
        assert set(read_greeting(hello).in_force(parse_case("div/float32/1,1"))) <= {"error-bound"}


def test_the_greeting_that_is_damaged_above_is_sound():
    assert read_greeting(HELLO).in_force(parse_case("div/float32/1,1")) == {"error-bound": 4}


@pytest.mark.parametrize(
    ("wire", "then", "verdict"),
    [
        (b"", "yes", "crash"),
        (b"", "cat /dev/zero", "crash"),
        (b"", "yes >&2", "timeout"),
        (protocol.frame({"type": "built"}), "while :; do cat wire; done", "crash"),
        (protocol.frame({**REPLY, "bytes": 2**40}), "cat /dev/zero", "crash"),
        (struct.pack("<I", 2**32 - 1) + b"{", "yes", "crash"),
        (struct.pack("<I", 6_000_000) + b'{"a":[', "yes '[],' | tr -d '\\n'", "crash"),
        (struct.pack("<I", 1000) + b"{", "while :; do echo; sleep 0.1; done", "timeout"),
        (WIRE[:-1], "exec sleep 100", "timeout"),
        (WIRE[:-1], "sleep 100 & exit", "crash"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_program_that_never_stops_is_stopped_in_bounded_memory(wire, then, verdict):
    tracemalloc.start()
    try:
        verdicts = verdicts_for(wire, then, case_timeout=1 if verdict == "timeout" else 60)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert set(verdicts) == {verdict}
    assert peak < 20_000_000
