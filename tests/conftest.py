import os
from itertools import count

import pytest
from hypothesis import settings

from support import OPSWEEP, ROOT, run_command

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


def pytest_configure(config):
    # So that `python -m opsweep` runs this checkout, installed or not.
    roots = [str(ROOT / name) for name in ("cases", "references", "harness")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*roots, os.environ.get("PYTHONPATH")]))
    # So that no finding depends on the speed of the machine.
    os.environ["OPSWEEP_FINDINGS_SECONDS"] = "60"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("OPSWEEP_NO_SKIPS") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"OPSWEEP_NO_SKIPS forbids this skip: {report.longrepr}"
    return report


@pytest.fixture
def brief_findings(monkeypatch):
    """For a test that holds however far the shrinking gets."""
    monkeypatch.setenv("OPSWEEP_FINDINGS_SECONDS", "2")


@pytest.fixture
def opsweep(tmp_path):
    """Runs an `opsweep` command in an empty folder."""
    return lambda *arguments, env=None: run_command([*OPSWEEP, *map(str, arguments)], tmp_path, env=env)


@pytest.fixture
def sweep(tmp_path):
    """Runs `opsweep run`, each time with a report folder of its own."""
    numbers = count(1)

    def run(*options, env=None):
        folder = tmp_path / f"report-{next(numbers)}"
        return run_command([*OPSWEEP, "run", f"--report-dir={folder}", *options], tmp_path, folder, env)

    return run
