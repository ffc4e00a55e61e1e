"""Adds findings to a run's results."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from opsweep.driver.running_backends import RunningBackends
from opsweep.findings.budget import Budget, allowed_seconds
from opsweep.findings.examples import tried_in
from opsweep.findings.grouping.joining import Cause
from opsweep.findings.harm import SEVERE, harm_of
from opsweep.findings.investigation import Investigation
from opsweep.findings.probe import Probe
from opsweep.findings.shard_examples import example_from_shards
from opsweep.known.rule import KINDS
from opsweep.results.format import RANKS, Example, Failure, Finding, Results
from opsweep.sweep.settings import Settings
from opsweep_cases.groups import Group
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parse import parse_case

T = TypeVar("T")

# Of the time that is left. Among hundreds of findings, those that are read first must still get enough.
_LEAST_SHARE = 0.04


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
    try:
        while work:
            investigation, cause = work.pop(0)
            # Most findings need far less than an even share, so each may take two.
            budget.begin_turn(max(2 / (len(work) + 2), _LEAST_SHARE))
            taken = of_shards and example_from_shards(
                of_shards, investigation.failures_of(cause), cause.symptom.verdict
            )
            example = taken or finished(investigation.example, cause)
            if not taken and _is_suspect(investigation, cause):
                budget.begin_turn(1)
                example = finished(investigation.confirmed, cause, example)
            if parts := investigation.split(cause, example):
                cause, rest = parts
                work = sorted([*work, (investigation, rest)], key=_urgency)
            examples[cause] = example
            if not taken:
                examined.append((investigation, cause))
        budget.begin_turn(1)
        for investigation, cause in examined:
            examples[cause] = finished(investigation.confirmed, cause, examples[cause])
    finally:
        for investigation in investigations:
            investigation.example_maker.close()
    found = [pair for each in investigations for pair in _findings(each, examples)]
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
    examination = investigation.examinations[cause]
    return cause.rule is not None, harm_of(examination.smallest, examination.witness), -len(cause.rows)


def _is_suspect(investigation: Investigation, cause: Cause) -> bool:
    """Whether a new worker is worth more to it than shrinking is to the findings after it."""
    examination = investigation.examinations[cause]
    return examination.has_varied or harm_of(examination.smallest, examination.witness) == SEVERE


def _findings(
    investigation: Investigation, examples: dict[Cause, Example]
) -> Iterator[tuple[Finding, list[Failure]]]:
    """Causes that shrink to the same case are one, and so are those that come to the same conditions."""
    alike = defaultdict(list)
    for cause in investigation.examinations:
        alike[cause.rule, cause.symptom, _essence_of(examples[cause], cause)].append(cause)
    by_trigger = defaultdict(list)
    for causes in alike.values():
        found = investigation.finding(investigation.joined(causes), examples[causes[0]])
        by_trigger[_conditions_of(found[0], causes[0]) or causes[0]].append((causes, found))
    for own in by_trigger.values():
        causes = [cause for some, _ in own for cause in some]
        yield (
            own[0][1]
            if len(own) == 1
            else investigation.finding(investigation.joined(causes), examples[causes[0]])
        )


def _essence_of(example: Example, cause: Cause) -> object:
    """Of its smallest case: without the operator, where the rest is too peculiar to be shared by chance."""
    case, verdict = parse_case(example["smallest"]["case"]), cause.symptom.verdict
    if case.literals:
        # Values that are spelt are the same, whatever kind of data they came from.
        return case.id.replace(f"/data={case.data}", "")
    if example["repeats"] != "always" or not tried_in(example).passing:
        return case.id
    operator = OPERATORS[case.op]
    if verdict == "wrong-shape":
        return operator.kind, case.id.removeprefix(case.op), example["smallest"]["message"]
    is_past_vectors = len({*case.shapes}) > 1 and min(map(len, case.shapes)) > 1
    if verdict == "wrong-value" and operator.has_shape_map and is_past_vectors:
        return case.dtypes, frozenset(case.shapes), case.data, case.variant
    return case.id


def _conditions_of(finding: Finding, cause: Cause) -> object:
    """None unless they are all that sets a new fault apart."""
    if cause.rule or "when" not in finding["selectors"] or parse_case(finding["smallest"]["case"]).literals:
        return None
    # That it takes two elements to show a fault says nothing of its cause.
    when = [[each for each in own if each != "output_elements >= 2"] for own in finding["selectors"]["when"]]
    symptom = finding["verdict"] == "wrong-value" or cause.symptom
    selectors: dict[str, object] = {**finding["selectors"], "when": when}
    # Two faults in operators of one kind do not come to several equal conditions by chance.
    if all(len(each) > 1 for each in when):
        selectors["op"] = sorted({OPERATORS[op].kind for op in finding["ops"]})
    return (symptom, str(selectors)) if all(when) else None


def _order(finding: Finding) -> tuple[object, ...]:
    rank = list(RANKS).index(finding["rank"])
    kind = KINDS.index(finding.get("kind", KINDS[0]))
    return finding["known"], kind, rank, "unsettled" in finding, -finding["count"], finding["backend"]
