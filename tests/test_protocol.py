"""A worker that is not ours: written from docs/protocol.md alone, and then made to lie."""

import os
import subprocess
import sys

import pytest

from opsweep.backends.programs import PROGRAMS
from opsweep.driver.specs import Spec, split_specs
from opsweep.driver.workers import start_worker
from opsweep.wire import shared_file

WORKER = """#!{python}
import json, struct, sys

def send(message, payload=b""):
    text = json.dumps(message).encode()
    sys.stdout.buffer.write(struct.pack("<I", len(text)) + text + payload)
    sys.stdout.buffer.flush()

send({{"type": "hello", "protocol": {version}}})
while prefix := sys.stdin.buffer.read(4):
    batch = json.loads(sys.stdin.buffer.read(*struct.unpack("<I", prefix)))
    data = sys.stdin.buffer.read(batch["bytes"])
    payload = bytes(a ^ b for a, b in zip(data[:4], data[4:]))
    result = {{"dtype": "uint8", "shape": batch["cases"][0]["shapes"][0], "bytes": 4}}
    reply = {{"type": "results", "batch": batch["batch"], "results": [result], "bytes": 4}}
    {lie}
    send(reply, payload)
"""

CUTTING_BACKEND = """
import os, sys
from opsweep import Backend

class Cutter(Backend):
    def run(self, case, inputs):
        if case.id == "add/int8/8,8":
            os.ftruncate(int(sys.argv[-1].partition(":")[0]), 0)
        return inputs[0] + inputs[1]
"""
SLOW_BACKEND = """
import time
from opsweep import Backend

class Slow(Backend):
    def run(self, case, inputs):
        with open("calls", "a") as calls:
            calls.write(".")
        time.sleep(0.4)
        return inputs[0] + inputs[1]
"""


@pytest.fixture
def foreign(sweep, tmp_path):
    def run(lie="", version=1):
        program = tmp_path / "worker"
        program.write_text(WORKER.format(python=sys.executable, lie=lie, version=version))
        program.chmod(0o755)
        return sweep(f"--backend=exec,command={program}", "--case=bitwise_xor/uint8/4,4", "--case-timeout=3")

    return run


def test_a_worker_needs_nothing_of_opsweep(foreign):
    assert foreign().counts() == {"pass": 1}


def test_another_protocol_version_is_refused(foreign):
    run = foreign(version=2)
    assert run.status == 1
    assert "hello of protocol 1" in run.output


@pytest.mark.parametrize(
    ("lie", "verdict"),
    [
        ("reply['batch'] += 1", "crash"),
        ("reply['bytes'] = 2**40", "crash"),
        ("reply['results'] = []", "crash"),
        ("reply['results'] = [None]", "crash"),
        ("result.update(status='pass', message='trust me')", "crash"),
        ("result['bytes'] = reply['bytes'] = 0; payload = b''", "crash"),
        ("sys.stdout.buffer.write(bytes(400))", "crash"),
        ("payload = payload[:2]", "timeout"),
        ("payload = payload[::-1]", "wrong-value"),
    ],
)
@pytest.mark.usefixtures("brief_findings")
def test_a_bad_reply_never_passes(foreign, lie, verdict):
    run = foreign(lie)
    assert run.status == 1
    assert run.counts() == {verdict: 1}
    assert not run.results["notices"]


@pytest.mark.usefixtures("brief_findings")
def test_a_reproducer_needs_only_the_program(foreign, tmp_path):
    run = foreign("payload = payload[::-1]")
    script = run.folder / run.results["findings"][0]["reproducer"]
    assert "import opsweep" not in script.read_text()
    failed = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert "wrong values" in failed.stderr
    (tmp_path / "worker").write_text(WORKER.format(python=sys.executable, lie="", version=1))
    assert subprocess.run([sys.executable, script], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("exec,command=ssh board ./w --pair=1,2", ["ssh", "board", "./w", "--pair=1,2"]),
        ('numpy,exec,command="qemu-aarch64 ./w"', ["qemu-aarch64", "./w"]),
        ("exec,command=./w 'a b' $(c);d", ["./w", "a b", "$(c);d"]),
    ],
)
def test_a_command_is_split_into_words_and_meets_no_shell(value, words):
    assert PROGRAMS["exec"](split_specs(value)[-1].options) == words


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--backend=exec"], "name the program"),
        (["--backend=exec,comand=x"], "command"),
        (["--backend=exec,command=./w 'a"], "No closing quotation"),
        (["--backend=exec,command=./missing"], "cannot run './missing'"),
        (["--backend=exec,command=cat", "--in-process"], "cannot go with --in-process"),
    ],
)
def test_a_bad_command_is_bad_usage(sweep, options, message):
    run = sweep(*options)
    assert run.status == 4
    assert message in run.output


def test_a_closed_worker_leaves_no_descriptor_open():
    before = set(os.listdir("/proc/self/fd"))
    worker = start_worker(Spec("numpy"), case_timeout=60, in_process=False)
    worker.close()
    assert set(os.listdir("/proc/self/fd")) <= before


def test_ticks_go_through_the_pipe_if_a_wrapper_closes_the_shared_file(sweep, tmp_path):
    wrapper = tmp_path / "python"
    launch = "import subprocess, sys; sys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))"
    wrapper.write_text(f"#!{sys.executable}\n{launch}\n")
    wrapper.chmod(0o755)
    (tmp_path / "slow.py").write_text(SLOW_BACKEND)
    options = ("--op=add", "--dtype=int8", "--family=empty", "--case-timeout=2")
    for python in (wrapper, sys.executable):
        (tmp_path / "calls").write_text("")
        run = sweep(f"--backend=slow.py:Slow,python={python}", *options)
        # Without ticks the batch would run out of time, and its cases would run again alone.
        assert run.counts() == {"pass": len((tmp_path / "calls").read_text())} == {"pass": 6}


def test_tensors_that_the_shared_file_cannot_hold_go_through_the_pipe(sweep):
    side = int(shared_file.MAX_BYTES**0.5) + 1
    cases = (f"less/int64/{side * side // 8 + 1},1", f"add/int8/{side}x1,{side}", "add/int8/3,3")
    run = sweep("--backend=numpy", *(f"--case={case}" for case in cases))
    assert run.counts() == {"pass": 3}


def test_a_worker_that_cuts_the_shared_file_short_is_a_crash_and_the_run_goes_on(sweep, tmp_path):
    (tmp_path / "cutter.py").write_text(CUTTING_BACKEND)
    run = sweep("--backend=cutter.py:Cutter", "--op=add", "--dtype=int8", "--family=vector_tails")
    # The cut takes the count of ticks with it. If an earlier count was read, the cutting case runs again.
    assert set(run.verdicts.values()) == {"crash"}
    assert run.counts()["pass"] > 100
