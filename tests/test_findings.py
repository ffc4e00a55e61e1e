"""One fault gives one finding, which says what triggers it and shows it."""

import os
import re
import sys
from math import prod
from types import SimpleNamespace

import numpy as np
import pytest

from opsweep.findings import budget
from opsweep.findings.diagnosis.diagnosing import is_ruled_out
from opsweep.findings.diagnosis.evidence import Diagnosis
from opsweep.judging.batch import Batch
from opsweep.judging.error_kinds import kind_bits, kind_of
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import output_shape
from opsweep_cases.parse import parse_case
from opsweep_cases.traits.of_cases import traits_of
from opsweep_references.by_element import OfElements, Rule
from support import ROOT, run_command

PLANTED = f"--backend={ROOT}/tests/backends/planted.py:Planted,faults="
SMALL = "-k=not big and not large"


def no_time():
    return os.environ | {budget.VARIABLE: "0"}


def findings_of(sweep, faults, *options):
    run = sweep(PLANTED + faults, SMALL, *options)
    assert run.status == 1
    assert not run.results["notices"]
    findings = run.results["findings"]
    assert sum(finding["count"] for finding in findings) == len(run.failures)
    assert {failure["finding"] for failure in run.failures} == set(range(len(findings)))
    return run, findings


@pytest.mark.parametrize(
    ("fault", "options", "trigger", "smallest", "diagnosis"),
    [
        (
            "pow_lone_exponent",
            ["--op=pow"],
            r"^pow, when .*the exponent has one element.*: \S+ of \S+ such cases fail, and none of ",
            r"pow/\w+/scalar,1$",
            r"(is|are) 7(\.0)? whatever the inputs",
        ),
        ("swapped", ["--op=sub,add"], "^sub", r"sub/\w+/scalar,scalar$", "^operands swapped$"),
        ("floors", ["--op=div"], "^div in int8, int16, int32 and int64", r"div/int\d+/", "floored"),
        (
            "through_float32",
            ["--op=add,max", "--dtype=int32,int64"],
            r"^add and max in int32, when an operand is past 2\^24: add\(\d+, 2\) gave ",
            "scalar,scalar/values0=.*/data=",
            "through float32",
        ),
        (
            "wraps",
            ["--family=arithmetic_add"],
            "overflow policy is saturate",
            "overflow=saturate",
            "^wrapped instead of saturating$",
        ),
        (
            "column_reads_first",
            ["--op=add,mul,max,greater", "--dtype=float32,int16"],
            "b's last extent is 1",
            "/scalar,2x1$",
            r"output \[1,0\] used b\[0,0\], not b\[1,0\]",
        ),
        (
            "forgets_last_axis",
            ["--op=mul", "--dtype=int16"],
            "a is broadcast on the last axis, or when b is broadcast on the last axis",
            "/(scalar,2|2,scalar)$",
            None,
        ),
        (
            "drops_tail",
            ["--op=mul,min", "--dtype=float32,int64"],
            "last extent is at least 9",
            "/(scalar,9|9,scalar)$",
            "the last element",
        ),
        (
            "either_side",
            ["--op=squared_diff", "--dtype=float32"],
            ", or when ",
            "/(scalar,1x1|1x1,scalar)$",
            None,
        ),
        ("high_rank_raises", ["--op=add,less", "--dtype=float32"], "rank is at least 5", "1x1x1x1x1", None),
        (
            "ignores_shrink",
            ["--op=strided_slice", "--depth=quick"],
            "when an axis is shrunk:",
            r"/1/[^,]*\+shrink$",
            None,
        ),
        ("crashes", ["--op=add", "--dtype=int8"], "^add", "/3x3x3,3x1x3$", None),
    ],
)
def test_one_fault_gives_one_finding(sweep, tmp_path, fault, options, trigger, smallest, diagnosis):
    run, findings = findings_of(sweep, fault, *options)
    assert len(findings) == 1, [finding["trigger"] for finding in findings]
    [finding] = findings
    assert re.search(trigger, finding["trigger"])
    assert re.search(smallest, finding["smallest"]["case"])
    assert re.search(diagnosis, finding["diagnosis"]) if diagnosis else finding["diagnosis"] is None
    assert finding["repeats"] == "always"
    assert len(run.output.splitlines()) < 60

    script = [sys.executable, str(run.folder / finding["reproducer"])]
    assert run_command(script, tmp_path).status != 0
    if finding["nearest_pass"]:
        assert sweep(PLANTED + fault, f"--case={finding['nearest_pass']}").status == 0
    (tmp_path / "fixed").touch()
    fixed = run_command(script, tmp_path)
    assert fixed.status == 0, fixed.output


@pytest.mark.parametrize(
    ("faults", "options"),
    [
        ("swapped+floors", ["--op=sub,div", "--dtype=int16,int32"]),
        ("column_reads_first+drops_tail", ["--op=add,mul,min", "--dtype=float32"]),
        ("high_rank_raises+column_reads_first+through_float32", ["--op=add,max", "--dtype=int32"]),
        (
            "pow_lone_exponent+either_side+ignores_shrink",
            ["--op=pow,squared_diff,strided_slice", "--dtype=float16"],
        ),
        # In each of these, one short trigger would fit both faults.
        ("saturates+forgets_to_square", ["--op=add,mul,squared_diff", "--dtype=int8,int16"]),
        ("drops_nan+infinite_quotient_is_nan", ["--op=min,max,div", "--family=values", "--dtype=float32"]),
        ("ignores_shrink+zero_end_is_open", ["--op=strided_slice", "--dtype=float16"]),
    ],
)
def test_unrelated_faults_give_separate_findings(sweep, faults, options):
    _, findings = findings_of(sweep, faults, *options)
    assert len(findings) == len(faults.split("+")), [finding["trigger"] for finding in findings]
    # Each fault, alone, fails the smallest case of a finding of its own.
    smallest = [f"--case={finding['smallest']['case']}" for finding in findings]
    failed = [sweep(PLANTED + fault, *smallest, env=no_time()).failures for fault in faults.split("+")]
    assert [len(failures) for failures in failed] == [1] * len(findings)
    assert len({failure["case"] for [failure] in failed}) == len(findings)


