"""What a finding says is so. benchmarks/finding_checks.py checks the same on every engine."""

import re
import subprocess
from copy import deepcopy
from types import SimpleNamespace

import finding_scripts
import pytest
from finding_checks import check
from regrouping import regroup, started

from checked_findings import PLANTED, findings_of, flaws_in
from opsweep.findings.budget import Budget, OutOfTime
from opsweep.findings.diagnosis.odd_operands import OddOperand, most_telling_first, phrases_of
from opsweep.findings.diagnosis.trials import Trials
from opsweep.findings.investigation import Investigation
from opsweep.findings.merging import _conditions_of, _essence_of
from opsweep.findings.probe import Probe
from opsweep.findings.writing.sentence import graphs_with_its_node, phrases
from opsweep.judging.batch import Batch
from opsweep.judging.symptoms import Symptom, symptom_of
from opsweep_cases.conditions import parse_condition
from opsweep_cases.parse import parse_case


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_fault_of_values_names_the_operand_and_no_shape(sweep, seed):
    options = "--op=prelu,div", "--family=values", "--dtype=float32", f"--seed={seed}"
    results = findings_of(sweep, "infinite_slope+infinite_quotient_is_nan", *options)
    by_op = {tuple(each["ops"]): each for each in results["findings"]}
    assert by_op.keys() == {("prelu",), ("div",)}
    finding = by_op["prelu",]
    assert finding["trigger"].startswith("prelu, when the slope is infinite: prelu(2, inf) gave NaN, not 2. ")
    assert finding["smallest"]["case"] == "prelu/float32/scalar,scalar/values0=2/values1=inf/data=special"
    assert finding["nearest_pass"] == "prelu/float32/scalar,scalar/values0=2/values1=2"
    assert "when" not in finding["selectors"]


def test_an_operand_that_is_named_is_not_also_any_operand():
    phrases = ["an operand is negative", "b is negative", "", "an operand is 0", "b is negative"]
    assert phrases_of(OddOperand(each, None) for each in phrases) == ["b is negative", "an operand is 0"]


def test_the_nearest_pass_lacks_the_operand_that_is_named():
    phrases = ["", "an operand is negative", "b is negative"]
    assert [
        each.phrase for each in most_telling_first(OddOperand(each, None) for each in phrases)
    ] == phrases[::-1]


def test_a_condition_that_does_not_matter_is_dropped(sweep):
    # Among these, just the cases that fail have a high rank.
    failing = [f"--case=mul/float32/2x{n}x9,9" for n in (1, 2, 3)]
    passing = [f"--case=mul/float32/{n},{n}" for n in (2, 3, 4, 5, 6)] + ["--case=mul/float32/3x8,8"]
    [finding] = findings_of(sweep, "drops_tail", *failing, *passing)["findings"]
    assert "rank" not in finding["trigger"]
    assert max(map(len, finding["smallest"]["shapes"])) == 1
    assert re.search("is at least 9", finding["trigger"])


def test_two_faults_with_one_symptom_come_apart_by_the_cases_around_the_smallest(sweep):
    findings = findings_of(sweep, "tall_trilu+far_trilu", "--op=trilu", "--depth=quick")["findings"]
    tall, far = sorted(findings, key=lambda each: "more rows" not in each["trigger"])
    assert "there are more rows than columns" in tall["trigger"]
    assert "the magnitude of k is at least" in far["trigger"]


def test_a_lone_failure_gets_a_trigger_and_a_pass_where_its_extents_are_tied(sweep):
    cases = ["3x0,0x3,3", *(f"3x{k},{k}x3,3" for k in range(1, 9))]
    options = [f"--case=gemm/float32/{each}" for each in cases]
    [finding] = findings_of(sweep, "empty_gemm_drops_its_bias", *options)["findings"]
    assert "1 of 1 such cases fail" in finding["trigger"]
    assert finding["trigger"].startswith("gemm, when an input is empty and there is a bias")
    assert {finding["nearest_pass"], "gemm/float32/1x1,1x1,1"} <= {*finding["changes"]["passing"]}


