"""opsweep.hpp, its example, and the exchange that docs/protocol.md spells out."""

import json
import re
import subprocess
import sys

import pytest

from opsweep_cases.operators import OPS
from support import ROOT, build_cpp

NEIGHBOURS = ["bitwise_xor/uint8/2,2", "bitwise_xor/uint8/4,4"]
VICTIM = "bitwise_xor/uint8/3,3"
CASES = [f"--case={case}" for case in (NEIGHBOURS[0], VICTIM, NEIGHBOURS[1])]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return build_cpp(ROOT / "examples/exec_backend.cpp", tmp_path_factory.mktemp("cpp") / "example")


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    program = build_cpp(ROOT / "tests/backends/helper_user.cpp", tmp_path_factory.mktemp("cpp") / "user")
    return lambda mode: f"--backend=exec,command={program} {mode}"


def test_the_example_passes_what_it_supports(sweep, example):
    selection = ["--depth=quick", "--op=add", "--op=sub", "--op=mul", "--dtype=float32", "--dtype=int8"]
    run = sweep(*selection, f"--backend=exec,command={example}")
    assert run.status == 0, run.output
    assert run.counts()["pass"] > 50
    assert run.counts()["unsupported"] > 50


def documented_bytes(speaker):
    page = (ROOT / "docs/protocol.md").read_text()
    lines = re.findall(rf"^{speaker} +([0-9a-f ]+)(\{{.*)?$", page, re.MULTILINE)
    return [bytes.fromhex(digits) + text.encode() for digits, text in lines]


def test_the_example_gives_the_documented_bytes(example):
    done = subprocess.run([example], input=b"".join(documented_bytes("opsweep")), capture_output=True)
    hello, *reply = documented_bytes("program")
    end_of_hello = 4 + int.from_bytes(done.stdout[:4], "little")
    assert int.from_bytes(hello[:4], "little") == len(hello) - 4
    assert json.loads(hello[4:]).items() <= json.loads(done.stdout[4:end_of_hello]).items()
    assert (done.returncode, done.stdout[end_of_hello:]) == (0, b"".join(reply))


def framed(text):
    return len(text).to_bytes(4, "little") + text


@pytest.mark.parametrize(
    ("sent", "complaint"),
    [
        (b"help\n", "start this program through opsweep"),
        (framed(b'{"bytes":9}')[:-2], "closed in the middle"),
        (framed(b'{"bytes":9}') + b"short", "closed in the middle"),
        (framed(b'{"bytes":9 "op"'), "a comma is missing"),
        (framed(b'{"op":"\\u00'), "a bad escape"),
        (framed(b"[" * 100_000), "nested too deeply"),
        (framed(b'{"bytes":0,"dtypes":["int8"],"cases":[{"shapes":[[2]]}]}'), "fewer bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_a_clear_error(example, sent, complaint):
    done = subprocess.run([example], input=sent, capture_output=True)
    assert done.returncode == 1
    assert complaint in done.stderr.decode()


@pytest.mark.parametrize(
    ("mode", "verdict", "message"),
    [
        ("past-output", "memory", "wrote past the end of the output"),
        ("before-input", "memory", "wrote before the start of input 1"),
        ("changes-input", "memory", "changed input 0"),
        ("throws", "error", 'bad "bytes" \ufffd\ufffd\ufffd\ufffd\x01 é'),
        ("throws-int", "error", "no std::exception"),
        ("no-reason", "error", "without a reason"),
        ("falls-back", "fallback", "the CPU ran it"),
        ("too-large", "wrong-shape", "got (1000,)"),
        ("aborts", "crash", "SIGABRT"),
    ],
)
def test_a_fault_is_blamed_on_its_case_alone(sweep, backend, mode, verdict, message):
    run = sweep(*CASES, backend(mode))
    assert run.verdicts == {VICTIM: verdict}
    assert message in run.failures[0]["message"]
    assert run.counts()["pass"] == len(NEIGHBOURS)


@pytest.mark.parametrize(
    ("mode", "message"), [("changes-input", "changed input 0"), ("too-large", "wrong shape [1000], not (3,)")]
)
def test_a_reproducer_fails_and_says_why(sweep, backend, mode, message):
    run = sweep(*CASES, backend(mode))
    script = run.folder / run.results["findings"][0]["reproducer"]
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode != 0
    assert message in done.stdout + done.stderr


def test_printing_is_harmless_and_the_greeting_arrives(sweep, backend):
    aliased = [f"--case=bitwise_xor/uint8/5,5/alias={number}" for number in (0, 1)]
    run = sweep(*CASES, *aliased, backend("prints"))
    assert run.counts() == {"pass": 5}
    [facts] = run.results["backends"].values()
    assert facts["description"] == {"device": 'a "quoted" café', "version": "2.5"}
    [convention] = facts["conventions"]
    assert (convention["source"], convention["ops"], convention["ulps"]) == ("our manual", ["div"], 5)


def test_a_build_has_its_own_time_limit(sweep, backend):
    assert sweep(*CASES, "--case-timeout=2", backend("builds")).counts() == {"pass": 3}


def test_params_arrive_exactly(sweep, backend):
    read = {
        "strided_slice/int8/4/max64:min64:-1": f"{2**63 - 1} {-(2**63)}",
        "pixelwise_mul/uint8/2,2/scale=1:32768/overflow=wrap/rounding=to_zero": "32768.000000to_zero",
        "cast/uint32/3/to=uint64": "uint32 to uint64",
        "reduce_sum/uint64/3": "uint64 to uint64",
    }
    run = sweep(*(f"--case={case}" for case in read), backend("plain"))
    assert {failure["case"]: failure["message"] for failure in run.failures} == read


@pytest.mark.parametrize(
    ("mode", "status", "message"), [("no-device", 1, "the board is off"), ("bad-option", 4, "no such mode")]
)
def test_a_program_that_cannot_start_says_why(sweep, backend, mode, status, message):
    run = sweep(*CASES, backend(mode))
    assert run.status == status
    assert message in run.output


def test_it_declares_its_operators(sweep, backend):
    def declared(mode):
        [own] = sweep(backend(mode), f"--case={VICTIM}").results["backends"].values()
        assert own["counts"] == {"pass": 1}
        return own["supported_operators"]

    assert declared("declares") == {"bitwise_xor": ["uint8"], "bitwise_or": []}
    assert declared("declares-all") == {op: [] for op in OPS}
    assert declared("plain") is None
