"""The sweep's pytest items. They are not functions, whose fixtures would cost as much as a small group."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from opsweep.results.wording import counts_line
from opsweep.sweep.group_record import GroupRecord, failures_in
from opsweep.sweep.running import Turn
from opsweep.text import gist, one_line, printable

_CASES_NAMED = 20


def item_name(function: str, parameter: str) -> str:
    """As pytest names a parametrized test, so that ids, -k and JUnit read as they do in any suite."""
    return f"{function}[{parameter.encode('unicode_escape').decode()}]"


def group_item_name(label: str, group_name: str) -> str:
    return item_name("test_group", f"{label}-{group_name}")


def end_item(record: GroupRecord) -> None:
    """Raises pytest's outcome for the group, unless that is a pass."""
    known = sum(failure["known"] for failure in record["failures"])
    summary = counts_line({"counts": record["counts"], "known": known})
    new = [failure for failure in failures_in(record) if not failure["known"]]
    if new or record["problems"]:
        lines = [
            f"{each['verdict']}: {each['case']}: {gist(each['verdict'], each['message'])}"
            for each in new[:_CASES_NAMED]
        ]
        pytest.fail("\n".join(map(one_line, [summary, *record["problems"], *lines])), pytrace=False)
    if known:
        pytest.xfail(summary)
    if "pass" not in record["counts"]:
        pytest.skip(one_line("; ".join(reason for _, reason, _ in record["reasons"])))


class _Item(pytest.Item):
    def __init__(self, *, name: str, parent: pytest.Collector, **details: Any) -> None:
        # Left to build the id itself, pytest 9.2 would not match it with the one that --lf saved.
        super().__init__(name=name, parent=parent, nodeid=f"{parent.nodeid}::{name}", **details)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        """A verdict needs none of our frames. A fault of ours keeps its traceback."""
        if isinstance(excinfo.value, pytest.fail.Exception):
            return excinfo.getrepr(style="value", tbfilter=lambda info: info.traceback[-1:])
        return super().repr_failure(excinfo, style)


class GroupItem(_Item):
    def __init__(self, *, turn: Turn, run: Callable[[Turn], None], **details: Any) -> None:
        super().__init__(**details)
        self.turn = turn
        self._run = run

    def runtest(self) -> None:
        self._run(self.turn)


class UnstartedItem(_Item):
    """For a backend that was named and could not start, so that JUnit shows it."""

    def __init__(self, *, reason: str, **details: Any) -> None:
        super().__init__(**details)
        self._reason = reason

    def runtest(self) -> None:
        pytest.fail(printable(self._reason), pytrace=False)
