"""The last lines of a run."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from opsweep.known.notices import files_to_update
from opsweep.results.format import Results
from opsweep.results.wording import (
    REPEATS,
    caution_line,
    counts_line,
    coverage_line,
    failure_message,
    input_shapes_line,
    model_nodes_line,
    rank_line,
    rerun_command,
    second_opinion_line,
    uncovered,
    unoptimised_line,
    varied,
)
from opsweep.text import gist, one_line, printable

_SHOWN = 10


def summary_lines(results: Results, report: Path | None) -> Iterator[str]:
    yield from _finding_lines(results, report) if results["findings"] else _failure_lines(results)
    for label, backend in results["backends"].items():
        yield f"{printable(label)}: {counts_line(backend)}"
        for reason, count in backend["reasons"].get("skipped", {}).items():
            yield f"    {count:,} skipped: {one_line(reason)}"
    yield from _model_lines(results)
    if report:
        yield f"report: {report}"
    for problem in results["problems"]:
        yield f"ERROR: {one_line(problem, 1000)}"
    for notice in results["notices"]:
        yield f"NOTE: {one_line(notice, 1000)}"
    if report and results["complete"]:
        for file in files_to_update(results["backends"]):
            arguments = shlex.join([str(report.parent), f"--update={file}"])
            yield printable(f"update: opsweep draft-known {arguments}")


def _model_lines(results: Results) -> Iterator[str]:
    for model in results.get("models", ()):
        yield one_line(f"{model['file']}, with the inputs {input_shapes_line(model)}", 1000)
        for label, coverage in model.get("coverage", {}).items():
            yield f"    on {one_line(label)}: {coverage_line(model, coverage)}"
            for node_type, reason, names in (kinds := uncovered(model, coverage))[:_SHOWN]:
                yield " " * 8 + one_line(f"{len(names):,} {node_type}: {reason}")
            yield from [" " * 8 + "... and more, in the report"] * (len(kinds) > _SHOWN)


def _finding_lines(results: Results, report: Path | None) -> Iterator[str]:
    findings = [finding for finding in results["findings"] if not finding["known"]]
    for number, finding in enumerate(findings[:_SHOWN], 1):
        smallest = finding["smallest"]
        yield one_line(f"{number}. {finding['verdict']} on {finding['backend']}: {finding['trigger']}", 1000)
        facts = {
            "rank": rank_line(finding),
            "nodes": one_line(model_nodes_line(finding, 3), 1000),
            "smallest": smallest["case"],
            "": one_line(gist(finding["verdict"], smallest["message"])),
            "repeats": finding["repeats"] in ("sometimes", "not alone") and REPEATS[finding["repeats"]],
            "caution": caution_line(finding),
            "passes": finding["nearest_pass"],
            "diagnosis": finding["diagnosis"],
            "others": second_opinion_line(finding),
            "optimiser": unoptimised_line(finding),
            "rerun": smallest["command"],
            "script": report and str(report.parent / finding["reproducer"]),
            "model": report
            and next((str(report.parent / name) for name in finding.get("onnx_files", ())), ""),
        }
        yield from (
            f"   {name + ':' * bool(name):<11}{printable(text)}" for name, text in facts.items() if text
        )
        yield ""
    if len(findings) > _SHOWN:
        yield f"... and {len(findings) - _SHOWN:,} more findings, in the report"


def _failure_lines(results: Results) -> Iterator[str]:
    """For a run that was stopped before it had findings."""
    failures = [failure for failure in results["failures"] if not failure["known"]]
    for failure in varied(failures)[:_SHOWN]:
        yield one_line(f"{failure['verdict']} on {failure['backend']}: {failure['case']}", 3000)
        yield f"    {one_line(failure_message(failure, brief=True))}"
        yield f"    rerun: {printable(rerun_command(results, failure))}"
    if len(failures) > _SHOWN:
        yield f"... and {len(failures) - _SHOWN:,} more failures, all listed in results.json"
