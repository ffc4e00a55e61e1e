"""The pytest plugin. It does nothing unless the sweep is among the things to collect."""

from pathlib import Path

import pytest

from opsweep.plugin.options import add_options, read_settings, read_specs
from opsweep.plugin.sweep import SWEEP, Sweep
from opsweep.tuning import tune_process

SUITE = Path(__file__).resolve().parent.parent / "test_sweep.py"


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "long: rank above 4 on a CUDA device")
    config.addinivalue_line("markers", "large: hundreds of megabytes")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    paths = [(config.invocation_params.dir / argument.split("::")[0]).resolve() for argument in config.args]
    if not any(SUITE.is_relative_to(path) for path in paths):
        return
    tune_process()
    config.stash[SWEEP] = sweep = Sweep(config, read_settings(config))
    config.add_cleanup(sweep.roster.close)
    sweep.enlist(read_specs(config))
    config.pluginmanager.register(sweep)
    if not hasattr(config, "workerinput") and not config.option.collectonly:
        # Only the controller reports, and xdist's workers are spared the imports.
        from opsweep.plugin.reporter import Reporter

        config.pluginmanager.register(Reporter(config, sweep))
