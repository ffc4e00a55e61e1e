"""The controller's part: header, progress, results, summary and exit status."""

import json
from collections.abc import Generator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from opsweep import __version__
from opsweep.findings.explaining import explain_failures
from opsweep.models.coverage import add_coverage
from opsweep.plugin.isolation import is_own_command
from opsweep.plugin.junit import add_problems
from opsweep.plugin.progress import Progress
from opsweep.plugin.sweep import Sweep
from opsweep.report.folder import ReportFolder
from opsweep.report.terminal import summary_lines
from opsweep.results.format import Results
from opsweep.results.wording import headline
from opsweep.stop_signals import uninterrupted
from opsweep.sweep.shard_description import describe_part
from opsweep.sweep.tally import Tally
from opsweep.text import counted, one_line

if TYPE_CHECKING:
    from opsweep.plugin.xdist_workers import Nodes


class Reporter:
    def __init__(
        self, config: pytest.Config, sweep: Sweep, nodes: "Nodes | None", folder: ReportFolder
    ) -> None:
        self._folder = folder
        self._config = config
        self._sweep = sweep
        self._tally = Tally(sweep.settings, sweep.running)
        self._nodes = nodes
        self._planned_cases = 0
        self._collected: Sequence[str] = ()
        self._recorded: set[str] = set()
        self._deaths: list[str] = []
        self._results: Results | None = None
        self._report: Path | None = None
        self._was_signalled = False
        # The summary stands in for pytest's list of failed items, unless that is asked for.
        if config.option.tbstyle == "auto":
            config.option.tbstyle = "no"
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        if terminal is not None and config.option.reportchars == "fE":
            terminal.reportchars = "Ew"
        self._is_alone = is_own_command(config) and terminal is not None
        self._owes_header = self._is_alone and config.option.verbose == 0
        self._terminal: Any = terminal
        self._progress = Progress(terminal, is_alone=self._is_alone) if terminal else None
        if self._is_alone:
            # So quiet, pytest leaves out its header and its count of items.
            config.option.verbose = -2

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        for line in self.pytest_report_header() if self._owes_header else ():
            self._terminal.line(line)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, Any, Any]:
        status = yield
        return (status[0], "", "") if self._is_alone else status

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # xdist obeys -x by raising a subclass.
        self._was_signalled = excinfo.type is KeyboardInterrupt

    def pytest_report_header(self) -> list[str]:
        settings = self._sweep.settings
        shard = f", shard {settings.shard}" if settings.shard else ""
        budget = f", budget {settings.budget:,}" if settings.budget else ""
        cases = (
            counted(len(settings.models), "model") if settings.models else f"depth {settings.selection.depth}"
        )
        title = f"opsweep {__version__}: {cases}, seed {settings.seed}{budget}{shard}"
        return [title, *self._sweep.backend_lines()]

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._collected = ids

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error not in (None, "keyboard-interrupt"):
            self._deaths.append(f"pytest's worker {node.gateway.id} died: {str(error)[-1500:]}")

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "opsweep"):
            record = json.loads(report.opsweep)
            self._planned_cases = record.get("planned_cases", 0)
            self._recorded.add(report.nodeid)
            self._tally.add(record)
            if self._progress:
                self._progress.advance(self._tally.cases, self._planned_cases, self._tally.new_failures)
        elif report.failed and "::test_backend_starts[" not in report.nodeid:
            # A fault of ours, or a pytest worker that died.
            self._tally.problems.append(f"{self._loss(report.nodeid)}: {report.longreprtext[-1500:]}")

    def _loss(self, node_id: str) -> str:
        if node_id in self._recorded or not (item := self._sweep.item_named(node_id)):
            return f"{node_id} failed"
        label, group = item
        cases = counted(len(group.configurations), "case")
        return f"no verdict on {label} for the {cases} of group {group.name}"

    # First, while xdist still has its gateways to other machines.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if exitstatus == pytest.ExitCode.USAGE_ERROR:
            self._folder.restore()
            return
        if exitstatus == pytest.ExitCode.INTERRUPTED and session.shouldfail and not self._was_signalled:
            exitstatus = pytest.ExitCode.TESTS_FAILED
        sweep = self._sweep
        was_stopped = exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
        with uninterrupted():
            self._results = results = self._add_up(was_stopped)
        if results["failures"]:
            # After Ctrl-C, nobody wants to wait for cases to run again.
            began = None if was_stopped else sweep.began
            if self._progress and self._is_alone:
                self._progress.say(f"sorting {counted(len(results['failures']), 'failure')} into findings")
            with self._nodes.backends_at_hand(results) if self._nodes else nullcontext():
                if explain_failures(results, sweep.groups, sweep.running, sweep.settings, began=began):
                    exitstatus = pytest.ExitCode.INTERRUPTED
                    results["complete"] = False
                    results["status"] = results["status"].replace("passed", "incomplete")
        if self._progress:
            self._progress.end()
        with uninterrupted():
            if models := sweep.settings.models:
                add_coverage(results, models, sweep.groups)
            self._report = self._folder.publish(results)
            add_problems(self._config, results)
        if exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            exitstatus = pytest.ExitCode.OK if results["status"] == "passed" else pytest.ExitCode.TESTS_FAILED
        session.exitstatus = exitstatus

    def _add_up(self, was_stopped: bool) -> Results:
        sweep, option = self._sweep, self._config.option
        items = filter(None, map(sweep.item_named, self._collected))
        planned = (
            sweep.planned_cases or self._planned_cases or sum(len(group.configurations) for _, group in items)
        )
        for record in sweep.undeclared_records():
            self._tally.add(record)
            planned += sum(record["counts"].values())
        # A death that cost a group is a problem already, and one that cost nothing is worth only a note.
        is_lifeless = bool(self._deaths) and not self._collected
        self._tally.problems += self._deaths * is_lifeless
        results = self._tally.results(
            planned_cases=planned if sweep.is_collected else None,
            marks=option.markexpr,
            keywords=option.keyword,
            interrupted=was_stopped or is_lifeless,
            spared=sweep.spared,
        )
        results["notices"] += self._deaths * (not is_lifeless)
        if sweep.settings.shard:
            origins = self._nodes.origins if self._nodes else {}
            results["part"] = describe_part(sweep.groups, sweep.running, sweep.settings, planned, origins)
        return results

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        yield
        if self._results is not None:
            passed = self._results["status"] == "passed"
            terminalreporter.section(f"opsweep: {self._results['status']}", green=passed, red=not passed)
            for line in summary_lines(self._results, self._report):
                terminalreporter.line(line)
            if self._is_alone:
                verdict = f"{self._results['status'].capitalize()}. {headline(self._results)}"
                terminalreporter.line(one_line(verdict, 1000), green=passed, red=not passed, bold=True)
