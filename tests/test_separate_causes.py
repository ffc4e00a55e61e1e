"""One finding is one cause. benchmarks/planted_causes.py counts the same over selfcheck's faults."""

import re

import pytest
from planted_causes import alone

from checked_findings import PLANTED, findings_of
from opsweep.findings.diagnosis.wrong_arithmetic import own_mistakes
from opsweep.results.wording import caution_line
from opsweep_cases.parse import parse_case

QUICK = "--depth=quick"


def triggers_in(results):
    return [re.split(": ", each["trigger"])[0] for each in results["findings"]]


def test_a_parameter_and_a_value_are_two_causes(sweep):
    faults = "scatter_ignores_its_reduction+scatter_skips_negative_indices"
    results = findings_of(sweep, faults, "--op=scatter_elements", QUICK)
    reduction, negative = results["findings"]
    assert "when there is a reduction" in reduction["trigger"]
    assert "on negative indices" in negative["trigger"]
    assert "reduction" not in negative["smallest"]["case"]


def test_a_fault_on_either_side_comes_apart_from_one_of_long_rows(sweep):
    faults = "broadcast_row_is_read_past+long_row_keeps_its_first_vector"
    failing = ["3,1", "1x1x3,1x1", "scalar,1x2x5", "scalar,64", "3x1,3x65", "129,3x129", "40,40"]
    passing = [
        "3,3",
        "2x3,3",
        "5,2x5",
        "1,1",
        "2x1,1",
        "1x7,3x7",
        "3x1,2x3x1",
        "9,9",
        "2x17,2x17",
        "scalar,scalar",
    ]
    options = [f"--case=mul/uint8/{each}" for each in (*failing, *passing)]
    broadcast, long = triggers_in(findings_of(sweep, faults, *options))
    assert {*re.findall(r"(\w) is broadcast on the last axis", broadcast)} == {"a", "b"}
    assert long == "mul, when the output's last extent is at least 32"


def test_three_faults_of_one_operator_do_not_hide_under_a_trigger_that_says_nothing(sweep):
    faults = "new_axis_takes_the_first+backward_to_a_masked_end_is_shifted+masked_begin_counts"
    backward, new, masked = triggers_in(findings_of(sweep, faults, "--op=strided_slice", QUICK))
    assert "a stride is negative and an end mask is set" in backward
    assert "an axis is new" in new
    assert "a begin mask hides a begin other than 0" in masked


@pytest.mark.parametrize(
    ("fault", "condition"),
    [
        ("crop_begins_before_the_mask", "a begin mask hides a begin other than 0"),
        ("ellipsis_counts_from_padded_axes", "a position follows an ellipsis"),
        ("any_new_axis_bit_takes_the_first", "a new-axis bit is set"),
    ],
)
def test_a_misread_mask_is_one_finding_that_names_it(sweep, fault, condition):
    [trigger] = triggers_in(findings_of(sweep, fault, "--op=strided_slice", "--dtype=float32", QUICK))
    assert condition in trigger


def test_a_flag_that_the_smallest_case_needs_cuts_a_trigger_under_which_most_cases_fail(sweep):
    counted = [f"pads={pads}/count_include_pad=1" for pads in ("1,1", "2,2", "0,1")]
    others = ["pads=1,1/ceil_mode=1", "pads=1,1", "pads=0,1", "ceil_mode=1", "count_include_pad=1"]
    options = [
        f"--case=average_pool/float32/1x1x{extent}/kernel_shape=3/{each}"
        for extent in (3, 4, 5)
        for each in (*counted, *others)
    ]
    faults = "counted_padding_doubles_the_output+padded_ceiling_triples_the_output"
    findings = findings_of(sweep, faults, *options)["findings"]
    assert [{*each["selectors"]["when"][0]} for each in findings] == [
        {"count_include_pad", "padded"},
        {"ceil_mode", "padded"},
    ]


def test_fallbacks_go_by_the_layer_that_they_name(sweep):
    options = "--op=reduce_sum,reduce_max,tile,gather", "--dtype=float32", QUICK
    findings = findings_of(sweep, "leaves_layers_to_the_cpu", *options)["findings"]
    assert sorted(sorted(each["ops"]) for each in findings) == [
        ["gather"],
        ["reduce_max", "reduce_sum"],
        ["tile"],
    ]


def test_errors_that_differ_only_in_a_parameters_choice_are_one(sweep):
    [trigger] = triggers_in(findings_of(sweep, "refuses_same_padding", "--op=max_pool", QUICK))
    assert trigger.endswith("when the padding is SAME")


def test_a_fault_in_some_floats_takes_in_no_integers(sweep):
    shapes = [f"{rows}x{columns},{columns}" for rows in (2, 3, 4) for columns in (3, 5, 9)]
    options = [f"--case=less/{dtype}/{each}" for dtype in ("float32", "int8") for each in shapes]
    results = findings_of(sweep, "less_compares_bits+less_is_true_in_int8", *options)
    assert {tuple(each["dtypes"]) for each in results["findings"]} == {("float32",), ("int8",)}


def test_one_value_in_two_kinds_of_data_is_one_cause(sweep):
    results = findings_of(
        sweep, "zero_slope_is_no_slope", "--op=prelu", "--dtype=float32,int8,int16,int32", QUICK
    )
    assert triggers_in(results) == ["prelu, when x is negative and the slope is 0"]


