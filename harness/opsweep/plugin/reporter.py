"""The controller's part: header, progress, results, summary and exit status."""

import json
import signal
import time
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from opsweep import __version__
from opsweep.findings.saving import save_findings
from opsweep.plugin.sweep import Sweep
from opsweep.report.html import render_report
from opsweep.report.job_summary import job_summary
from opsweep.report.terminal import summary_lines
from opsweep.report.wording import device_line, one_line
from opsweep.results.files import ReportFolderError, claim_folder, replace_file, save_results
from opsweep.results.tally import Results, Tally

_PROGRESS_SECONDS = 10
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A second Ctrl-C must not cost the report."""
    handlers = [signal.signal(number, signal.SIG_IGN) for number in _STOP_SIGNALS]
    try:
        yield
    finally:
        for number, handler in zip(_STOP_SIGNALS, handlers, strict=True):
            signal.signal(number, handler)


class Reporter:
    def __init__(self, config: pytest.Config, sweep: Sweep) -> None:
        try:
            claim_folder(sweep.settings.report_dir)
        except ReportFolderError as error:
            raise pytest.UsageError(str(error)) from None
        self._config = config
        self._sweep = sweep
        self._tally = Tally(sweep.settings, sweep.roster)
        self._planned_cases = 0
        self._last_progress = time.monotonic()
        self._results: Results | None = None
        self._report: Path | None = None
        # The summary stands in for pytest's list of failed items, unless that is asked for.
        if config.option.tbstyle == "auto":
            config.option.tbstyle = "no"
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        if terminal is not None and config.option.reportchars == "fE":
            terminal.reportchars = "Ew"
        # A cancelled CI job gets its report too.
        self._on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)

    def pytest_unconfigure(self) -> None:
        signal.signal(signal.SIGTERM, self._on_terminate)

    def pytest_report_header(self) -> list[str]:
        settings, roster = self._sweep.settings, self._sweep.roster
        lines = [f"opsweep {__version__}: depth {settings.selection.depth}, seed {settings.seed}"]
        lines += [
            f"{label}: {device_line(member.greeting.description)}" for label, member in roster.members.items()
        ]
        lines += [f"{spec.label}: not available: {reason}" for spec, reason in roster.absent]
        return list(map(one_line, lines))

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "opsweep"):
            record = json.loads(report.opsweep)
            self._planned_cases = record["planned_cases"]
            self._tally.add(record)
            self._show_progress()
        elif report.failed and "::test_backend_starts[" not in report.nodeid:
            # A fault of ours, or a pytest worker that died.
            self._tally.problems.append(f"{report.nodeid} gave no verdicts: {report.longreprtext[-1500:]}")

    def _show_progress(self) -> None:
        terminal: Any = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal is not None and time.monotonic() - self._last_progress > _PROGRESS_SECONDS:
            self._last_progress = time.monotonic()
            tally = self._tally
            terminal.write(
                f"\n{tally.cases:,} of {self._planned_cases:,} cases, {tally.new_failures:,} failed\n"
            )

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        option, folder = self._config.option, self._sweep.settings.report_dir
        was_stopped = exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
        with _uninterrupted():
            self._results = results = self._tally.results(
                planned_cases=self._sweep.planned_cases or self._planned_cases,
                filters={"marks": option.markexpr, "keywords": option.keyword},
                interrupted=was_stopped,
            )
        if results["failures"]:
            self._add_findings(results, rerun=not was_stopped)
        with _uninterrupted():
            try:
                folder.mkdir(parents=True, exist_ok=True)
                save_findings(folder, results)
                save_results(folder, results)
                replace_file(folder / "index.html", render_report(results))
                replace_file(folder / "summary.md", job_summary(results))
                self._report = folder / "index.html"
            except OSError as error:
                results["problems"].append(f"the report could not be written: {error}")
                results["status"] = "failed"
        if results["status"] != "passed" and exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        ):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _add_findings(self, results: Results, *, rerun: bool) -> None:
        """Whatever stops this, the verdicts still reach the report."""
        # A clean run does not pay even for the import.
        from opsweep.findings.assembly import add_findings

        sweep = self._sweep
        try:
            add_findings(results, sweep.groups, sweep.roster, sweep.settings, rerun=rerun)
        except KeyboardInterrupt:
            results["notices"].append("The run was stopped before its failures were grouped into findings.")
        except Exception:
            results["notices"].append(
                f"A fault in opsweep kept it from making findings: {traceback.format_exc(-3)}"
            )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        yield
        if self._results is not None:
            passed = self._results["status"] == "passed"
            terminalreporter.section(f"opsweep: {self._results['status']}", green=passed, red=not passed)
            for line in summary_lines(self._results, self._report):
                terminalreporter.line(line)
