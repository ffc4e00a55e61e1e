"""Runs a finding's script as its reader would: in a new process, with the engine's own Python."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from opsweep.driver.specs import split_specs
from opsweep.judging.symptoms import symptom_of

TRIES = 4
_SECONDS = 120
_OUR_NOTE = re.compile(r"\(at \S+:\d+\)")
_ASSERTIONS = {"wrong-value": "wrong values", "wrong-shape": "wrong shape", "wrong-dtype": "wrong dtype"}


def _runs(finding):
    [spec] = split_specs(finding["backend"])
    needs_opsweep = re.search(r'^from opsweep\b|"-m", "opsweep"', finding["script"], re.MULTILINE)
    python = sys.executable if needs_opsweep else spec.options.get("python", sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "finding.py")
        path.write_text(finding["script"], encoding="utf-8")
        for _ in range(TRIES):
            yield subprocess.run(
                [python, path],
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_SECONDS,
                check=False,
            )


def _shows_the_fault(finding, run):
    """A script that cannot even start fails too."""
    verdict, smallest = finding["verdict"], finding["smallest"]
    if '"-m", "opsweep"' in finding["script"]:
        return run.returncode == 1 and f" {verdict} on " in run.stdout
    if verdict in _ASSERTIONS:
        return f"AssertionError: {_ASSERTIONS[verdict]}" in run.stderr
    if verdict == "error":
        words = symptom_of(smallest["op"], verdict, _OUR_NOTE.sub("", smallest["message"])).detail.split()
        return run.returncode != 0 and all(word in run.stderr for word in words)
    if verdict == "memory":
        return "AssertionError: an input changed" in run.stderr
    return run.returncode < 0


def of_the_script(finding):
    """A fault in stray memory need not show on every run."""
    for run in _runs(finding):
        if _shows_the_fault(finding, run):
            return
    last_line = run.stderr.strip().rpartition("\n")[2]
    yield f"the script fails in another way: {last_line:.200}" if run.returncode else "the script passes"
