"""`opsweep.check` in a user's own suite."""

import sys

import pytest

import opsweep
from support import ROOT, run_command

SUITE = """
import unittest

from opsweep import Backend, check


class Mine(Backend):
    supported_operators = ["add", "sub"]

    def run(self, case, inputs):
        return inputs[0] + inputs[1]


class TestMine(unittest.TestCase):
    def test_add(self):
        assert (check(Mine, depth="quick", op=["add"], dtype="int32") / "results.json").is_file()

    def test_sub(self):
        check(Mine, case="sub/int32/2,2")
"""
FEW = {"case": "add/int32/2,2"}


@pytest.mark.parametrize("runner", [["pytest", "-n=2"], ["unittest"]], ids=lambda words: words[0])
def test_the_class_may_stand_in_the_test_file(tmp_path, runner):
    (tmp_path / "test_mine.py").write_text(SUITE)
    run = run_command([sys.executable, "-m", *runner], tmp_path)
    assert "1 failed, 1 passed" in run.output or "FAILED (failures=1)" in run.output, run.output
    assert "wrong-value" in run.output
    reports = list(tmp_path.glob("reports/*/index.html"))
    assert len(reports) == 2
    assert sum(each.parent.name in run.output for each in reports) == 1


def test_a_call_at_import_is_refused_and_does_not_recur(tmp_path):
    (tmp_path / "mine.py").write_text(SUITE + '\ncheck(Mine, case="add/int32/2,2")\n')
    assert "call check in a test" in run_command([sys.executable, "mine.py"], tmp_path).output


def test_bad_usage_is_no_failure_of_the_backend(tmp_path, monkeypatch):
    class Local(opsweep.Backend):
        pass

    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="--deep"):
        opsweep.check("numpy", deep="quick")
    with pytest.raises(TypeError, match="top level of a file"):
        opsweep.check(Local, **FEW)
    assert opsweep.check("numpy", report_dir="own", **FEW) == tmp_path / "own"


def test_the_plugin_refuses_a_backend_where_it_would_sweep_nothing(tmp_path):
    (tmp_path / "test_other.py").write_text("def test_other():\n    assert True\n")
    command = [sys.executable, "-m", "pytest", "-p", "opsweep.plugin"]
    assert run_command(command, tmp_path).status == 0
    run = run_command([*command, f"--backend={ROOT}/examples/wrong_backend.py:Wrong"], tmp_path)
    assert run.status == 4
    assert "opsweep run" in run.output
