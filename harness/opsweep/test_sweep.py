"""The suite that pytest collects. The plugin supplies the parameters."""

import pytest

from opsweep.plugin.sweep import PlannedTurn
from opsweep.report.wording import printable


def test_backend_starts(reason: str) -> None:
    """Collected only for a backend that was named and could not start, so that JUnit shows it."""
    pytest.fail(printable(reason), pytrace=False)


def test_group(turn: PlannedTurn) -> None:
    turn.sweep.run(turn.group, turn.member)
