"""Nothing but another sweep replaces a report, and nothing at all replaces a user's file."""

import json
import re
import shlex
import shutil
import sys

import pytest

from support import ROOT, contents, run_command

WRONG = f"--backend={ROOT}/examples/wrong_backend.py:Wrong"
FEW = ("--op=add", "--dtype=float32", "--depth=quick")


@pytest.mark.parametrize("name", ["reports", "reports/rerun"])
def test_no_command_that_we_print_replaces_the_report(opsweep, sweep, tmp_path, name):
    good = sweep("--backend=numpy", *FEW)
    run = opsweep("run", WRONG, *FEW, f"--report-dir={name}")
    folder = tmp_path / name
    diff = opsweep("diff", good.folder, folder, "--report-dir=elsewhere")
    before = contents(folder)
    commands = {
        *re.findall(r"rerun: +(.*)", run.output + diff.output),
        *re.findall(r"Rerun: `(.*)`", (folder / "summary.md").read_text()),
    }
    # The page joins these to a case's id.
    starts = json.loads(re.search(r'"commands": ?({.*?})', (folder / "index.html").read_text())[1])
    commands |= {f"{start} --case=add/float32/3,3x1" for start in starts.values()}
    assert len(commands) >= 2
    for command in commands:
        assert opsweep(*shlex.split(command)[1:]).status == 1
        assert before.items() <= contents(folder).items()


def test_a_command_from_results_of_the_first_release_names_a_folder_too(opsweep, tmp_path):
    sample = json.loads((ROOT / "tests/samples/results-format-1.json").read_text())
    mended = {**sample, "failures": [], "backends": {}}
    for label, backend in sample["backends"].items():
        groups = {
            name: [d, re.sub("[a-z][a-z-]*", "pass", runs)] for name, (d, runs) in backend["groups"].items()
        }
        mended["backends"][label] = {**backend, "groups": groups}
    (tmp_path / "old.json").write_text(json.dumps(mended))
    commands = re.findall(
        "rerun: .*", opsweep("diff", "old.json", ROOT / "tests/samples/results-format-1.json").output
    )
    assert commands
    assert all("--report-dir=reports/rerun" in command for command in commands)


@pytest.mark.parametrize(
    "option",
    [
        *("--fixtures", "--fixtures-per-test", "--setup-plan", "--setup-only", "--collect-only"),
        *("--op=mlu", "--backend=numpy,colour=red", "-k=and and", "--junitxml=/dev/null/junit.xml"),
    ],
)
def test_a_command_that_runs_no_case_leaves_the_report_alone(opsweep, tmp_path, option):
    opsweep("run", WRONG, *FEW)
    before = contents(tmp_path / "reports")
    assert opsweep("run", WRONG, *FEW, option).status in (0, 4)
    assert contents(tmp_path / "reports") == before


def test_copied_and_edited_reproducers_are_kept(opsweep, tmp_path):
    findings = tmp_path / "reports" / "findings"
    [finding] = opsweep("run", WRONG, *FEW).results["findings"]
    script = findings.parent / finding["reproducer"]
    shutil.copy(script, findings / "01-my-notes.py")
    script.write_text(script.read_text() + "# The stride is wrong.\n")
    own = {path: path.read_bytes() for path in findings.glob("*.py")}
    [again] = opsweep("run", WRONG, *FEW).results["findings"]
    assert (
        "wrong values"
        in run_command([sys.executable, findings.parent / again["reproducer"]], tmp_path).output
    )
    assert opsweep("run", "--backend=numpy", *FEW).status == 0
    assert contents(findings) == own
