"""Adds findings to a run's results."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from opsweep.driver.running_backends import RunningBackends
from opsweep.findings.budget import Budget, allowed_seconds
from opsweep.findings.grouping.joining import Cause
from opsweep.findings.harm import SEVERE
from opsweep.findings.investigation import Investigation
from opsweep.findings.merging import merged_findings
from opsweep.findings.probe import Probe
from opsweep.findings.shard_examples import example_from_shards
from opsweep.known.rule import KINDS
from opsweep.results.format import RANKS, Example, Failure, Finding, Results
from opsweep.sweep.settings import Settings
from opsweep_cases.groups import Group

T = TypeVar("T")

# Of the time that is left. Among hundreds of findings, those that are read first must still get enough.
_LEAST_SHARE, _SHARE_OF_THE_FIRST, _FIRST = 0.04, 0.2, 12


def add_findings(
    results: Results,
    groups: Sequence[Group],
    running: RunningBackends,
    settings: Settings,
    *,
    began: float | None,
    of_shards: Sequence[Finding] = (),
) -> bool:
    """Whether Ctrl-C cut the shrinking short. A second one raises.

    `began` is when the command did, by the monotonic clock. Without it, no case is run again.
    """
    by_backend: dict[str, list[Failure]] = defaultdict(list)
    for failure in results["failures"]:
        by_backend[failure["backend"]].append(failure)
    budget = Budget(0 if began is None else allowed_seconds(began, results["notices"]))
    was_stopped = False
    if began is None:
        running.forbid_workers()

    def finished(step: Callable[..., T], *arguments: object) -> T:
        nonlocal was_stopped
        try:
            return step(*arguments)
        except KeyboardInterrupt:
            if was_stopped:
                raise
        was_stopped = True
        budget.end()
        running.forbid_workers()
        return step(*arguments)

    # Grouping needs few runs. It comes first for every backend, so that shrinking knows what is left.
    budget.begin_turn(0.5)
    investigations = [
        finished(
            Investigation,
            results,
            running,
            Probe(running.backends[label], settings.seed, budget),
            own,
            groups,
            settings,
        )
        for label, own in by_backend.items()
    ]
    work = sorted(((each, cause) for each in investigations for cause in each.examinations), key=_urgency)
    examples: dict[Cause, Example] = {}
    examined = []

    def confirm(some: Sequence[tuple[Investigation, Cause]]) -> None:
        budget.begin_turn(1)
        for investigation, cause in some:
            earlier = examples[cause]
            examples[cause] = example = finished(investigation.confirmed, cause, earlier)
            if example["needs_other_cases"] and not earlier["needs_other_cases"]:
                example["diagnosis"] = finished(investigation.example_maker.diagnosis, cause, example)

    try:
        for investigation in investigations:
            budget.begin_turn(1)
            finished(investigation.prepare)
        while work:
            investigation, cause = work.pop(0)
            # Most findings need far less than an even share, so each may take two.
            least = _least_share(len(examples), [(investigation, cause), *work])
            budget.begin_turn(max(2 / (len(work) + 2), least))
            taken = of_shards and example_from_shards(
                of_shards, investigation.failures_of(cause), cause.symptom.verdict
            )
            example = taken or finished(investigation.example, cause)
            if not taken and _is_suspect(investigation, cause):
                budget.begin_turn(1)
                example = finished(investigation.confirmed, cause, example)
            cause, *others = investigation.split(cause, example)
            if others:
                work = sorted([*work, *((investigation, each) for each in others)], key=_urgency)
            examples[cause] = example
            if not taken:
                budget.begin_turn(least)
                example["diagnosis"] = finished(investigation.example_maker.diagnosis, cause, example)
                examined.append((investigation, cause))
            # It may only now have shown that one case can affect the next.
            confirm([each for each in examined[:_FIRST] if _is_suspect(*each)])
        confirm(examined)
    finally:
        for investigation in investigations:
            investigation.example_maker.close()
    found = [pair for each in investigations for pair in merged_findings(each, examples)]
    found.sort(key=lambda pair: _order(pair[0]))
    for number, (finding, failures) in enumerate(found):
        name = re.sub(
            r"\W+", "-", f"{finding['backend'].rpartition(':')[2]}-{finding['smallest']['op']}", flags=re.A
        )
        stem = f"findings/{number + 1:02}-{name[:60]}-{finding['verdict']}"
        finding["reproducer"], finding["summary"] = f"{stem}.py", f"{stem}.md"
        for failure in failures:
            failure["finding"] = number
    results["findings"] = [finding for finding, _ in found]
    return was_stopped


def _urgency(work: tuple[Investigation, Cause]) -> tuple[object, ...]:
    investigation, cause = work
    return cause.rule is not None, investigation.examinations[cause].harm, -len(cause.rows)


def _least_share(done: int, work: Sequence[tuple[Investigation, Cause]]) -> float:
    severe = sum(each.examinations[cause].harm == SEVERE and not cause.rule for each, cause in work)
    # Twins join only later, so a severe one this far down may still be among the first that are read.
    as_one_of_few = 1 / (severe + 1) if severe and done < 2 * _FIRST else 0
    return max(_SHARE_OF_THE_FIRST if done < _FIRST else _LEAST_SHARE, as_one_of_few)


def _is_suspect(investigation: Investigation, cause: Cause) -> bool:
    """Whether a new worker is worth more to it than shrinking is to the findings after it."""
    examination = investigation.examinations[cause]
    return examination.has_varied or examination.harm == SEVERE


def _order(finding: Finding) -> tuple[object, ...]:
    rank = list(RANKS).index(finding["rank"])
    kind = KINDS.index(finding.get("kind", KINDS[0]))
    return finding["known"], kind, rank, "unsettled" in finding, -finding["count"], finding["backend"]