def test_one_wrong_dtype_is_one_cause_in_any_operators(sweep):
    results = findings_of(
        sweep, "empty_half_is_float32", "--op=strided_slice,tile", "--dtype=float16,float32"
    )
    assert [each["ops"] for each in results["findings"]] == [["strided_slice", "tile"]]


def test_an_engine_with_one_type_has_one_finding(sweep):
    results = findings_of(sweep, "all_is_float32", "--op=add,abs,transpose", "--dtype=int32,float32", QUICK)
    assert triggers_in(results) == ["add, transpose and abs in int32"]


def test_operators_that_never_give_float32_stay_apart_from_those_that_may(sweep):
    results = findings_of(sweep, "all_is_float32", "--op=add,sub,mul,less,greater,equal", QUICK)
    assert sorted(sorted(each["ops"]) for each in results["findings"]) == [
        ["add", "mul", "sub"],
        ["equal", "greater", "less"],
    ]


def test_no_call_is_shown_that_leaves_out_the_value_that_matters(sweep):
    [finding] = findings_of(sweep, "one_infinity_spoils_all", "--case=neg/float32/3/values0=1,inf,3")[
        "findings"
    ]
    assert "inf" in finding["smallest"]["case"]
    assert "gave" not in finding["trigger"]


@pytest.mark.parametrize(
    "fault", ["slope-is-shared-by-the-batch", "folded-slice-ignores-direction", "start-wraps-twice"]
)
def test_a_fault_whose_trigger_no_traits_spell_is_not_cut_up(fault):
    assert len(alone(fault)) == 1


def test_a_misread_parameter_is_named(sweep):
    finding = findings_of(sweep, "gelu_is_always_approximate", "--op=gelu", "--dtype=float32")["findings"][0]
    assert finding["trigger"].startswith("gelu, when approximate is none")
    assert finding["diagnosis"] == "it ran as with approximate=tanh"
    # Most of its wrong elements are only slightly off, and shrinking must keep one that is not.
    assert re.fullmatch(r"gelu/float32/(1|scalar)/values0=-[\d.]+", finding["smallest"]["case"])


@pytest.mark.parametrize(
    ("case", "mistake"),
    [
        ("cumsum/float32/3/axis=0/reverse=1", "reverse was ignored"),
        ("gemm/float32/1x2,2x1/alpha=2", "alpha was ignored"),
        ("pad/float32/3/pads=1,1/mode=edge", "it ran as with mode=reflect"),
        ("depth_to_space/float32/1x4x1x1/blocksize=2", "it ran as with mode=crd"),
        ("resize/float32/3/sizes=5", "it ran as with nearest_mode=floor"),
        ("resize/float32/3/sizes=5/mode=cubic", "it ran as with cubic_coeff_a=-0.5"),
    ],
)
def test_any_operators_parameter_may_be_misread(case, mistake):
    assert mistake in [each.text for each in own_mistakes(parse_case(case), {})]


def test_a_fault_of_signs_spells_its_lone_elements(sweep):
    options = "--op=fmod", "--dtype=float32", QUICK
    finding = findings_of(sweep, "remainder_has_the_divisors_sign", *options)["findings"][0]
    assert "is negative: fmod(" in finding["trigger"]
    assert finding["diagnosis"] == "the remainder has the divisor's sign"


def test_the_example_leaves_an_empty_batch_and_a_rare_dtype_that_do_not_matter(sweep):
    shapes = ["0x2x2x2", "1x2x4x4", "2x1x5x3", "1x1x3x6"]
    options = [f"--case=max_pool/bfloat16/{each}/kernel_shape=3,3/pads=1,1,1,1" for each in shapes]
    [finding] = findings_of(sweep, "refuses_a_long_window", *options)["findings"]
    assert finding["smallest"]["case"].startswith("max_pool/float32/1x1x1/")


def test_a_lone_failure_is_not_put_down_to_a_side_effect_of_its_cause(sweep):
    padded = "kernel_shape=3,3,3/pads=1,1,1,1,1,1"
    cases = [f"2x2x2x2x3/{padded}", "2x2x2x2x3/kernel_shape=2,2,2", "2x2x2x3/kernel_shape=3,3/pads=1,1,1,1"]
    options = (f"--case=max_pool/float32/{each}" for each in cases)
    [finding] = findings_of(sweep, "refuses_a_long_window_in_3d", *options)["findings"]
    assert "a window is longer than its axis" in finding["trigger"]
    assert "padding" not in finding["trigger"]


def test_a_trigger_that_had_no_time_for_its_tests_says_so(sweep, monkeypatch):
    options = f"--backend={PLANTED}drops_tail", "--case=mul/float32/2x9,9", "--case=mul/float32/2,2"
    [tested] = sweep(*options).results["findings"]
    assert not caution_line(tested)
    monkeypatch.setenv("OPSWEEP_FINDINGS_SECONDS", "0")
    hurried = sweep(*options)
    [finding] = hurried.results["findings"]
    for text in (hurried.output, finding["markdown"], (hurried.folder / "index.html").read_text()):
        assert "Not all of its conditions were tested" in text