def test_a_condition_that_the_sweep_has_no_case_for_is_added(sweep):
    # Among these, being tall is enough to fail.
    options = [f"--case=trilu/float32/{each}" for each in ("5x3", "3x3", "3x5", "2x4")]
    [finding] = findings_of(sweep, "tall_trilu", *options)["findings"]
    assert "it keeps the upper part" in finding["trigger"]


def test_two_kinds_of_operator_that_are_wrong_on_every_shape_stay_apart(sweep):
    dtypes = ("int8", "uint8", "int16", "uint16", "int32", "int64", "float32", "float64")
    kernels = ["quantized_add/int8", "quantized_add/uint8", *(f"less/{each}" for each in dtypes)]
    options = [f"--case={each}/{shapes}" for each in kernels for shapes in ("30,30", "4x9,9", "7x1,1x7")]
    findings = findings_of(sweep, "two_faults_in_int8", *options)["findings"]
    assert sorted(each["ops"] for each in findings) == [["less"], ["quantized_add"]]


@pytest.mark.parametrize("lesser", ["float16_is_imprecise", "float16_rounds_up"])
def test_a_fault_of_shapes_stays_apart_from_a_lesser_one_in_another_dtype(sweep, lesser):
    severe = ["mul/float32/2x3x2,1x1", "mul/float32/3x2x1,1x1"]
    slight = [f"mul/float16/{shapes}" for shapes in ("2x3x9,3x1", "2x4x8,4x1", "2x5x7,5x1")]
    passing = [f"mul/float32/{shapes}" for shapes in ("3,3", "4,1", "2x3,3", "2x3x2,2", "5,scalar")]
    options = (f"--case={each}" for each in (*severe, *slight, *passing))
    findings = findings_of(sweep, f"lone_matrix_is_zero+{lesser}", *options)["findings"]
    assert [(each["rank"], each["count"]) for each in findings] == [("severe", 2), ("rounding", 3)]


def test_operators_that_shrink_to_one_peculiar_case_are_one_finding():
    def essence(case, verdict="wrong-value", message=""):
        example = {"smallest": {"case": case, "message": message}, "repeats": "always"}
        example["changes"] = {"failing": [], "passing": ["add/float32/2,2"]}
        return _essence_of(example, SimpleNamespace(symptom=Symptom(verdict, "")))

    assert essence("pow/float32/1x2x1,1x1") == essence("sub/float32/1x1,1x2x1")
    assert essence("pow/float32/1x2x1,1x1") != essence("sub/float32/2x1x1,1x1")
    assert essence("pow/float32/scalar,2") != essence("sub/float32/scalar,2")
    lost_axis = essence("reduce_l1/float32/1", "wrong-shape", "got ()")
    assert lost_axis == essence("reduce_l2/float32/1", "wrong-shape", "got ()")
    assert lost_axis != essence("reduce_l2/float32/1", "wrong-shape", "got (1, 1)")
    assert lost_axis != essence("relu/float32/1", "wrong-shape", "got ()")


def test_the_nearest_pass_is_no_lucky_case_of_another_fault(sweep):
    options = [f"--case=add/{dtype}/{n},{n}" for dtype in ("uint32", "int32") for n in range(2, 9)]
    options += ["--case=add/int32/0,0", "--case=add/float32/2,2"]
    findings = sweep(f"--backend={PLANTED}one_fault_beside_a_lucky_one", *options).results["findings"]
    [refusal] = [each for each in findings if each["verdict"] == "error"]
    assert refusal["nearest_pass"] == "add/float32/scalar,scalar"


def test_the_nearest_pass_is_no_case_of_a_fault_that_comes_and_goes(sweep):
    options = [f"--case=mul/{dtype}/{n},{n}" for dtype in ("int8", "float32", "int32") for n in range(1, 8)]
    run = sweep(f"--backend={PLANTED}one_fault_beside_a_fitful_one", *options)
    by_verdict = {each["verdict"]: each for each in run.results["findings"]}
    assert by_verdict["wrong-value"]["repeats"] == "sometimes"
    assert by_verdict["error"]["nearest_pass"] == "mul/float32/scalar,scalar"


