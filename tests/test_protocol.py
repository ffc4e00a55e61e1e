"""A worker that is not ours: written from docs/protocol.md alone, and then made to lie."""

import subprocess
import sys

import pytest

from opsweep.backends.programs import PROGRAMS
from opsweep.driver.specs import split_specs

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
def test_a_bad_reply_never_passes(foreign, lie, verdict):
    run = foreign(lie)
    assert run.status == 1
    assert run.counts() == {verdict: 1}
    assert not run.results["notices"]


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
