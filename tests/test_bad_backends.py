"""Whatever a backend does, it costs only the cases concerned."""

import shlex
from contextlib import closing

import pytest

from opsweep.driver.blame import MAX_CRASHES
from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.specs import Spec
from opsweep.sweep import running
from opsweep.sweep.settings import Settings
from opsweep.wire import protocol
from opsweep_cases.groups import Selection, plan_groups
from support import ROOT

FILE = ROOT / "tests" / "backends" / "misbehaving.py"
GROUP = ("--op=add", "--dtype=int16", "--family=broadcast", "-k=not rank5up")
FLOAT_GROUP = ("--op=add", "--dtype=float32", "--family=broadcast", "-k=not rank5up")


def assert_only_the_target_failed(run, verdict, dtype="float32"):
    assert run.status == 1
    assert run.verdicts == {f"add/{dtype}/3x1,1x3": verdict}
    assert set(run.counts()) == {"pass", verdict}
    assert run.counts()["pass"] > 400
    assert (run.folder / "index.html").exists()


@pytest.mark.parametrize(
    ("fault", "verdict", "words"),
    [
        ("segfault", "crash", "SIGSEGV"),
        ("abort", "crash", "SIGABRT"),
        ("exit", "crash", "exited with status 0"),
        ("hang", "timeout", "no answer within 2 s"),
        ("chatter", "timeout", "xxxx"),
        ("noise", "crash", "broke the protocol"),
        ("raise", "error", "ValueError"),
        ("none", "error", "returned None"),
        ("list", "error", "returned a list"),
        ("masked", "error", "masked elements"),
        ("objects", "wrong-dtype", "got object"),
        ("doubles", "wrong-dtype", "got float64"),
        ("big-endian", "wrong-dtype", "got >f4"),
        ("flat", "wrong-shape", "got (9,)"),
        ("gigabytes", "wrong-shape", "1048576"),
        ("transposed", "wrong-value", "6 of 9 elements wrong; at [0,1]"),
        ("in-place", "memory", "changed input 0"),
        ("overrun", "memory", "past the end of input 1"),
        ("underrun", "memory", "4 bytes before the start of input 0"),
        ("fallback", "fallback", "ran on the CPU"),
        ("no-reason", "error", "without a reason"),
    ],
)
def test_the_right_case_is_blamed(sweep, fault, verdict, words):
    timeout = ["--case-timeout=2"] * (verdict == "timeout")
    run = sweep(f"--backend={FILE}:Faulty,fault={fault}", *timeout, *FLOAT_GROUP)
    assert_only_the_target_failed(run, verdict)
    assert words in run.failures[0]["message"]
    assert "needs_other_cases" not in run.failures[0]
    assert "\x1b" not in run.output
    assert "stdout is mine" not in run.output or verdict in ("crash", "timeout")
    assert not run.results["notices"]


@pytest.mark.parametrize(
    ("backend", "verdict"),
    [
        ("FaultyBatches,fault=segfault", "crash"),
        ("FaultyBatches,fault=raise", "error"),
        ("FaultyBatches,fault=in-place", "memory"),
        ("DropsAResult", "error"),
        ("Sticky", "error"),
        ("StickyBatches", "error"),
    ],
)
def test_blame_within_a_batch(sweep, backend, verdict):
    assert_only_the_target_failed(sweep(f"--backend={FILE}:{backend}", *GROUP), verdict, "int16")


@pytest.mark.parametrize(
    ("backend", "verdict"), [("CrashesAfterOthers", "crash"), ("WrongInCompany", "wrong-value")]
)
def test_a_failure_that_needs_other_cases_is_still_a_failure(sweep, opsweep, backend, verdict):
    run = sweep(f"--backend={FILE}:{backend}", *GROUP)
    assert_only_the_target_failed(run, verdict, "int16")
    assert run.failures[0]["needs_other_cases"]
    [finding] = run.results["findings"]
    assert finding["repeats"] == "not alone"
    assert opsweep(*finding["smallest"]["command"].split()[1:]).status == 1


def test_a_group_is_cut_off_after_many_crashes(sweep):
    run = sweep(f"--backend={FILE}:AlwaysCrashes", *GROUP)
    assert run.status == 1
    assert set(run.counts()) == {"crash", "skipped"}
    assert run.counts()["crash"] == MAX_CRASHES
    assert f"cut off after {MAX_CRASHES} crashes" in run.output


def test_known_crashes_do_not_cut_a_group_off(sweep, tmp_path):
    (tmp_path / "known.toml").write_text('[[failure]]\nop="add"\nreason="aborts"\nwitness="add/int8/1,1"')
    options = ("--op=add", "--dtype=float32", "--depth=quick", "--family=broadcast", "-k=not rank5up")
    run = sweep(f"--backend={FILE}:AlwaysCrashes", "--known-failures=known.toml", *options)
    assert run.status == 0
    assert list(run.counts()) == ["crash"]
    assert run.counts()["crash"] > MAX_CRASHES


def test_a_reused_output_buffer_is_no_fault(sweep):
    assert sweep(f"--backend={FILE}:ReusesItsBuffer", *FLOAT_GROUP).status == 0


def test_a_worker_has_neither_the_references_nor_pytest(sweep):
    [backend] = sweep(f"--backend={FILE}:Nosy", "--case=add/int8/1,1").results["backends"].values()
    assert backend["reasons"] == {"unsupported": {"[]": 1}}


def test_a_convention_needs_a_source(sweep):
    options = ("--op=div", "--dtype=int32", "--depth=quick")
    assert sweep(f"--backend={FILE}:Floors,source=its manual", *options).status == 0
    assert "wrong-value" in sweep(f"--backend={FILE}:Floors,source=none", *options).counts()
    run = sweep(f"--backend={FILE}:Floors", *options)
    assert run.status == 1
    assert "has no source" in run.output


@pytest.mark.parametrize(("has_answered", "cut_off"), [(False, True), (True, False)])
def test_a_backend_that_never_answers_is_given_up(monkeypatch, has_answered, cut_off):
    monkeypatch.setattr(running, "MAX_SECONDS_UNANSWERED", 0)
    hello = protocol.frame({"type": "hello", "protocol": 1}).replace(b"\0", rb"\0").decode()
    selection = Selection(case_ids=("add/int8/2,2", "add/int8/3,3"))
    with closing(RunningBackends(60, in_process=False)) as backends:
        backends.enlist([Spec("exec", {"command": shlex.join(["printf", hello])})])
        [backend] = backends.backends.values()
        backend.worker.has_answered = has_answered
        first, second = (
            running.run_group(group, backend, Settings(selection)) for group in plan_groups(selection)
        )
    assert first["counts"] == {"crash": 1}
    assert second["counts"] == {"skipped" if cut_off else "crash": 1}
