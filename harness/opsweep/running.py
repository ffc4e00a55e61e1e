"""Runs one group on one backend, and records what happened in a form that can cross xdist's channel."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

from opsweep.backend import BadOption, Unavailable
from opsweep.batch import Batch
from opsweep.batches import batch_for
from opsweep.driver.blame import run_batch
from opsweep.driver.roster import Member
from opsweep.known.matching import GroupRules
from opsweep.results.detail import detail_of
from opsweep.results.verdict_runs import digest_of, pack_runs
from opsweep.settings import Settings
from opsweep.verdicts import PASS, Outcome
from opsweep_cases.case import Case
from opsweep_cases.groups import Group

Record = dict[str, Any]

_DETAILS_PER_GROUP = 12
# Or a backend that hangs on everything would take days, a few hangs to each group.
MAX_SECONDS_UNANSWERED = 300


class Turn(NamedTuple):
    group: Group
    member: Member


def tags_of(group: Group, member: Member) -> tuple[str, ...]:
    return ("long",) * (group.high_rank and member.greeting.device == "cuda") + ("large",) * group.large


def _excuse(group: Group, member: Member, settings: Settings) -> Outcome | None:
    if waiting := [tag for tag in tags_of(group, member) if tag not in settings.enabled_tags]:
        options = " ".join(f"--enable-tag={tag}" for tag in waiting)
        why = "rank above 4 on a CUDA device" if waiting == ["long"] else "hundreds of megabytes"
        return Outcome("skipped", f"{waiting[-1]} ({why}): run with {options}")
    if missing := [feature for feature in group.features if feature not in member.greeting.features]:
        return Outcome("unsupported", f"{missing[0]} is not among its features")
    if not member.link.has_answered and member.seconds_lost > MAX_SECONDS_UNANSWERED:
        return Outcome(
            "skipped", f"cut off after {MAX_SECONDS_UNANSWERED} s of crashes and hangs with no answer"
        )
    return None


def run_group(group: Group, member: Member, settings: Settings, following: Turn | None = None) -> Record:
    """While the worker is busy, this prepares for the turn that follows."""
    if excuse := _excuse(group, member, settings):
        return _without_running(group, member, excuse)
    if member.offers and (refusals := member.offers.refusals(group)):
        return _record(group, member, refusals)
    batch = _batch_for(group, member, settings.seed)
    cases = batch.cases
    member.link.meanwhile = chain(batch.preparing(), _preparing(following, settings))
    rules = GroupRules(settings.known_failures, member, cases[0])
    member.link.ran_on.clear()
    began = time.monotonic()
    try:
        outcomes = run_batch(
            member.link,
            batch,
            batched=member.greeting.batched,
            case_timeout=settings.case_timeout,
            is_known=rules.find,
        )
    except (BadOption, Unavailable) as error:
        record = _without_running(group, member, Outcome("skipped", "the worker could not be started"))
        return {**record, "problems": [f"{member.spec.label} could not be started during the run: {error}"]}
    finally:
        member.link.meanwhile = iter(())
    record = _record(group, member, outcomes) | rules.review(cases, outcomes)
    record["ran_on"] = dict(Counter(member.link.ran_on.values()))
    record["failures"] = _failures(group, member, settings, batch, outcomes, rules)
    if not all(failure["known"] for failure in record["failures"]):
        member.seconds_lost += time.monotonic() - began
    return record


def _preparing(turn: Turn | None, settings: Settings) -> Iterator[None]:
    if turn is None or turn.group.large or _excuse(*turn, settings):
        return
    if not turn.member.offers or turn.member.offers.is_likely_accepted(turn.group):
        # Not `yield from`: that would close the batch's own steps when this is dropped half-way.
        for _ in _batch_for(*turn, settings.seed).preparing():
            yield


def _batch_for(group: Group, member: Member, seed: int) -> Batch:
    return batch_for(group, seed, member.greeting.in_force(group.op, group.dtypes[-1]))


def _without_running(group: Group, member: Member, outcome: Outcome) -> Record:
    return _record(group, member, [outcome] * len(group.forms))


def _record(group: Group, member: Member, outcomes: Sequence[Outcome]) -> Record:
    runs = []
    counts: Counter[str] = Counter()
    reasons: Counter[tuple[str, str]] = Counter()
    for _, alike in groupby(outcomes, id):
        outcome, *others = alike
        runs.append((length := len(others) + 1, outcome.verdict))
        counts[outcome.verdict] += length
        if outcome is not PASS and not outcome.fails:
            reasons[outcome.verdict, outcome.message] += length
    return {
        "backend": member.spec.label,
        "group": group.name,
        "op": group.op,
        "digest": digest_of(group),
        "verdicts": pack_runs(runs),
        "counts": dict(counts),
        "reasons": [[verdict, reason, count] for (verdict, reason), count in reasons.items()],
        "ran_on": {},
        "failures": [],
        "problems": [],
        "covered_passes": {},
        "fixed": [],
    }


def _failures(
    group: Group,
    member: Member,
    settings: Settings,
    batch: Batch,
    outcomes: Sequence[Outcome],
    rules: GroupRules,
) -> list[Record]:
    cases = batch.cases
    failing = [number for number, outcome in enumerate(outcomes) if outcome is not PASS and outcome.fails]
    failures = {n: _failure(member, cases[n], outcomes[n], group, settings) for n in failing}
    for number, failure in failures.items():
        if rule := rules.find(cases[number], failure["verdict"], failure["message"]):
            failure.update(known=True, rule=rule.name)
    failing.sort(key=lambda n: (failures[n]["known"], group.forms[n].elements))
    for number in failing[:_DETAILS_PER_GROUP]:
        if outcomes[number].verdict == "wrong-value":
            failures[number]["detail"] = detail_of(batch, number, outcomes[number])
    return list(failures.values())


def _failure(member: Member, case: Case, outcome: Outcome, group: Group, settings: Settings) -> Record:
    failure = {
        "backend": member.spec.label,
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
        failure["error_kind"] = outcome.error_kind
    if outcome.needs_other_cases:
        failure.update(
            needs_other_cases=True, rerun_options=settings.options_for(group.family, group.op, group.dtypes)
        )
    return failure
