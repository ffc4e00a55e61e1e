"""What a run prints while it goes, and at its end."""

import os
import pty
import re
import subprocess
import sys

import pytest

from opsweep.plugin.progress import spell_duration
from support import OPSWEEP, ROOT, run_command

WRONG = f"--backend={ROOT / 'examples/wrong_backend.py'}:Wrong"
NARROW = ("--depth=quick", "--op=add", "--family=broadcast")
SLOW = """
import time
from opsweep.backends.array_library import NumPy

class Slow(NumPy):
    def run_batch(self, cases, inputs):
        time.sleep(0.3)
        return super().run_batch(cases, inputs)
"""


@pytest.mark.parametrize("options", [(), ("-q",), ("-n", "2")])
def test_the_command_has_no_dots_and_ends_with_our_verdict(sweep, options):
    lines = sweep(WRONG, *NARROW, *options).output.splitlines()
    assert re.fullmatch(r"Failed\. \d+ failures among \d+ cases judged, in \d findings?\.", lines[-1])
    assert not [line for line in lines if re.search(r"^[.Fsx]+( +\[|$)|\d+ passed|\x1b", line)]
    assert any(line.startswith("opsweep 0.") for line in lines) is ("-q" not in options)


def test_pytest_in_a_checkout_keeps_its_manners(tmp_path):
    run = run_command([sys.executable, "-m", "pytest", WRONG, *NARROW, f"--report-dir={tmp_path}"], ROOT)
    assert "[100%]" in run.output
    assert re.search(r"\d+ failed, \d+ passed", run.output.splitlines()[-1])


def test_a_terminal_gets_one_line_with_the_time_left(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    ours, theirs = pty.openpty()
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_XDIST")}
    command = [*OPSWEEP, "run", "--backend=slow.py:Slow", *NARROW, "--op=sub", "--color=no"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        output = b""
        with pytest.raises(OSError, match="Input/output error"):  # noqa: PT012  so a terminal ends
            while True:
                output += os.read(ours, 4096)
    os.close(ours)
    [progress] = [line for line in output.decode().split("\r\n") if "cases, 0 failed" in line]
    assert len(re.findall(r"\r\x1b\[K\d+ of \d+ cases, 0 failed", progress)) > 5
    assert re.search(r"about \d+ s left", progress)
    assert output.decode().splitlines()[-1].startswith("Passed. No failure")


def test_durations():
    assert list(map(spell_duration, (0.2, 89, 150, 7200))) == ["1 s", "89 s", "2 min", "2.0 h"]