def test_with_no_time_a_finding_has_the_sweeps_smallest_case(sweep, tmp_path):
    run = sweep(
        PLANTED + "drops_tail", "--case=mul/float32/3x33,33", "--case=mul/float32/4x33,33", env=no_time()
    )
    [finding] = run.results["findings"]
    assert (finding["smallest"]["case"], finding["repeats"]) == ("mul/float32/3x33,33", "untested")
    assert (
        "wrong values" in run_command([sys.executable, run.folder / finding["reproducer"]], tmp_path).output
    )


def test_the_budget_is_less_than_the_time_so_far(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(budget, "time", clock)
    monkeypatch.setenv(budget.VARIABLE, "soon")
    began, now, notices = 100, 102, []
    allowance = budget.Budget(budget.allowed_seconds(began, notices))
    assert notices == [f"{budget.VARIABLE} was ignored: 'soon' is not a number of seconds."]
    allowance.begin_turn(0.5)
    allowance.check(1)
    with pytest.raises(budget.OutOfTime):
        allowance.check(2)
    now = 103
    with pytest.raises(budget.OutOfTime):
        allowance.check(0)
    allowance.begin_turn(1)
    allowance.check(0)
    now = 104
    allowance.begin_turn(1)
    with pytest.raises(budget.OutOfTime):
        allowance.check(0)


@pytest.mark.parametrize(
    ("dtype", "a", "b", "expected", "actual", "kind"),
    [
        ("int8", 100, 100, -56, 127, "saturated"),
        ("uint8", 3, 5, 254, 0, "saturated"),
        ("uint8", 5, 3, 8, 0, "gross"),
        ("int8", 7, 2, 3, 4, "off-by-one"),
        ("int32", 2**24, 1, 2**24 + 1, 2**24, "wide"),
        ("float32", 3e38, 3e38, np.inf, np.finfo(np.float32).max, "saturated"),
        ("float64", 0.1, 0.2, 0.1 + 0.2, np.float32(0.3), "narrowed"),
        ("float16", 1, 2, 3, 3.002, "rounding"),
        ("float32", np.nan, 2, np.nan, 2, "nan"),
        ("float32", 1e-40, 2, 2e-40, 0, "tiny"),
        ("float32", np.inf, 2, np.inf, np.nan, "special"),
        ("float64", 1, 2, 3, 4, "gross"),
    ],
)
def test_kinds_of_wrong_value(dtype, a, b, expected, actual, kind):
    *operands, expected, actual = (np.array([value], dtype) for value in (a, b, expected, actual))
    due = OfElements(Rule(), operands)
    due.nominal = expected
    assert kind_of(int(kind_bits(due, actual)[0])) == kind


def test_a_slices_traits_describe_its_true_output():
    groups = plan_groups(Selection(ops=("strided_slice",), dtypes=("int8",)))
    cases = [case for group in groups for case in group.cases()]
    assert len(cases) > 1000
    for case in cases:
        output, traits = output_shape(case), traits_of(case)
        sizes = [traits[name] for name in ("output_rank", "output_elements", "inner")]
        assert sizes == [len(output), prod(output), (1, *output)[-1]], case.id


def test_a_backends_text_stays_text_in_scripts_and_summaries(sweep, tmp_path):
    (tmp_path / "rude.py").write_text(
        "from opsweep import Backend\n"
        "class Rude(Backend):\n"
        "    def describe(self): return {'version': '1\\nopen(\"run\", \"w\")'}\n"
        '    def run(self, case, inputs): raise ValueError(\'```\\ropen("run", "w")\\n# ````\')\n'
    )
    run = sweep("--backend=rude.py:Rude", "--case=add/bfloat16/1,1")
    [finding] = run.results["findings"]
    assert (
        "ValueError"
        in run_command([sys.executable, str(run.folder / finding["reproducer"])], tmp_path).output
    )
    assert not (tmp_path / "run").exists()
    assert "\n`````text\n" in (run.folder / finding["summary"]).read_text()


def test_a_computation_that_does_not_give_the_smallest_case_is_ruled_out():
    def run_on_seeds(case, count):
        batch = Batch.on_seeds(case, range(count), {})
        outputs = (np.subtract(*batch.inputs.of(number)[::-1]) for number in range(count))
        return batch, [SimpleNamespace(verdict="wrong-value", actual=each, wrong=[0, 1]) for each in outputs]

    probe = SimpleNamespace(in_force=lambda case: {}, run_on_seeds=run_on_seeds)
    case = parse_case("sub/float32/2,2")
    for text, is_false in (("subnormals were flushed to zero", True), ("operands swapped", False)):
        assert is_ruled_out(probe, case, Diagnosis(text, text, "arithmetic", "sub")) == is_false
