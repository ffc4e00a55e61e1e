"""Turns groups and backends into pytest items, and runs them."""

import gc
import json
import time
from collections.abc import Generator, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import pytest

from opsweep.backend import BadOption
from opsweep.batches import in_running_order
from opsweep.driver.roster import Member, Roster
from opsweep.driver.specs import Spec
from opsweep.plugin.briefing import Briefing, Starter
from opsweep.report.wording import counts_line, device_line, one_line
from opsweep.running import Record, Turn, run_group, tags_of
from opsweep.settings import Settings
from opsweep.shards import Shard, deal, plan_digest
from opsweep_cases.groups import Group, plan_groups

SWEEP = pytest.StashKey["Sweep"]()
_CASES_NAMED = 20


class PlannedTurn(NamedTuple):
    """An item's one parameter: pytest spends a fifth of a millisecond on each."""

    sweep: "Sweep"
    group: Group
    member: Member


class Sweep:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config = config
        self._starter: Starter | None = None
        self._following: Turn | None = None
        self._record: Record | None = None
        self._controllers_plan: str | None = None
        # So far the command has been busy with its imports.
        self.began = time.monotonic() - time.thread_time()
        self.settings = settings
        self.roster = Roster(settings.case_timeout, settings.in_process)
        self.planned_cases = 0
        self.spared: list[str] = []  # the backends whose cases all fell to other shards

    @cached_property
    def groups(self) -> list[Group]:
        """Those of every shard."""
        return plan_groups(self.settings.selection)

    def enlist(self, specs: list[Spec], where: str = "") -> None:
        try:
            self.roster.enlist(specs)
        except BadOption as error:
            raise pytest.UsageError(one_line(str(error), 1000) + where) from None

    def follow(self, briefing: Briefing) -> None:
        """On one of xdist's workers, in place of `enlist`."""
        self.roster.adopt(json.loads(briefing["roster"]))
        self._starter = Starter(briefing, self.roster)
        self.roster.start = self._starter.start
        self._controllers_plan = briefing.get("plan")

    def pytest_sessionfinish(self) -> None:
        # pytest ends with a search for garbage, which need not go through every form and cached map.
        gc.freeze()

    def close(self) -> None:
        self.roster.close()
        if self._starter:
            self._starter.close()

    def backend_lines(self) -> list[str]:
        members = self.roster.members.items()
        lines = [f"{label}: {device_line(member.greeting.description)}" for label, member in members]
        lines += [f"{spec.label}: not available: {reason}" for spec, reason in self.roster.absent]
        return list(map(one_line, lines))

    def item_named(self, node_id: str) -> tuple[str, Group] | None:
        """Its backend's label and its group. xdist's controller has only the ids of items."""
        return self._items_by_id.get(node_id.partition("::test_group[")[2][:-1])

    @cached_property
    def _items_by_id(self) -> dict[str, tuple[str, Group]]:
        return {
            # As pytest escapes it.
            _item_id(label, group).encode("unicode_escape").decode(): (label, group)
            for label in self.roster.members
            for group in self.groups
        }

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if metafunc.definition.name == "test_group":
            # On one of xdist's workers, the backends start while the groups are planned.
            waking = self.roster.wake() if self._starter else iter(())
            metafunc.parametrize("turn", list(self._items()))
            list(waking)
        elif metafunc.definition.name == "test_backend_starts":
            reasons = [
                pytest.param(reason, id=spec.label) for spec, reason in self.roster.absent if spec.named
            ]
            metafunc.parametrize("reason", reasons)

    def _items(self) -> Iterator[Any]:
        is_named = bool(self.settings.selection.case_ids)
        for group in in_running_order(self.groups) if self.roster.members else ():
            for label, member in self.roster.members.items():
                # A variant is the plain case again to a backend that cannot tell them apart.
                if is_named or set(group.features) <= set(member.greeting.features):
                    marks = [getattr(pytest.mark, tag) for tag in tags_of(group, member)]
                    yield pytest.param(
                        PlannedTurn(self, group, member), id=_item_id(label, group), marks=marks
                    )

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        # pytest stands a skipped item in for an empty list of parameters.
        items[:] = [item for item in items if not _is_placeholder(item)]
        # No -m or -k may hide a backend that failed to start.
        unstarted = [item for item in items if "reason" in _parameters(item)]
        items[:] = [item for item in items if item not in unstarted]
        yield
        if self._controllers_plan and self._controllers_plan != plan_digest(self.groups):
            raise pytest.UsageError(
                "another machine's opsweep lists other cases; install the same one on all"
            )
        if self.settings.shard:
            self._keep_shard(items, self.settings.shard)
        items[:0] = unstarted
        self.planned_cases = sum(
            len(turn.group.forms) for item in items if (turn := _parameters(item).get("turn"))
        )

    def _keep_shard(self, items: list[pytest.Item], shard: Shard) -> None:
        """After -m and -k, so that an empty shard can be told from an empty selection."""
        numbers = deal(self.groups, shard.total)
        kept: list[pytest.Item] = []
        others: list[pytest.Item] = []
        busy: dict[str, bool] = {}  # for each backend with something to run, whether any of it is here
        for item in items:
            _, group, member = _parameters(item).get("turn", (None, None, None))
            is_here = group is None or numbers[group.name] == shard.number
            (kept if is_here else others).append(item)
            if group and member and set(tags_of(group, member)) <= set(self.settings.enabled_tags):
                busy[member.spec.label] = is_here or busy.get(member.spec.label, False)
        items[:] = kept
        self._config.hook.pytest_deselected(items=others)
        self.spared = [label for label, is_here in busy.items() if not is_here]
        getattr(self._config, "workeroutput", {})["opsweep_spared"] = self.spared

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, nextitem: pytest.Item | None) -> None:
        turn = _parameters(nextitem).get("turn") if nextitem else None
        self._following = (turn.group, turn.member) if turn else None

    def run(self, group: Group, member: Member) -> None:
        self._record = record = run_group(group, member, self.settings, self._following)
        record["planned_cases"] = self.planned_cases
        if self._starter and (target := self._starter.targets.get(member.spec.label)):
            for each in (record, *record["failures"]):
                each["target"] = target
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
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "call" and self._record:
            # xdist carries a report's extra attributes to the controller.
            report.opsweep = json.dumps(self._record)  # type: ignore[attr-defined]
            self._record = None
        return report


def _item_id(label: str, group: Group) -> str:
    return f"{label}-{group.name}"


def _parameters(item: pytest.Item) -> dict[str, Any]:
    is_ours = getattr(item, "originalname", "") in ("test_group", "test_backend_starts")
    return item.callspec.params if is_ours else {}  # type: ignore[attr-defined]


def _is_placeholder(item: pytest.Item) -> bool:
    return bool(_parameters(item)) and item.get_closest_marker("skip") is not None
