"""Sorts a backend's failures by cause: cuts them into small parts, and joins those that belong together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opsweep.findings.grouping.clauses import Cases
from opsweep.findings.grouping.fitted_clauses import ClauseFitter, FittedClause, meeting
from opsweep.findings.grouping.graph_cores import graph_causes
from opsweep.findings.grouping.joining import Cause, Joiner
from opsweep.findings.grouping.splitting import Heaps, parts_of, take
from opsweep.findings.grouping.unmixing import unmixed
from opsweep.findings.probe import Probe
from opsweep.judging.error_kinds import GROSS
from opsweep.judging.symptoms import symptom_in
from opsweep.results.format import Failure
from opsweep_cases.conditions import Condition
from opsweep_cases.operators import OPERATORS


def find_causes(
    fitter: ClauseFitter, failures: Sequence[Failure], probe: Probe, ops_judged: int
) -> list[Cause]:
    """New causes first, and among them the largest."""
    joiner = Joiner(fitter, probe)

    def causes_in(op: str, heaps: Heaps) -> list[Cause]:
        parts = [
            Cause(fit, Counter({symptom: len(fit.rows)}), fit.rows)
            for symptom, fit in parts_of(fitter, op, heaps)
        ]
        return _joined(joiner, parts, across_types=False)

    by_op, by_rule = _heaps(fitter, failures)
    composites = {op: by_op.pop(op) for op in list(by_op) if OPERATORS[op].is_composite}
    causes = [cause for op, heaps in by_op.items() for cause in causes_in(op, heaps)]
    ops = Counter(symptom for symptom, _ in {(cause.symptom, cause.fit.ops) for cause in causes})
    joiner.widespread = {symptom for symptom, count in ops.items() if 2 * count > ops_judged}
    causes = _joined(joiner, causes, across_types=True)
    for op, heaps in sorted(composites.items(), key=lambda item: OPERATORS[item[0]].has_nodes):
        if OPERATORS[op].has_nodes:
            # Its nodes have passed alone.
            causes += graph_causes(fitter, heaps, probe)
            continue
        causes = [_with_composites(fitter, cause, op, heaps) for cause in causes]
        causes = _joined(joiner, causes + causes_in(op, heaps), across_types=True)
    causes = [part for cause in causes for part in _unmixed(fitter, failures, cause)]
    # A person has already said that the failures of one rule share a cause.
    for rule, heaps in by_rule.items():
        rows = np.concatenate(list(heaps.values()))
        symptoms = Counter({symptom: len(members) for symptom, members in heaps.items()})
        causes.append(Cause(fitter.fit(rows), symptoms, rows, rule))
    return sorted(causes, key=lambda cause: (cause.rule is not None, -len(cause.rows)))


def _unmixed(fitter: ClauseFitter, failures: Sequence[Failure], cause: Cause) -> list[Cause]:
    """Where the symptom tells no faults apart, and the values are not the cause."""
    is_plain = cause.symptom.verdict.startswith("wrong") and cause.symptom.detail in ("", GROSS)
    is_one_kernel = sum(not OPERATORS[op].is_composite for op in cause.fit.ops) == 1
    if not (is_plain and is_one_kernel and "ordinary" in cause.fit.scope["data"]):
        return [cause]
    fits = list(unmixed(fitter, cause.fit))
    return [cause_of(fitter, failures, each) for each in fits] if fits[1:] else [cause]


def cause_of(fitter: ClauseFitter, failures: Sequence[Failure], fit: FittedClause) -> Cause:
    """`failures` are all of the backend's."""
    symptoms = Counter(symptom_in(failures[at]) for at in fitter.population.failure[fit.rows])
    return Cause(fit, symptoms, fit.rows)


def _heaps(fitter: ClauseFitter, failures: Sequence[Failure]) -> list[dict[str, Heaps]]:
    """The new failures by operator, and the known ones by rule."""
    rows = fitter.all_failures.rows
    own = [failures[number] for number in fitter.population.failure[rows]]
    lists = defaultdict(list)
    for row, failure in zip(rows.tolist(), own, strict=True):
        lists[failure["known"], failure["rule" if failure["known"] else "op"], symptom_in(failure)].append(
            row
        )
    heaps: list[dict[str, Heaps]] = [{}, {}]
    for (is_known, name, symptom), members in lists.items():
        heaps[is_known].setdefault(name, {})[symptom] = np.array(members)
    return heaps


def _with_composites(fitter: ClauseFitter, cause: Cause, composite: str, heaps: Heaps) -> Cause:
    """Takes out of `heaps` the cases with a step that would fail alone, and in the same way."""
    fit = cause.fit
    if fit.passes > 2 * len(fit.rows):
        return cause
    steps = [Condition(step, "=", op) for step in OPERATORS[composite].words for op in fit.ops]

    def explained(cases: Cases) -> int:
        return cases.meeting_any(steps) & meeting(cases, fit.clause[1:], fit.either_side)

    rows = take(fitter.population, heaps, cause.symptom, explained)
    return replace(cause, fit=fitter.fit(np.concatenate([cause.rows, *rows]))) if rows else cause


def _joined(joiner: Joiner, causes: list[Cause], *, across_types: bool) -> list[Cause]:
    """Each cause, largest first, joins the one that it fits best. One that has grown may take in more."""
    while True:
        kept: list[Cause] = []
        for cause in sorted(causes, key=lambda cause: -len(cause.rows)):
            joints = {
                at: joint
                for at, host in enumerate(kept)
                if (joint := joiner.joint(host, cause, across_types=across_types))
            }
            if joints:
                best = min(joints, key=lambda at: joints[at].cost - kept[at].fit.cost)
                kept[best] = Cause(joints[best], kept[best].symptoms + cause.symptoms, kept[best].core)
            else:
                kept.append(cause)
        if len(kept) == len(causes):
            return kept
        causes = kept
