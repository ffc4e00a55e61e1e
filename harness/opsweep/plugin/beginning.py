"""The first thing that a run does: it makes sure that it cannot be taken for the last one."""

import errno
from contextlib import ExitStack

import pytest

from opsweep import stop_signals
from opsweep.driver.running_backends import RunningBackends
from opsweep.plugin.junit import mark_unfinished
from opsweep.report.folder import ReportFolder
from opsweep.results.files import ReportFolderError, blaming_folder
from opsweep.sweep.settings import Settings
from opsweep.sweep.tally import Tally

_UNFINISHED = (
    "This run has not finished: it is still going, or it was stopped before it could write a report."
)


def begin_run(config: pytest.Config, settings: Settings, running: RunningBackends) -> ReportFolder:
    config.add_cleanup((cleanup := ExitStack()).close)
    cleanup.enter_context(stop_signals.interrupting())
    folder = ReportFolder(settings.report_dir)
    nothing = Tally(settings, running).results(
        planned_cases=0,
        marks=config.option.markexpr,
        keywords=config.option.keyword,
        interrupted=True,
        spared=(),
    )
    try:
        _mark_junit_file(config, folder)
        folder.clear()
        with blaming_folder(folder.path):
            folder.write_notice(nothing, _UNFINISHED)
    except ReportFolderError as error:
        raise pytest.UsageError(str(error)) from None
    return folder


def _mark_junit_file(config: pytest.Config, folder: ReportFolder) -> None:
    try:
        mark_unfinished(config)
    except OSError as error:
        # A mistyped path costs no report. A sound command on a full disk must not leave an old pass.
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            folder.clear()
        raise pytest.UsageError(f"cannot write {config.option.xmlpath}: {error.strerror}") from None
