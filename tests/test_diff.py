"""`opsweep diff`, on real runs of a backend whose releases differ, and the reading of results files."""

import json
from collections import Counter
from copy import deepcopy
from functools import cache

import pytest

from opsweep.report.diff import diff_lines
from opsweep.results.comparison import compare
from opsweep.results.loading import ResultsError, load_results
from support import OPSWEEP, ROOT, run_command

RELEASE = f"--backend={ROOT}/tests/backends/showcase.py:Release"
SAMPLE = ROOT / "tests/samples/results-format-1.json"
NARROW = ("--depth=quick", "--family=broadcast", "--dtype=int16")
OPS = ("--op=add", "--op=sub", "--op=mul", "--op=min", "--op=max")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The run of a release with the given faults. Tests share it, and must not change it."""

    @cache
    def run(faults="", *options, ops=OPS):
        command = [*OPSWEEP, "run", RELEASE + faults, *NARROW, *ops, *options]
        return run_command(command, tmp_path_factory.mktemp("release"))

    return run


def tally(comparison):
    return Counter(
        (change.kind, change.case.split("/")[0], change.old, change.new, change.is_regression)
        for change in comparison.changes
    )


def only_backend(results):
    [backend] = results["backends"].values()
    return backend


def cases_of(run, op):
    return sum(only_backend(run.results)["ops"][op]["counts"].values())


def text_of(comparison):
    return "\n".join(diff_lines(comparison))


def from_another_opsweep(run, salt):
    """As if its groups held other cases than they do today."""
    results = deepcopy(run.results)
    for stored in only_backend(results)["groups"].values():
        stored[0] += salt
    return results


def test_each_kind_of_change_is_found(release):
    old, new = release(",wrong=sub+mul,lacks=max"), release(",wrong=add,raises=mul,lacks=min")
    assert tally(compare(old.results, new.results)) == {
        ("New failures", "add", "pass", "wrong-value", True): cases_of(old, "add"),
        ("Fixed", "sub", "wrong-value", "pass", False): cases_of(old, "sub"),
        ("Changed verdicts", "mul", "wrong-value", "error", False): cases_of(old, "mul"),
        ("Stopped running", "min", "pass", "unsupported", True): cases_of(old, "min"),
        ("Started running", "max", "unsupported", "pass", False): cases_of(old, "max"),
    }


def test_a_pass_that_became_unsupported_fails_the_command(release, opsweep):
    old, new = release(), release(",lacks=min")
    assert old.status == new.status == 0
    run = opsweep("diff", old.folder, new.folder / "results.json")
    assert run.status == 1
    assert f"pass -> unsupported: {cases_of(old, 'min')} cases, REGRESSION" in run.output
    assert "WARNING" not in run.output
    case = run.output.split("--case=")[1].split()[0]
    assert case.startswith("min/int16/")
    assert case in (run.folder / "diff.html").read_text(encoding="utf-8")


def test_fixes_and_old_failures_are_no_regression(release, opsweep):
    broken = release(",wrong=sub+mul,lacks=max")
    for new in (broken, release()):
        run = opsweep("diff", broken.folder, new.folder)
        assert run.status == 0
        assert f"no regression: {sum(broken.counts().values())} cases compared" in run.output


def test_a_failure_that_became_unsupported_is_not_called_fixed(release):
    comparison = compare(release(",wrong=min").results, release(",lacks=min").results)
    assert list(tally(comparison)) == [("Stopped running", "min", "wrong-value", "unsupported", False)]


def test_a_rule_does_not_excuse_a_case_that_passed(release):
    known = deepcopy(release(",wrong=min").results)
    for failure in known["failures"]:
        failure["known"] = True
    assert compare(release().results, known).status == "regressed"
    assert compare(release(",lacks=min").results, known).status == "no regression"


def test_other_seeds_and_a_narrower_list_get_warnings(release):
    old, new = release(), release("", "--seed=1", ops=("--op=add",))
    comparison = compare(old.results, new.results)
    assert (comparison.status, comparison.compared) == ("no regression", cases_of(old, "add"))
    assert comparison.unselected == old.counts()["pass"] - cases_of(old, "add")
    text = text_of(comparison)
    assert "WARNING: The seeds differ (0 and 1)" in text
    assert "WARNING: The case lists differ in ops" in text
    assert f"{comparison.unselected} of the old run's were not" in text


def test_a_case_is_matched_by_id_in_whatever_group_it_ran(release, sweep):
    case = release(",wrong=min").failures[-1]["case"]
    comparison = compare(release().results, sweep(f"{RELEASE},lacks=min", f"--case={case}").results)
    assert [(change.case, change.old, change.new) for change in comparison.changes] == [
        (case, "pass", "unsupported")
    ]


def test_cases_that_a_stopped_run_never_reached_are_regressions(release):
    comparison = compare(release().results, release(",raises=add", "-x").results)
    assert tally(comparison)["Stopped running", "max", "pass", "not run", True] == cases_of(release(), "max")
    assert "The new run stopped early" in text_of(comparison)


def test_backends_pair_by_label_and_a_missing_one_is_a_regression(release):
    both, one = release("", "--backend=numpy"), release()
    comparison = compare(both.results, one.results)
    assert {(change.backend, change.new) for change in comparison.changes} == {("numpy", "not run")}
    assert comparison.regressions == both.counts("numpy")["pass"]
    assert compare(one.results, both.results).status == "no regression"


def test_runs_with_no_case_in_common_prove_nothing(release, opsweep):
    run = opsweep("diff", release().folder, release(ops=("--op=div",)).folder)
    assert run.status == 2
    assert "no case in common" in run.output


def test_unknown_case_lists_are_never_declared_free_of_regressions(release):
    old = from_another_opsweep(release(), "a")
    for before, after in ((old, release(",lacks=min").results), (release().results, old)):
        comparison = compare(before, after)
        assert (comparison.status, comparison.untraced) == ("inconclusive", release().counts()["pass"])
        assert "no regression" not in text_of(comparison)
    assert compare(old, release(",wrong=min").results).regressions == cases_of(release(), "min")


@pytest.mark.parametrize("faults", [",lacks=min", ",wrong=min"])
def test_two_runs_with_the_same_unknown_list_are_compared_by_place(release, faults):
    comparison = compare(from_another_opsweep(release(), "a"), from_another_opsweep(release(faults), "a"))
    assert (comparison.regressions, comparison.untraced) == (cases_of(release(), "min"), 0)


def changed(**values):
    return lambda text: json.dumps(json.loads(text) | values)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda text: text[: len(text) // 2], "is truncated"),
        (lambda text: text[:4], "is truncated"),
        (lambda text: "", "is empty"),
        (lambda text: "<!doctype html>", "is not a results file"),
        (lambda text: "[" * 100_000, "is not a results file"),
        (lambda text: '{"format": 1, "tests": []}', "is not a results file"),
        (lambda text: '{"format": 2, "opsweep": "9.0"}', "has format 2, from opsweep 9.0"),
        (changed(backends=[]), r"is damaged: it has no valid \['backends'\]"),
        (changed(backends={}), "is damaged: a failure names"),
        (changed(failures=[7]), r"is damaged: it has no valid \['failures'\]\[0\]"),
        (lambda text: text.replace(" pass,", " passable,"), "has no valid verdicts"),
    ],
)
def test_an_unfit_file_gets_one_clear_line(tmp_path, spoil, complaint):
    (tmp_path / "results.json").write_text(spoil(SAMPLE.read_text()))
    with pytest.raises(ResultsError, match=complaint) as caught:
        load_results(tmp_path)
    assert str(caught.value).startswith(str(tmp_path / "results.json"))
    assert "\n" not in str(caught.value)


def test_a_missing_file_is_bad_usage(opsweep):
    run = opsweep("diff", SAMPLE, "nowhere")
    assert (run.status, run.output) == (4, "ERROR: nowhere does not exist\n")


def test_only_a_page_of_our_own_is_replaced(opsweep, tmp_path):
    assert [opsweep("diff", SAMPLE, SAMPLE).status for _ in range(2)] == [0, 0]
    (tmp_path / "diff.html").write_text("mine")
    assert opsweep("diff", SAMPLE, SAMPLE, "--report-dir=.").status == 4
    assert (tmp_path / "diff.html").read_text() == "mine"