def test_several_equal_conditions_join_operators_of_one_kind():
    def key(op, *when):
        smallest = {"case": f"{op}/float32/2"}
        selectors = {"op": [op], "when": [when]}
        finding = {"ops": [op], "verdict": "wrong-value", "smallest": smallest, "selectors": selectors}
        return _conditions_of(finding, SimpleNamespace(rule=None))

    several = "rank >= 6", "a_elements >= 2"
    assert key("reduce_sum", *several) == key("reduce_max", *several) != key("relu", *several)
    assert key("reduce_sum", "rank >= 6") != key("reduce_max", "rank >= 6")


def test_a_case_that_does_otherwise_in_a_new_process_is_not_said_to_fail_always(sweep):
    cases = [f"--case={op}/float32/3,3" for op in ("sub", "add", "mul")]
    findings = sweep(f"--backend={PLANTED}differs_once_warm+sub_damages_the_heap", *cases).results["findings"]
    assert [each["repeats"] for each in findings if each["ops"] == ["mul"]] == ["sometimes"]


def test_a_fault_that_comes_from_a_cache_gets_a_command_with_the_other_cases(sweep):
    cases = [f"--case={op}/float32/3,3" for op in ("add", "mul", "sub")]
    (finding,) = sweep(f"--backend={PLANTED}caches_by_shape", *cases).results["findings"]
    assert (finding["repeats"], finding["needs_other_cases"]) == ("not alone", True)
    assert "changes" not in finding
    assert "--case=add/float32/3,3" in finding["smallest"]["command"]


def test_wrong_values_that_change_from_run_to_run_are_tried_in_a_new_process(sweep):
    cases = [f"--case={op}/float32/3,3" for op in ("add", "mul")]
    run = sweep(f"--backend={PLANTED}reads_stray_memory", *cases)
    assert not any("needs_other_cases" in each for each in run.failures)
    assert [each["repeats"] for each in run.results["findings"]] == ["not alone"]


def test_a_rare_error_with_other_words_in_a_new_process_is_not_said_to_repeat(sweep):
    cases = [f"--case={op}/float32/3,3" for op in ("add", "mul")]
    [finding] = sweep(f"--backend={PLANTED}words_differ_once_warm", *cases).results["findings"]
    assert "no memory" in finding["smallest"]["message"]
    assert (finding["repeats"], finding["untested_trigger"]) == ("sometimes", True)


def test_a_rare_error_whose_words_change_now_and_then_is_not_said_to_repeat(sweep):
    run = sweep(f"--backend={PLANTED}words_differ_now_and_then", "--case=mul/float32/3,3")
    [finding] = run.results["findings"]
    assert (finding["repeats"], finding["untested_trigger"]) == ("sometimes", True)


def test_a_case_that_goes_on_to_fail_in_another_way_is_not_said_to_need_other_cases(sweep):
    [finding] = findings_of(sweep, "wrong_at_first_and_then_refused", "--case=mul/float32/3,3")["findings"]
    assert (finding["verdict"], finding["repeats"]) == ("wrong-shape", "sometimes")


def test_a_finding_that_proves_late_to_need_other_cases_has_a_diagnosis(sweep):
    # mul runs second, and is then just one off, which keeps the two findings apart.
    cases = ["add/float32/3,3", "mul/int32/3,3", "mul/int32/4,4", "sub/int32/3,3", "add/int32/3,3"]
    options = [f"--case={each}" for each in (*cases, *(f"sub/float32/{n},{n}" for n in (7, 8, 9)))]
    run = sweep(f"--backend={PLANTED}reads_stray_memory+swapped_once_warm", *options)
    first, _ = run.results["findings"]
    assert (first["ops"], first["repeats"]) == (["sub"], "not alone")
    assert "swapped" in first["diagnosis"]


def test_a_severe_finding_gets_its_new_process_before_time_runs_out_on_a_refusal(sweep, monkeypatch):
    cases = [f"--case={each}/2x9,9" for each in ("sub/float32", "mul/int8", "div/int8")]
    results = sweep(
        f"--backend={PLANTED}sub_damages_the_heap+drops_tail+refuses_in_four_ways", *cases
    ).results
    examine = Investigation.example

    def out_of_time(*_):
        raise OutOfTime

    def examine_until_the_refusal(investigation, cause):
        if cause.symptom.verdict == "error":
            monkeypatch.setattr(Probe, "run_in_a_new_worker", out_of_time)
        return examine(investigation, cause)

    monkeypatch.setattr(Investigation, "example", examine_until_the_refusal)
    with started(*results["backends"]) as running:
        regroup("", results, running)
    repeats = {each["verdict"]: each["repeats"] for each in results["findings"]}
    assert repeats == {"crash": "always", "wrong-value": "always", "error": "unconfirmed"}


