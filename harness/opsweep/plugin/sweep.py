"""Turns groups and backends into pytest items, and runs them."""

import gc
import json
import time
from collections.abc import Generator, Iterable
from concurrent.futures import wait
from dataclasses import replace
from functools import cached_property

import pytest

from opsweep.backend import BadOption
from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.specs import Spec
from opsweep.judging.batch_cache import in_running_order
from opsweep.plugin.choosing import chosen, turns_for
from opsweep.plugin.isolation import SUITE, is_own_command
from opsweep.plugin.items import GroupItem, UnstartedItem, end_item, group_item_name, item_name
from opsweep.remote.run_description import RunDescription, Starter
from opsweep.results.wording import device_line
from opsweep.sweep.group_record import GroupRecord, failures_in, record_without_running
from opsweep.sweep.listing import Listing
from opsweep.sweep.running import Turn, run_group, tags_of
from opsweep.sweep.settings import Settings
from opsweep.sweep.shards import Shard, deal, plan_digest
from opsweep.text import one_line
from opsweep.verdicts import UNDECLARED
from opsweep_cases.groups import Group, opening_groups


class Sweep:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config = config
        self._starter: Starter | None = None
        self._following: Turn | None = None
        self._record: GroupRecord | None = None
        self._controllers_plan: str | None = None
        # Until the groups that follow the opening ones have their items.
        self._awaiting_items: pytest.Collector | None = None
        # So far the command has been busy with its imports.
        self.began = time.monotonic() - time.thread_time()
        self.settings = settings
        self.running = RunningBackends(settings.case_timeout, settings.in_process)
        self.planned_cases = 0
        self.spared: list[str] = []  # the backends whose cases all fell to other shards

    @cached_property
    def opening(self) -> list[Group]:
        return opening_groups(self.settings.selection)

    @cached_property
    def _listing(self) -> Listing:
        selection, backends = self.settings.selection, self.running.backends.values()
        # A shard's groups depend on all the others.
        if not self.settings.shard and all(each.greeting.supported_operators is None for each in backends):
            selection = replace(selection, first_cases_only=True)
        return Listing(selection)

    @property
    def is_collected(self) -> bool:
        return self._awaiting_items is None

    @property
    def groups(self) -> list[Group]:
        """Those of every shard, as far as they are collected. The backends must be known."""
        return self._listing.groups() if self.is_collected else self.opening

    def enlist(self, specs: list[Spec], where: str = "") -> None:
        try:
            self.running.enlist(specs)
        except BadOption as error:
            raise pytest.UsageError(one_line(str(error), 1000) + where) from None

    def follow(self, run_description: RunDescription) -> None:
        """On one of xdist's workers, in place of `enlist`."""
        self.running.adopt(json.loads(run_description["backends"]))
        self._starter = Starter(run_description, self.running)
        self.running.start = self._starter.start
        self._controllers_plan = run_description.get("plan")

    def pytest_sessionfinish(self) -> None:
        # pytest ends with a search for garbage, which need not go through every configuration and cached map.
        gc.freeze()

    def close(self) -> None:
        self.running.close()
        if self._starter:
            self._starter.close()

    def backend_lines(self) -> list[str]:
        backends = self.running.backends.items()
        lines = [f"{label}: {device_line(backend.greeting.description)}" for label, backend in backends]
        lines += [f"{spec.label}: not available: {reason}" for spec, reason in self.running.absent]
        return list(map(one_line, lines))

    def item_named(self, node_id: str) -> tuple[str, Group] | None:
        """Its backend's label and its group. xdist's controller has only the ids of items."""
        return self._items_by_name.get(node_id.partition("::")[2])

    @cached_property
    def _items_by_name(self) -> dict[str, tuple[str, Group]]:
        labels = self.running.backends
        return {
            group_item_name(label, group.name): (label, group) for label in labels for group in self.groups
        }

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        if name != "test_group" or collector.path.resolve() != SUITE:
            return None
        # On one of xdist's workers, the backends start while the groups are planned.
        waking = self.running.wake() if self._starter else []
        items: list[pytest.Item] = [
            UnstartedItem.from_parent(
                collector, name=item_name("test_backend_starts", spec.label), reason=reason
            )
            for spec, reason in self.running.absent
            if spec.named
        ]
        if self._may_start_early and self.running.backends and self.opening:
            self._awaiting_items = collector
        items += self._items(collector, self.groups if self.running.backends else [])
        wait(waking)
        return items

    @property
    def _may_start_early(self) -> bool:
        """pytest's own output, xdist, a shard and a budget each need all of the items first."""
        needs_all = self._config.option.collectonly or self.settings.shard or self.settings.budget
        return is_own_command(self._config) and not self._starter and not needs_all

    def _collect_the_rest(self, session: pytest.Session) -> None:
        """pytest's loop goes on to the items that join its list."""
        if collector := self._awaiting_items:
            names = {group.name for group in self.opening}
            items = self._items(
                collector, [each for each in self._listing.groups() if each.name not in names]
            )
            self._config.hook.pytest_collection_modifyitems(session=session, config=self._config, items=items)
            session.items += items
            session.testscollected += len(items)
            self._awaiting_items = None

    def _items(self, collector: pytest.Collector, groups: Iterable[Group]) -> list[pytest.Item]:
        return [self._item(collector, turn) for turn in self._turns(groups) if turn.is_declared]

    def _turns(self, groups: Iterable[Group]) -> Iterable[Turn]:
        filters = self._config.option.markexpr, self._config.option.keyword
        return turns_for(in_running_order(groups), self.running, self.settings, *filters)

    def undeclared_records(self) -> list[GroupRecord]:
        """For the groups that have no item, since their backend does not declare them."""
        # xdist's controller would otherwise list every case, which takes seconds at the full depth.
        if self.settings.budget or all(
            each.greeting.supports_everything for each in self.running.backends.values()
        ):
            return []
        turns = [turn for turn in self._turns(self.groups) if not turn.is_declared]
        if turns and (shard := self.settings.shard):
            numbers = deal(self.groups, shard.total)
            turns = [turn for turn in turns if numbers[turn.group.name] == shard.number]
        option = self._config.option
        return [
            record_without_running(*turn, UNDECLARED)
            for turn in chosen(turns, option.markexpr, option.keyword)
        ]

    def _item(self, collector: pytest.Collector, turn: Turn) -> GroupItem:
        name = group_item_name(turn.backend.spec.label, turn.group.name)
        item = GroupItem.from_parent(collector, name=name, turn=turn, run=self._run)
        for tag in tags_of(*turn):
            item.add_marker(tag)
        return item

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        # No -m or -k may hide a backend that failed to start.
        unstarted = [item for item in items if isinstance(item, UnstartedItem)]
        items[:] = [item for item in items if not isinstance(item, UnstartedItem)]
        yield
        if self._controllers_plan and self._controllers_plan != plan_digest(self.groups):
            raise pytest.UsageError(
                "another machine's opsweep lists other cases; install the same one on all"
            )
        if self.settings.shard:
            self._keep_shard(items, self.settings.shard)
        items[:0] = unstarted
        self.planned_cases += sum(
            len(item.turn.group.configurations) for item in items if isinstance(item, GroupItem)
        )

    def _keep_shard(self, items: list[pytest.Item], shard: Shard) -> None:
        """After -m and -k, so that an empty shard can be told from an empty selection."""
        numbers = deal(self.groups, shard.total)
        kept: list[pytest.Item] = []
        others: list[pytest.Item] = []
        busy: dict[str, bool] = {}  # for each backend with something to run, whether any of it is here
        for item in items:
            if not isinstance(item, GroupItem):
                kept.append(item)
                continue
            group, backend = item.turn
            is_here = numbers[group.name] == shard.number
            (kept if is_here else others).append(item)
            if set(tags_of(group, backend)) <= set(self.settings.enabled_tags):
                busy[backend.spec.label] = is_here or busy.get(backend.spec.label, False)
        items[:] = kept
        self._config.hook.pytest_deselected(items=others)
        self.spared = [label for label, is_here in busy.items() if not is_here]
        getattr(self._config, "workeroutput", {})["opsweep_spared"] = self.spared

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if self._awaiting_items and not session.items:
            self._collect_the_rest(session)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, object, object]:
        self._following = nextitem.turn if isinstance(nextitem, GroupItem) else None
        result = yield
        if (self._listing.is_done or not nextitem) and not item.session.shouldfail:
            self._collect_the_rest(item.session)
        return result

    def _run(self, turn: Turn) -> None:
        self._record = record = run_group(*turn, self.settings, self._following, self._listing.steps)
        if self.is_collected:
            record["planned_cases"] = self.planned_cases
        if self._starter and (target := self._starter.targets.get(turn.backend.spec.label)):
            for each in (record, *failures_in(record)):
                each["target"] = target
        end_item(record)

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
