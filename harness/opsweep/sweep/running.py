"""Runs one group on one backend."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from opsweep.backend import BadOption, Unavailable
from opsweep.driver.blame import LateDeaths, run_batch
from opsweep.driver.earlier_harm import Harm
from opsweep.driver.running_backends import RunningBackend, RunningBackends
from opsweep.judging.batch import Batch
from opsweep.judging.batch_cache import batch_for
from opsweep.known.matching import GroupRules
from opsweep.sweep.failing_nodes import failing_nodes
from opsweep.sweep.group_record import (
    GroupRecord,
    LateFailure,
    failure_of,
    failures_of,
    record_of,
    record_without_running,
)
from opsweep.sweep.settings import TAGS, Settings
from opsweep.text import gist, one_line
from opsweep.verdicts import PASS, UNDECLARED, Outcome
from opsweep_cases.case import Case
from opsweep_cases.data.awkward import UNDEFINED
from opsweep_cases.groups import NAMED, Group, Selection
from opsweep_cases.operators import OPERATORS, nodes_of

# Or a backend that hangs on everything would take days, a few hangs to each group.
MAX_SECONDS_UNANSWERED = 300


class Turn(NamedTuple):
    group: Group
    backend: RunningBackend

    @property
    def is_declared(self) -> bool:
        return self.backend.greeting.supports(self.group.first_case)


def turns_of(groups: Iterable[Group], running: RunningBackends, selection: Selection) -> Iterator[Turn]:
    for group in groups:
        is_for_all = selection.is_for_any_backend(group.op, group.dtypes, group.edition)
        for backend in running.backends.values():
            is_offered = is_for_all or backend.greeting.supported_operators is not None
            # A variant is the plain case again to a backend that cannot tell them apart.
            features = set(backend.greeting.features)
            is_suited = selection.case_ids or (
                features >= set(group.features) and features.isdisjoint(group.instead_of)
            )
            if is_offered and is_suited:
                yield Turn(group, backend)


def tags_of(group: Group, backend: RunningBackend) -> tuple[str, ...]:
    is_long = group.high_rank and backend.greeting.device == "cuda"
    return (
        ("long",) * is_long
        + ("large",) * group.large
        + (UNDEFINED,) * (group.configurations[0].data == UNDEFINED and group.family != NAMED)
    )


def _skips_for(case: Case) -> list[str]:
    dtypes = sorted(OPERATORS[case.op].value_dtypes(case.dtypes, case.params))
    return [f"op={case.op}", *(f"dtype={name}" for name in dtypes), f"data={case.data}"]


def _skipping(case: Case, settings: Settings) -> Outcome | None:
    skips = settings.skips and [each for each in _skips_for(case) if each in settings.skips]
    return Outcome("skipped", f"left out by --skip-{skips[0]}") if skips else None


def _excused_graphs(group: Group, backend: RunningBackend, settings: Settings) -> dict[int, Outcome]:
    """Those with a node that the backend does not declare, or that an option leaves out."""
    if not OPERATORS[group.op].has_nodes or (backend.greeting.supports_everything and not settings.skips):
        return {}
    return {
        number: excuse
        for number, case in enumerate(group.cases())
        for node in nodes_of(case)
        if (excuse := _skipping(node, settings) if backend.greeting.supports(node) else UNDECLARED)
    }


def _excuse(group: Group, backend: RunningBackend, settings: Settings) -> Outcome | None:
    if waiting := [tag for tag in tags_of(group, backend) if tag not in settings.enabled_tags]:
        options = " ".join(f"--enable-tag={tag}" for tag in waiting)
        return Outcome("skipped", f"{waiting[-1]} ({TAGS[waiting[-1]]}): run with {options}")
    if skipping := _skipping(group.first_case, settings):
        return skipping
    if missing := [feature for feature in group.features if feature not in backend.greeting.features]:
        return Outcome("unsupported", f"{missing[0]} is not among its features")
    if not backend.worker.has_answered and backend.seconds_lost > MAX_SECONDS_UNANSWERED:
        return Outcome(
            "skipped", f"cut off after {MAX_SECONDS_UNANSWERED} s of crashes and hangs with no answer"
        )
    return None


def runnable_part(group: Group, backend: RunningBackend, settings: Settings) -> Group | None:
    """The cases that the backend declares, and that nothing skips."""
    if not Turn(group, backend).is_declared or _excuse(group, backend, settings):
        return None
    if not (excused := _excused_graphs(group, backend, settings)):
        return group
    numbers = [number for number in range(len(group.configurations)) if number not in excused]
    return group.only(numbers) if numbers else None


def run_group(
    group: Group,
    backend: RunningBackend,
    settings: Settings,
    following: Turn | None = None,
    other_work: Iterable[None] = (),
) -> GroupRecord:
    """While the worker is busy, this prepares the turn that follows, and then takes steps of other work."""
    if excuse := _excuse(group, backend, settings):
        return record_without_running(group, backend, excuse)
    excused = _excused_graphs(group, backend, settings)
    if backend.offers and not excused and (refusals := backend.offers.refusals(group)):
        return record_of(group, backend, refusals)
    batch = _batch_for(group, backend, settings.seed)
    backend.worker.meanwhile = chain(batch.preparing(), _preparing(following, settings), other_work)
    rules = GroupRules(settings.known_failures, backend, group, settings.seed)
    backend.worker.ran_on.clear()
    began = time.monotonic()
    run = partial(
        run_batch, backend.worker, batched=backend.greeting.batched, case_timeout=settings.case_timeout
    )
    backend.groups_run.append(group)
    late = LateDeaths()
    try:
        outcomes = run(batch, is_known=rules.may_excuse, harmful=rules.harmful(), late=late, excused=excused)
        late_failures = list(_place_harms(late.harms, outcomes, backend, settings))
        if settings.declined != "fallback":
            outcomes = [
                Outcome(settings.declined, each.message) if each.verdict == "fallback" else each
                for each in outcomes
            ]
        ran_on = dict(Counter(backend.worker.ran_on.values()))
        rules.retry(outcomes, lambda some, seed: run(Batch(some, seed, batch.conventions)))
        nodes = failing_nodes(backend, batch, outcomes)
    except (BadOption, Unavailable) as error:
        record = record_without_running(group, backend, Outcome("skipped", "the worker could not be started"))
        return {**record, "problems": [f"{backend.spec.label} could not be started during the run: {error}"]}
    finally:
        backend.worker.meanwhile = iter(())
    failures = failures_of(group, backend, settings, batch, outcomes, rules, nodes)
    record = {
        **record_of(group, backend, outcomes),
        **rules.review(outcomes, failures),
        "ran_on": ran_on,
        "failures": failures,
        "empty_passes": _empty_passes(batch, outcomes),
    }
    if late_failures:
        record["late_failures"] = late_failures
    record["problems"] += [
        f"{backend.spec.label} was lost {one_line(gist('crash', message))}. "
        "No earlier case was shown to be the cause; --check-heap may find it."
        for message in late.unexplained
    ]
    if not all(failure["known"] for failure in record["failures"]):
        backend.seconds_lost += time.monotonic() - began
    return record


def _place_harms(
    harms: Iterable[Harm], outcomes: list[Outcome], backend: RunningBackend, settings: Settings
) -> Iterator[LateFailure]:
    """Those of the group at hand go into its `outcomes`."""
    for case, followers, needs_heap_check, message in harms:
        ids = tuple(each.id for each in followers)
        when = (
            f"it harms its process: later, in {ids[-1]}, "
            if ids
            else "with the heap checked, " * needs_heap_check
        )
        outcome = Outcome(
            "crash", when + message, bool(ids), followed_by=ids, needs_heap_check=needs_heap_check
        )
        alike = (
            each for each in reversed(backend.groups_run) if (each.op, each.dtypes) == (case.op, case.dtypes)
        )
        group = next(each for each in alike if case.id in each.cases().ids())
        number = list(group.cases().ids()).index(case.id)
        if group is backend.groups_run[-1]:
            outcomes[number] = outcome
        else:
            rules = GroupRules(settings.known_failures, backend, group, settings.seed)
            failure = failure_of(backend, case, outcome, group, settings, rules)
            yield {
                "group": group.name,
                "number": group.part_of[1][number] if group.part_of else number,
                "failure": failure,
            }


def _empty_passes(batch: Batch, outcomes: Sequence[Outcome]) -> int:
    empty = np.flatnonzero(batch.plan.output_sizes == 0).tolist()
    return sum(outcomes[number] is PASS for number in empty)


def _preparing(turn: Turn | None, settings: Settings) -> Iterator[None]:
    if turn is None or turn.group.large or _excuse(*turn, settings):
        return
    if not turn.backend.offers or turn.backend.offers.is_likely_accepted(turn.group):
        # Not `yield from`: that would close the batch's own steps when this is dropped half-way.
        for _ in _batch_for(*turn, settings.seed).preparing():
            yield


def _batch_for(group: Group, backend: RunningBackend, seed: int) -> Batch:
    return batch_for(group, seed, backend.greeting.in_force(group.first_case))