@pytest.mark.filterwarnings("error")
def test_sorting_the_errors_of_special_values_warns_of_nothing():
    case = parse_case("resize/float32/2/sizes=3/mode=linear/values0=inf,-inf/data=special")
    (operand,) = Batch([case], 0, {}).expected(0).operands
    assert str(operand.tolist()) == "[inf, nan, -inf]"


def test_a_graphs_crash_shows_in_the_finding_of_its_node():
    failures = [
        {"verdict": "wrong-shape"},
        *({"verdict": each, "node": {}} for each in ("wrong-shape", "crash")),
    ]
    assert (
        graphs_with_its_node("wrong-shape", failures)
        == ". It also fails 2 graphs with such a node, 1 with crash"
    )
    assert graphs_with_its_node("wrong-shape", failures[:1]) == ""


def test_only_the_first_hang_is_not_taken_from_the_findings():
    budget = Budget(100)
    for _ in range(2):
        budget.forgive_a_hang(60)
    budget.check(150)
    with pytest.raises(OutOfTime):
        budget.check(170)


def test_errors_with_other_words_are_other_findings(sweep):
    results = findings_of(sweep, "refuses_in_four_ways", "--op=div", "--dtype=int8", "--family=broadcast")
    reasons = [
        re.search(r"\((.*?)\) at rank", each["smallest"]["message"])[1] for each in results["findings"]
    ]
    assert len(reasons) == len(set(reasons)) == 4


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        ("bad shape [2 x 3] in node 'c0_t1'", "bad shape [4 x 1 x 7] in node 'c12_t3'", True),
        ("no kernel for Add of int8", "no kernel for Sub of uint16", True),
        (
            "(-215:Assertion failed) a > 0 in function 'load'",
            "(-215:Assertion failed) a > 0 in function 'run'",
            False,
        ),
        ("slice(0, -6, -8) is out of bounds", "slice(None, -6, -3) is out of bounds", True),
        ("layer.cpp:97: refused", "layer.cpp:140: refused", False),
        ("a long preamble " * 60 + "too deep", "a long preamble " * 60 + "too wide", False),
    ],
)
def test_numbers_and_names_aside_a_message_tells_causes_apart(one, other, are_alike):
    assert (symptom_of("add", "error", one) == symptom_of("sub", "error", other)) == are_alike


def test_a_crash_hides_under_no_other_verdict(sweep):
    cases = [
        "5/4:0:-8",
        "5/3:1:-8",
        "5/4:0:-1",
        "5/4:1:-2",
        "4/3:0:-1",
        "2x2x2/1:0:-1",
        "5/0:4:1",
        "2x2x2/0:1:1",
    ]
    options = [f"--case=strided_slice/int8/{each}" for each in cases]
    findings = findings_of(sweep, "backward_slices_go_three_ways", *options)["findings"]
    assert sorted(each["verdicts"] for each in findings) == [["crash"], ["error"], ["wrong-shape"]]


def test_an_empty_slice_has_a_nearest_pass_with_one_element(sweep):
    results = findings_of(sweep, "empty_slice_has_an_element", "--case=strided_slice/float32/1/0:0:1")
    assert [each["nearest_pass"] for each in results["findings"]] == ["strided_slice/float32/1/0:1:1"]


