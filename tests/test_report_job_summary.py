"""summary.md."""

import re

from opsweep.report.job_summary import job_summary
from opsweep.results.loading import load_results
from support import ROOT

SAMPLE = ROOT / "tests/samples/results-format-1.json"
CASES = ("--case=add/int16/2x3,2x1", "--case=div/float32/3,3", "--case=min/int8/3,3")


def without_code_spans(markdown):
    return re.sub(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", "", markdown)


def test_it_has_the_outcome_the_counts_and_each_finding(sweep):
    run = sweep(f"--backend={ROOT}/tests/backends/showcase.py:Faulty", "--backend=numpy", *CASES)
    summary = (run.folder / "summary.md").read_text(encoding="utf-8")
    assert summary.startswith("<!-- opsweep -->\n## ❌ opsweep: failed\n")
    assert "| `Example device, version 1.2.3` | `it says so` | 2 | 0 | 0 | 1 | 0 |" in summary
    assert "| unproven | 0 | 0 | 3 | 0 | 0 |" in summary
    assert len(run.results["findings"]) == 2
    for finding in run.results["findings"]:
        assert f"- Trigger: `{finding['trigger']}`" in summary
        assert f"- Rerun: `{finding['smallest']['command']}`" in summary


def test_text_from_a_backend_stays_in_code_spans_and_in_its_cell(sweep):
    run = sweep(f"--backend={ROOT}/tests/backends/showcase.py:Marked", *CASES)
    summary = (run.folder / "summary.md").read_text(encoding="utf-8").removeprefix("<!-- opsweep -->")
    assert "<img" in summary
    assert "<" not in without_code_spans(summary)
    assert "\x1b" not in summary
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in summary.splitlines() if line[:1] == "|"} == {9}


def test_failures_without_findings_are_named():
    results = load_results(SAMPLE)
    failures = [failure | {"finding": None} for failure in results["failures"]]
    summary = job_summary(results | {"findings": [], "failures": failures})
    assert f"--case={failures[0]['case']}`" in summary
    assert f"results.json has {len(failures) - 10} more failures." in summary


def test_it_stays_within_what_github_takes():
    results = load_results(SAMPLE)
    finding = results["findings"][0] | {"trigger": "é" * 9000}
    summary = job_summary(results | {"findings": [finding] * 5000, "problems": ["é" * 9000] * 5000})
    assert len(summary.encode()) < 2**20
    assert "results.json has 4,970 more findings." in summary


def test_a_summary_of_the_users_own_is_not_replaced(opsweep, tmp_path):
    (tmp_path / "summary.md").write_text("My notes")
    run = opsweep("run", "--backend=numpy", CASES[0], "--report-dir=.")
    assert run.status == 4
    assert (tmp_path / "summary.md").read_text() == "My notes"
