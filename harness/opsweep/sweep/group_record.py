"""What happened to one group on one backend, in a form that can cross xdist's channel."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NotRequired, TypedDict, cast

from opsweep.driver.running_backends import RunningBackend
from opsweep.judging.batch import Batch
from opsweep.judging.detail import detail_of
from opsweep.known.matching import GroupRules, Review
from opsweep.results.format import Failure, Standing
from opsweep.results.verdict_runs import digest_of, pack_runs
from opsweep.sweep.failing_nodes import FailingNode
from opsweep.sweep.settings import Settings
from opsweep.verdicts import PASS, UNCHOSEN, Outcome
from opsweep_cases.case import Case
from opsweep_cases.groups import Group

_DETAILS_PER_GROUP = 12


class LateFailure(TypedDict):
    """Of a case in an earlier group."""

    group: str
    number: int
    failure: Failure


class GroupRecord(Review):
    backend: str
    group: str
    op: str
    digest: str
    verdicts: str
    counts: dict[str, int]
    reasons: list[tuple[str, str, int]]  # a verdict, a reason and a count
    ran_on: dict[str, int]
    failures: list[Failure]
    empty_passes: int
    planned_cases: NotRequired[int]  # in the whole run, which xdist's controller cannot count
    target: NotRequired[str]
    late_failures: NotRequired[list[LateFailure]]


def failures_in(record: GroupRecord) -> list[Failure]:
    return [*record["failures"], *(each["failure"] for each in record.get("late_failures", ()))]


def record_without_running(group: Group, backend: RunningBackend, outcome: Outcome) -> GroupRecord:
    return record_of(group, backend, [outcome] * len(group.configurations))


def record_of(group: Group, backend: RunningBackend, outcomes: Sequence[Outcome]) -> GroupRecord:
    runs = []
    counts: Counter[str] = Counter()
    reasons: Counter[tuple[str, str]] = Counter()
    for _, alike in groupby(outcomes, id):
        outcome, *others = alike
        runs.append((length := len(others) + 1, outcome.verdict))
        counts[outcome.verdict] += length
        if outcome is not PASS and not outcome.fails:
            reasons[outcome.verdict, outcome.message] += length
    whole, places = group.part_of or (group, ())
    if group.part_of:
        chosen = dict(zip(places, (each.verdict for each in outcomes), strict=True))
        runs = [(1, chosen.get(at, UNCHOSEN)) for at in range(len(whole.configurations))]
    return {
        "backend": backend.spec.label,
        "group": group.name,
        "op": group.op,
        "digest": digest_of(whole),
        "verdicts": pack_runs(runs),
        "counts": dict(counts),
        "reasons": [(verdict, reason, count) for (verdict, reason), count in reasons.items()],
        "ran_on": {},
        "failures": [],
        "problems": [],
        "empty_passes": 0,
        "rule_counts": {},
        "fixed": [],
    }


def failures_of(
    group: Group,
    backend: RunningBackend,
    settings: Settings,
    batch: Batch,
    outcomes: Sequence[Outcome],
    rules: GroupRules,
    nodes: Mapping[int, FailingNode],
) -> list[Failure]:
    cases = batch.cases
    failing = [number for number, outcome in enumerate(outcomes) if outcome is not PASS and outcome.fails]
    failures = {n: failure_of(backend, cases[n], outcomes[n], group, settings, rules) for n in failing}
    for number, (case, outcome) in nodes.items():
        node = failure_of(backend, case, outcome, group, settings, rules.of_node(case))
        failures[number] = _standing_as(node, failures[number])
    failing.sort(key=lambda n: (failures[n]["known"], group.configurations[n].elements))
    for number in failing[:_DETAILS_PER_GROUP]:
        if outcomes[number].verdict == "wrong-value":
            failures[number]["detail"] = detail_of(batch, number, outcomes[number])
    return list(failures.values())


def _standing_as(node: Failure, graph: Failure) -> Failure:
    """The node's rule excuses the graph. A rule for the graph itself does not excuse the node."""
    own = cast(Failure, {key: value for key, value in graph.items() if key not in Standing.__optional_keys__})
    own["known"], own["node"] = node["known"], node
    if node["known"]:
        own["rule"] = node["rule"]
    return own


def failure_of(
    backend: RunningBackend, case: Case, outcome: Outcome, group: Group, settings: Settings, rules: GroupRules
) -> Failure:
    failure: Failure = {
        "backend": backend.spec.label,
        "case": case.id,
        "op": case.op,
        "shapes": case.shapes,
        "dtypes": case.dtypes,
        "params": case.params,
        "verdict": outcome.verdict,
        "known": False,
        "message": outcome.message,
        "family": group.family,
    }
    if outcome.error_kind:
        failure["error_kind"], failure["severity"] = outcome.error_kind, outcome.severity
    if outcome.needs_other_cases:
        failure["needs_other_cases"] = True
        failure["rerun_options"] = settings.options_for(group.family, group.op, group.dtypes)
    if outcome.followed_by is not None:
        failure["followed_by"] = outcome.followed_by
        options = [f"--case={each}" for each in (case.id, *outcome.followed_by)]
        failure["rerun_options"] = " ".join(["--check-heap"] * outcome.needs_heap_check + options)
    standing = rules.standing(case, outcome)
    return {**failure, **standing, "known": "rule" in standing}
