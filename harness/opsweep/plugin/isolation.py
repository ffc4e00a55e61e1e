"""The arguments with which pytest runs the sweep and nothing of the project in its folder."""

import os
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parent.parent
SUITE = PACKAGE / "test_sweep.py"


class OwnCommand:
    """Among pytest's plugins, it marks a session of `opsweep run`, whose output is ours."""


def is_own_command(config: pytest.Config) -> bool:
    """With -v, even our own command lists pytest's items."""
    is_ours = any(isinstance(each, OwnCommand) for each in config.pluginmanager.get_plugins())
    return is_ours and config.option.verbose <= 0


def isolate() -> list[str]:
    """Clears this process's environment of pytest's settings, and gives the options that do the rest."""
    for variable in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(variable, None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return [
        f"--config-file={PACKAGE / 'isolated.ini'}",
        f"--rootdir={PACKAGE}",
        f"--confcutdir={PACKAGE}",
        "--import-mode=importlib",
        "--assert=plain",
        "--capture=sys",
        *("-popsweep.plugin", "-pxdist", "-pno:cacheprovider"),
    ]
