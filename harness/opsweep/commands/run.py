"""`opsweep run`: pytest on the sweep, shut off from the project in the current folder."""

import pytest

from opsweep.plugin.isolation import SUITE, isolate


def main(arguments: list[str]) -> int:
    return pytest.main([str(SUITE), *isolate(), *arguments])
