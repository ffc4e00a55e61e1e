"""`opsweep run`: pytest on the sweep, shut off from the project in the current folder."""

import os
from pathlib import Path

import pytest

_PACKAGE = Path(__file__).resolve().parent.parent


def main(arguments: list[str]) -> int:
    for variable in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(variable, None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    own = [
        str(_PACKAGE / "test_sweep.py"),
        f"--config-file={_PACKAGE / 'pytest.ini'}",
        f"--rootdir={_PACKAGE}",
        f"--confcutdir={_PACKAGE}",
        "--import-mode=importlib",
        "--assert=plain",
        *("-p", "opsweep.plugin", "-p", "xdist", "-p", "no:cacheprovider"),
    ]
    return pytest.main([*own, *arguments])
