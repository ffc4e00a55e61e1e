"""Turns groups and backends into pytest items, and runs them."""

import json
from collections.abc import Generator, Iterator
from functools import cached_property
from typing import Any

import pytest

from opsweep.backend import BadOption
from opsweep.driver.roster import Member, Roster
from opsweep.driver.specs import Spec
from opsweep.report.wording import counts_line, one_line
from opsweep.running import Record, run_group, tags_of
from opsweep.settings import Settings
from opsweep_cases.groups import Group, plan_groups

SWEEP = pytest.StashKey["Sweep"]()
_RECORD = pytest.StashKey[Record]()
_CASES_NAMED = 20


class Sweep:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config = config
        self.settings = settings
        self.roster = Roster(settings.case_timeout, settings.in_process)
        self.planned_cases = 0

    @cached_property
    def groups(self) -> list[Group]:
        return plan_groups(self.settings.selection)

    def enlist(self, specs: list[Spec]) -> None:
        if hasattr(self._config, "workerinput"):
            self.roster.adopt(json.loads(self._config.workerinput["opsweep"]))
            return
        try:
            self.roster.enlist(specs)
        except BadOption as error:
            raise pytest.UsageError(one_line(str(error), 1000)) from None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["opsweep"] = json.dumps(self.roster.to_wire())
        self.roster.close()

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if metafunc.definition.name == "test_group":
            metafunc.parametrize(("group", "member"), list(self._items()))
        elif metafunc.definition.name == "test_backend_starts":
            reasons = [
                pytest.param(reason, id=spec.label) for spec, reason in self.roster.absent if spec.named
            ]
            metafunc.parametrize("reason", reasons)

    def _items(self) -> Iterator[Any]:
        is_named = bool(self.settings.selection.case_ids)
        for group in self.groups if self.roster.members else ():
            for label, member in self.roster.members.items():
                # A variant is the plain case again to a backend that cannot tell them apart.
                if is_named or set(group.features) <= set(member.greeting.features):
                    marks = [getattr(pytest.mark, tag) for tag in tags_of(group, member)]
                    yield pytest.param(group, member, id=f"{label}-{group.name}", marks=marks)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        # pytest stands a skipped item in for an empty list of parameters.
        items[:] = [item for item in items if not _is_placeholder(item)]
        # No -m or -k may hide a backend that failed to start.
        unstarted = [item for item in items if "reason" in _parameters(item)]
        items[:] = [item for item in items if item not in unstarted]
        yield
        items[:0] = unstarted
        self.planned_cases = sum(
            len(group.forms) for item in items if (group := _parameters(item).get("group"))
        )

    def run(self, item: pytest.Item, group: Group, member: Member) -> None:
        item.stash[_RECORD] = record = run_group(group, member, self.settings)
        record["planned_cases"] = self.planned_cases
        known = sum(failure["known"] for failure in record["failures"])
        summary = counts_line({"counts": record["counts"], "known": known})
        new = [failure for failure in record["failures"] if not failure["known"]]
        if new or record["problems"]:
            lines = [f"{each['verdict']}: {each['case']}: {each['message']}" for each in new[:_CASES_NAMED]]
            pytest.fail("\n".join(map(one_line, [summary, *record["problems"], *lines])), pytrace=False)
        if known:
            pytest.xfail(summary)
        if "pass" not in record["counts"]:
            pytest.skip(one_line("; ".join(reason for _, reason, _ in record["reasons"])))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "call" and _RECORD in item.stash:
            # xdist carries a report's extra attributes to the controller.
            report.opsweep = json.dumps(item.stash[_RECORD])  # type: ignore[attr-defined]
            del item.stash[_RECORD]
        return report


def _parameters(item: pytest.Item) -> dict[str, Any]:
    is_ours = getattr(item, "originalname", "") in ("test_group", "test_backend_starts")
    return item.callspec.params if is_ours else {}  # type: ignore[attr-defined]


def _is_placeholder(item: pytest.Item) -> bool:
    return bool(_parameters(item)) and item.get_closest_marker("skip") is not None