@pytest.mark.parametrize(
    ("case", "kinds", "severity", "is_the_fault"),
    [
        ("add/int32/1,1", ("off-by-one", "off-by-one"), "rounding", True),
        ("add/int8/1,1", ("off-by-one", "off-by-one"), "rounding", False),
        ("graph/float32/9/t0=neg:x0/y=relu:t0", ("gross", "nan"), "gross", True),
        ("graph/float32/9/t0=neg:x0/y=relu:t0", ("gross", "rounding"), "rounding", False),
        ("add/float32/1,1", ("gross", "nan"), "gross", False),
    ],
)
def test_which_wrong_values_show_a_gross_fault(case, kinds, severity, is_the_fault):
    case = parse_case(case)
    failure = {
        "op": case.op,
        "verdict": "wrong-value",
        "message": "",
        "error_kind": kinds[0],
        "severity": "gross",
    }
    outcome = SimpleNamespace(verdict="wrong-value", message="", error_kind=kinds[1], severity=severity)
    run = SimpleNamespace(batch=SimpleNamespace(cases=[case]), outcome=outcome)
    assert Trials(None, failure).shows_the_fault(run) == is_the_fault


def test_the_example_is_typical(sweep):
    options = "--op=sub,strided_slice", "--dtype=float32", "--depth=quick"
    findings = findings_of(sweep, "lacks_sub+skips_badly", *options)["findings"]
    smallest = {each["smallest"]["op"]: parse_case(each["smallest"]["case"]) for each in findings}
    assert smallest["sub"].id == "sub/float32/scalar,scalar"
    assert not re.search("min|max", smallest["strided_slice"].id)


def test_the_checks_can_fail(sweep):
    results = findings_of(sweep, "column_reads_first", "--op=add", "--dtype=float32", "--depth=quick")
    [finding] = results["findings"]

    def flaws_with(**changes):
        changed = deepcopy(results)
        changed["findings"][0].update(changes)
        return " ".join(flaws_in(changed))

    stray = flaws_with(smallest={**finding["smallest"], "case": "add/float32/3,3"})
    assert "the smallest case does not meet the trigger" in stray
    assert "the smallest case does not show the fault" in stray
    failing = flaws_with(nearest_pass="add/float32/scalar,3x1")
    assert "the nearest pass meets the trigger" in failing
    assert "the nearest pass fails" in failing
    assert "more than one thing" in flaws_with(nearest_pass="add/int8/3x4x5,3x4x5")
    assert "a condition does not matter" in flaws_with(
        changes={"failing": ["add/float32/3,3"], "passing": []}
    )
    assert "said to need other cases" in flaws_with(repeats="not alone")
    assert "the script passes" in flaws_with(script="")
    assert "the script fails in another way: NameError" in flaws_with(script="engine.run()")
    refusal = {
        "verdict": "error",
        "smallest": {**finding["smallest"], "message": "ValueError: no such kernel"},
    }
    assert "the script fails in another way" in flaws_with(**refusal, script="raise ValueError('a typo')")
    assert "hides a severe failure" in flaws_with(rank="rounding")
    results["failures"][-1]["verdict"] = "crash"
    assert "mixes the verdicts" in flaws_with()


def test_only_the_script_of_a_stray_memory_fault_may_hang_on_a_try(monkeypatch):
    finding = {"backend": "numpy", "verdict": "wrong-value", "smallest": {"message": ""}, "script": ""}
    outcomes = []

    def run(command, **_):
        if outcomes.pop(0) == "hangs":
            raise subprocess.TimeoutExpired(command, 1)
        return subprocess.CompletedProcess(command, 1, "", "AssertionError: wrong values")

    monkeypatch.setattr(subprocess, "run", run)
    outcomes[:] = "hangs", "fails"
    assert list(finding_scripts.of_the_script({**finding, "fills_memory": True})) == []
    outcomes[:] = "hangs", "fails"
    with pytest.raises(subprocess.TimeoutExpired):
        list(finding_scripts.of_the_script(finding))


def test_the_checks_refuse_a_report_in_which_a_backend_judged_nothing(sweep):
    run = sweep("--backend=numpy", "--case=add/float32/3,3", "--skip-op=add")
    with pytest.raises(SystemExit, match="numpy, which judged no case"):
        check(run.folder, None)


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        (["b_rank <= 1", "b_broadcast", "b_rank >= 1"], ["b's rank is 1", "b is broadcast"]),
        (["b_rank <= 2", "b_rank >= 1"], ["b's rank is at most 2", "b's rank is at least 1"]),
    ],
)
def test_bounds_that_meet_are_said_as_one_number(texts, said):
    assert phrases(list(map(parse_condition, texts)), "abc") == said
