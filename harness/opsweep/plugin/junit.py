"""What JUnit XML must say of the run as a whole. pytest's own entries are only about groups."""

import os
from pathlib import Path

import pytest

from opsweep.plugin.isolation import SUITE
from opsweep.results.files import replace_file
from opsweep.results.format import Results
from opsweep.text import printable

_NAME = "test_run"
_UNFINISHED = f"""<?xml version="1.0" encoding="utf-8"?>
<testsuites><testsuite name="pytest" errors="1" failures="0" skipped="0" tests="1">\
<testcase classname="{SUITE.stem}" name="{_NAME}"><error message="The run has not finished."/></testcase>\
</testsuite></testsuites>
"""


def mark_unfinished(config: pytest.Config) -> None:
    """pytest writes the file at the end, and until then would leave the last run's. Raises OSError."""
    if text := getattr(config.option, "xmlpath", None):
        path = Path(os.path.expandvars(text)).expanduser().resolve()
        # It may be a pipe or a device.
        if path.is_file() or not path.exists():
            path.unlink(missing_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, _UNFINISHED)


def add_problems(config: pytest.Config, results: Results) -> None:
    """As one more test, with an error. Other plugins do not hear of it, since it is no item."""
    lines = results["problems"] + ["The run stopped early."] * (not results["complete"])
    writers = [each for each in config.pluginmanager.get_plugins() if type(each).__name__ == "LogXML"]
    for writer in writers if lines else ():
        node_id, text = f"{SUITE.name}::{_NAME}", printable("\n".join(lines))
        report = pytest.TestReport(node_id, (SUITE.name, 0, _NAME), {}, "failed", text, "setup")
        writer.pytest_runtest_logreport(report)
