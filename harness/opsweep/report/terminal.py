"""The last lines of a run."""

from collections.abc import Iterator
from pathlib import Path

from opsweep.report.wording import (
    Record,
    counts_line,
    failure_message,
    one_line,
    printable,
    rerun_command,
    varied,
)

_FAILURES_SHOWN = 10


def summary_lines(results: Record, report: Path | None) -> Iterator[str]:
    failures = [failure for failure in results["failures"] if not failure["known"]]
    for failure in varied(failures)[:_FAILURES_SHOWN]:
        yield one_line(f"{failure['verdict']} on {failure['backend']}: {failure['case']}", 3000)
        yield f"    {one_line(failure_message(failure))}"
        yield f"    rerun: {printable(rerun_command(results, failure))}"
    if len(failures) > _FAILURES_SHOWN:
        yield f"... and {len(failures) - _FAILURES_SHOWN:,} more failures, all listed in results.json"
    if failures:
        yield ""
    for label, backend in results["backends"].items():
        yield f"{printable(label)}: {counts_line(backend)}"
        for reason, count in backend["reasons"].get("skipped", {}).items():
            yield f"    {count:,} skipped: {one_line(reason)}"
    if report:
        yield f"report: {report}"
    for problem in results["problems"]:
        yield f"ERROR: {one_line(problem, 1000)}"
    for notice in results["notices"]:
        yield f"NOTE: {notice}"
