"""The suite that pytest collects. The plugin supplies the parameters."""

import pytest

from opsweep.driver.roster import Member
from opsweep.plugin.sweep import SWEEP
from opsweep.report.wording import printable
from opsweep_cases.groups import Group


def test_backend_starts(reason: str) -> None:
    """Collected only for a backend that was named and could not start, so that JUnit shows it."""
    pytest.fail(printable(reason), pytrace=False)


def test_group(request: pytest.FixtureRequest, group: Group, member: Member) -> None:
    request.config.stash[SWEEP].run(request.node, group, member)
