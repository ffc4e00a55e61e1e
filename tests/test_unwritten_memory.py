"""An output that nothing wrote can be right by luck. Its finding must not depend on that."""

import os
import shlex
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from regrouping import started

from checked_findings import PLANTED, findings_of
from opsweep.findings.budget import Budget
from opsweep.findings.diagnosis.other_heaps import OtherHeaps
from opsweep.findings.probe import Probe
from opsweep_cases.parse import parse_case
from support import run_command, run_script

# The planted fault's memory holds zeros, which are right for the first of these.
LUCKY, UNLUCKY = (f"less/float32/scalar,scalar/values0={a}/values1=2" for a in (3, 1))
UNWRITTEN = f"--backend={PLANTED}lone_output_is_unwritten"


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_filled_memory_shows_an_output_that_is_right_by_luck(sweep, workers):
    assert sweep(UNWRITTEN, f"--case={LUCKY}", *workers).verdicts == {}
    run = sweep(UNWRITTEN, f"--case={LUCKY}", "--fill-memory", *workers)
    assert run.verdicts == {LUCKY: "wrong-value"}
    assert "AssertionError: wrong values" in run_script(run).output


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_finding_names_the_cause_and_no_values(sweep, seed):
    cases = [f"--case={each}" for each in (UNLUCKY, "less/float32/2,2", "less/float32/3x2,2")]
    [finding] = findings_of(sweep, "lone_output_is_unwritten", *cases, f"--seed={seed}")["findings"]
    assert (finding["smallest"]["case"], finding["repeats"]) == ("less/float32/scalar,scalar", "always")
    assert finding["diagnosis"].endswith("the output is memory that nothing wrote")
    options = [each for each in shlex.split(finding["smallest"]["command"])[2:] if "report-dir" not in each]
    assert "--fill-memory" in options
    assert sweep(*options).verdicts == {finding["smallest"]["case"]: "wrong-value"}


def test_other_wrong_values_need_no_filling(sweep):
    [finding] = findings_of(sweep, "swapped", "--case=sub/float32/9,9")["findings"]
    assert "fills_memory" not in finding
    assert "--fill-memory" not in finding["smallest"]["command"]
    assert "GLIBC_TUNABLES" not in finding["script"]


@pytest.mark.parametrize("outputs", [1, 100_000], ids=["from the thread's cache", "from the system"])
def test_with_no_time_a_script_still_shows_an_empty_sum_that_was_not_written(sweep, outputs):
    options = f"--backend={PLANTED}empty_sum_is_unwritten", f"--case=reduce_sum/float64/0x{outputs}/axes=0"
    run = sweep(*options, env={**os.environ, "OPSWEEP_FINDINGS_SECONDS": "0"})
    assert "AssertionError: wrong values" in run_script(run).output


@pytest.mark.parametrize(("slowest", "limit"), [(0, 5), (2, 6)])
def test_a_hang_in_filled_memory_is_not_waited_for_long(slowest, limit):
    with started(f"{PLANTED}counts_from_unwritten_memory") as running:
        [backend] = running.backends.values()
        usual = Probe(backend, 0, Budget(float("inf")))
        with closing(OtherHeaps(running, usual)) as other_heaps:
            usual.slowest = slowest
            outcome = other_heaps.filled.run(parse_case("add/float32/3,3")).outcome
    assert outcome.message.startswith(f"no answer within {limit} s")


def test_wrong_values_that_become_a_hang_in_filled_memory_are_not_said_to_repeat(sweep):
    [finding] = findings_of(sweep, "swapped_after_an_unwritten_count", "--case=sub/float32/9,9")["findings"]
    assert (finding["repeats"], finding["untested_trigger"]) == ("sometimes", True)


@pytest.mark.parametrize(("target", "is_tried"), [("CPU", True), ("GPU", False)])
def test_no_second_worker_competes_for_a_device(target, is_tried):
    with started(f"{PLANTED}swapped") as running:
        [backend] = running.backends.values()
        backend.greeting = replace(backend.greeting, options={"target": target})
        with closing(OtherHeaps(running, Probe(backend, 0, Budget(float("inf"))))) as other_heaps:
            other_heaps.prepare_to_compare()
            assert bool(other_heaps.compared(parse_case("sub/float32/3,3"))) == is_tried


def test_an_output_that_is_always_true_is_not_called_inverted(sweep):
    [finding] = findings_of(sweep, "is_nan_is_true", "--case=is_nan/float32/1/values0=2")["findings"]
    assert "inverted" not in str(finding["diagnosis"])


def test_a_script_shows_stray_memory_that_gave_a_boolean_another_dtype(sweep):
    cases = [f"--case={op}/float32/3,3" for op in ("less", "sub")]
    run = sweep(f"--backend={PLANTED}stray_booleans_stay_integers+sub_damages_the_heap", *cases)
    [finding] = [each for each in run.results["findings"] if each["verdict"] == "wrong-dtype"]
    script = run_command([sys.executable, run.folder / finding["reproducer"]], run.folder)
    assert "AssertionError: wrong dtype" in script.output
