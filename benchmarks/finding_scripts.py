"""Runs a finding's script as its reader would: in a new process, with the engine's own Python."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from opsweep.driver.specs import split_specs
from opsweep.driver.supervised_worker import STUCK
from opsweep.judging.symptoms import is_damage, symptom_of

# A fault that comes at random may have shown on each of the few runs that its finding had.
TRIES = 12
_SECONDS = 120
_OUR_NOTE = re.compile(r"\(at \S+:\d+\)")
_OF_DAMAGE = ("AssertionError: wrong values", "the program ended without an answer")
_ASSERTIONS = {
    "wrong-value": "wrong values",
    "wrong-shape": "wrong shape",
    "wrong-dtype": "wrong dtype",
    "memory": "an input changed",
}


def _runs_opsweep(finding):
    return '"-m", "opsweep"' in finding["script"]


def _runs(finding):
    [spec] = split_specs(finding["backend"])
    needs_opsweep = _runs_opsweep(finding) or re.search(r"^from opsweep\b", finding["script"], re.MULTILINE)
    python = sys.executable if needs_opsweep else spec.options.get("python", sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "finding.py")
        path.write_text(finding["script"], encoding="utf-8")
        for _ in range(TRIES):
            yield _run([python, path], may_hang=_is_of_stray_memory(finding))


def _is_of_stray_memory(finding):
    """Such a fault may hang on one try, and show on the next."""
    return "fills_memory" in finding or (
        finding["verdict"] == "crash" and is_damage(finding["smallest"]["message"])
    )


def _run(command, *, may_hang):
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        if not may_hang:
            raise
        return subprocess.CompletedProcess(command, 1, "", f"no end within {_SECONDS} s")


def is_of_damage(finding):
    """Whether it harms its process, and so may end in a crash on one run and in wrong values on another."""
    return finding["verdict"] == "crash" or STUCK in finding["smallest"]["message"]


def _shows_the_fault(finding, run):
    """A script that cannot even start fails too."""
    verdict, smallest = finding["verdict"], finding["smallest"]
    if _runs_opsweep(finding):
        return run.returncode == 1 and f" {verdict} on " in run.stdout
    if is_of_damage(finding) and (run.returncode < 0 or any(each in run.stderr for each in _OF_DAMAGE)):
        return True
    if verdict in _ASSERTIONS:
        return f"AssertionError: {_ASSERTIONS[verdict]}" in run.stderr
    words = symptom_of(smallest["op"], verdict, _OUR_NOTE.sub("", smallest["message"])).detail.split()
    return verdict == "error" and run.returncode != 0 and words and all(word in run.stderr for word in words)


def of_the_script(finding):
    for run in _runs(finding):
        if _shows_the_fault(finding, run):
            return
    last_line = run.stderr.strip().rpartition("\n")[2]
    yield f"the script fails in another way: {last_line:.200}" if run.returncode else "the script passes"
