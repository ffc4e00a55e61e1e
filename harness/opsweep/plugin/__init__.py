"""The pytest plugin. It does nothing unless the sweep is among the things to collect."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Thread

import pytest

from opsweep import stop_signals
from opsweep.driver.specs import Spec
from opsweep.plugin.beginning import begin_run
from opsweep.plugin.isolation import SUITE
from opsweep.plugin.options import add_options, read_settings, read_specs, refuse_idle_options
from opsweep.plugin.sweep import Sweep
from opsweep.remote.run_description import settings_from
from opsweep.report.folder import ReportFolder
from opsweep.sweep.settings import TAGS
from opsweep.tuning import tune_process

# With these, pytest runs no case, so there is nothing to report.
_LISTING_OPTIONS = (
    "collectonly",
    "showfixtures",
    "show_fixtures_per_test",
    "setuponly",
    "setupplan",
    "cacheshow",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    for tag, meaning in TAGS.items():
        config.addinivalue_line("markers", f"{tag}: {meaning}")
    # Without a --dist, xdist would pass over --tx in silence, and the sweep would run here.
    is_controller = getattr(config.option, "tx", None) and not hasattr(config, "workerinput")
    if is_controller and config.option.dist == "no" and _collects_the_sweep(config):
        config.option.dist = "load"


@pytest.hookimpl(wrapper=True)
def pytest_sessionstart(session: pytest.Session) -> Generator[None, None, None]:
    config = session.config
    if run_description := getattr(config, "workerinput", {}).get("opsweep"):
        _register(Sweep(config, settings_from(run_description)), config).follow(run_description)
        return (yield)
    if not _collects_the_sweep(config):
        refuse_idle_options(config)
        return (yield)
    sweep = _register(Sweep(config, read_settings(config)), config)
    specs = read_specs(config)
    only_lists = any(getattr(config.option, name, False) for name in _LISTING_OPTIONS)
    folder = None if only_lists else begin_run(config, sweep.settings, sweep.running)
    stop_signals.release()
    try:
        _control(config, sweep, specs, folder)
        with _naming_unreachable_machines(config):
            return (yield)
    except pytest.UsageError:
        if folder:
            folder.restore()
        raise


@contextmanager
def _naming_unreachable_machines(config: pytest.Config) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # By name, since only a run with xdist's workers should pay for importing execnet.
        is_unreachable = isinstance(error, OSError) or type(error).__name__ == "HostNotFound"
        if is_unreachable and config.pluginmanager.has_plugin("dsession"):
            raise pytest.UsageError(f"--tx cannot reach its machine: {error}") from None
        raise


def _collects_the_sweep(config: pytest.Config) -> bool:
    paths = [(config.invocation_params.dir / argument.split("::")[0]).resolve() for argument in config.args]
    return any(SUITE.is_relative_to(path) for path in paths)


def _register(sweep: Sweep, config: pytest.Config) -> Sweep:
    tune_process()
    config.add_cleanup(sweep.close)
    config.pluginmanager.register(sweep)
    return sweep


def _load_report_code() -> None:
    """This takes about as long as a worker's start, and would be a quarter of a short run."""
    for name in ("plugin.reporter", "report.html", "report.job_summary"):
        import_module(f"opsweep.{name}")
    import_module("opsweep.report.rendering").load_templates()


def _prepare(sweep: Sweep) -> None:
    # Whatever goes wrong here does so again where it is needed, and is reported there.
    with suppress(Exception):
        _load_report_code()
        _ = sweep.opening


def _control(config: pytest.Config, sweep: Sweep, specs: list[Spec], folder: ReportFolder | None) -> None:
    """Each import here is one that xdist's workers, or a run without them, are spared."""
    nodes = None
    if config.pluginmanager.has_plugin("dsession"):
        from opsweep.plugin.xdist_workers import Nodes

        config.pluginmanager.register(nodes := Nodes(config, sweep, specs))
    else:
        # A daemon, so that a backend that cannot start is reported without waiting for the plan.
        meanwhile = Thread(target=_prepare, args=(sweep,), daemon=True)
        meanwhile.start()
        sweep.enlist(specs)
        meanwhile.join()
    if folder:
        from opsweep.plugin.reporter import Reporter

        config.pluginmanager.register(Reporter(config, sweep, nodes, folder))
