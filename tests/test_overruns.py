"""Whether an overrun is noticed depends on the heap. What its finding says must not."""

from dataclasses import replace

import pytest
from regrouping import regroup, started

from checked_findings import PLANTED, findings_of


def test_a_crash_is_not_shrunk_to_one_that_another_heap_hides(sweep):
    results = findings_of(sweep, "small_overruns_are_noticed_by_luck", "--case=sub/float32/9,9")
    [finding] = results["findings"]
    assert (finding["smallest"]["case"], finding["repeats"]) == ("sub/float32/9,9", "always")
    assert "--check-heap" in finding["smallest"]["command"]


def test_a_crash_that_no_case_shows_on_every_heap_is_not_said_to_repeat(sweep):
    results = findings_of(sweep, "small_overruns_are_noticed_by_luck", "--case=sub/float32/3,3")
    assert [each["repeats"] for each in results["findings"]] == ["sometimes"]


def test_a_crash_that_every_heap_shows_is_shrunk(sweep):
    [finding] = findings_of(sweep, "sub_damages_the_heap", "--case=sub/float32/9,9")["findings"]
    assert (finding["smallest"]["case"], finding["repeats"]) == ("sub/float32/scalar,scalar", "always")


@pytest.mark.parametrize(
    ("fault", "repeats", "options"),
    [
        ("sub_damages_the_heap", "always", "--check-heap --case=sub/float32/3,3"),
        ("small_overruns_are_noticed_by_luck", "sometimes", "--case=sub/float32/scalar,scalar"),
        ("aborts_once", "not alone", "--op=sub"),
    ],
)
def test_a_crash_that_the_sweep_could_not_repeat_alone_is_tried_again(
    sweep, monkeypatch, tmp_path, fault, repeats, options
):
    monkeypatch.chdir(tmp_path)
    results = sweep(f"--backend={PLANTED}{fault}", "--case=sub/float32/3,3").results
    [failure] = results["failures"]
    failure.update(needs_other_cases=True, rerun_options="--op=sub")
    with started(*results["backends"]) as running:
        regroup("", results, running)
    [finding] = results["findings"]
    assert finding["repeats"] == repeats
    assert finding["smallest"]["command"].endswith(options)


def test_a_case_that_passed_alone_by_chance_is_not_said_to_need_others_on_any_device(
    sweep, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    backend = f"--backend={PLANTED}swapped_in_every_other_process"
    [failure] = (results := sweep(backend, "--case=sub/float32/3,3").results)["failures"]
    failure.update(needs_other_cases=True, rerun_options="--op=sub")
    with started(*results["backends"]) as running:
        [backend] = running.backends.values()
        backend.greeting = replace(backend.greeting, device="cuda")
        regroup("", results, running)
    [finding] = results["findings"]
    assert (finding["repeats"], finding["needs_other_cases"]) == ("sometimes", False)
    assert "--op=sub" not in finding["script"]


def test_another_failure_of_an_operator_that_overruns_is_tried_on_other_heaps(sweep):
    cases = [f"--case=sub/{dtype}/3,3" for dtype in ("float32", "int8")]
    findings = findings_of(sweep, "overrun_changes_a_dtype", *cases)["findings"]
    assert {each["verdict"]: each["repeats"] for each in findings} == {
        "crash": "always",
        "wrong-dtype": "sometimes",
    }
