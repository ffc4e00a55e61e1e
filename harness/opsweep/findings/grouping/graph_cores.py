"""Sorts failing graphs by their cores: the fewest nodes with which each still fails.

A rewrite matches a few nodes that feed each other, and fails on few graphs. So the links between operators
tell causes apart where traits, with so few failures to learn from, cannot.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from opsweep.findings.budget import OutOfTime
from opsweep.findings.diagnosis.trials import fails_by_itself
from opsweep.findings.grouping.fitted_clauses import ClauseFitter, FittedClause
from opsweep.findings.grouping.joining import Cause
from opsweep.findings.grouping.splitting import Heaps
from opsweep.findings.probe import Probe
from opsweep.judging.symptoms import Symptom
from opsweep_cases.case import Case
from opsweep_cases.conditions import Condition
from opsweep_cases.dtypes import Array
from opsweep_cases.graphs.links import Link, links_of
from opsweep_cases.graphs.traits import having
from opsweep_cases.operators import nodes_of
from opsweep_cases.simpler import simpler_cases

_MAX_NAMED_OPS = 3
# A long pattern is the same one with an operator changed, which changes up to three of its links.
_LONG, _SHARED_OF_LONG = 4, 0.6
_SPARE_LINKS = 2
# Of the share of a trigger's graphs that fail: how much a join must keep, and the least that it may leave.
_SHARE_KEPT, _LEAST_SHARE = 0.7, 0.15


def graph_causes(fitter: ClauseFitter, heaps: Heaps, probe: Probe) -> list[Cause]:
    symptoms = {row: symptom for symptom, rows in heaps.items() for row in rows.tolist()}
    alike = defaultdict(list)
    for row, symptom in symptoms.items():
        # One rewrite gives wrong values of several kinds.
        alike[symptom._replace(detail="") if symptom.verdict == "wrong-value" else symptom].append(row)
    fits = [
        fit
        for symptom, rows in alike.items()
        for fit in _joined(fitter, list(_by_core(fitter, rows, symptom.verdict, probe)), symptom)
    ]
    return [Cause(fit, Counter(map(symptoms.__getitem__, fit.rows.tolist())), fit.rows) for fit in fits]


def _by_core(fitter: ClauseFitter, rows: list[int], verdict: str, probe: Probe) -> Iterator[FittedClause]:
    population = fitter.population
    links = {row: links_of(population.case(row)) for row in rows}
    left = sorted(rows, key=lambda row: (len(links[row]), population.elements[row]))
    members: dict[frozenset[Link], list[int]] = defaultdict(list)
    while left:
        first, core = links[left[0]], links_of(_with_fewest_nodes(population.case(left[0]), verdict, probe))
        own = {row for row in left if links[row] == first or _has_core(links[row], core)}
        members[next((each for each in members if _has_core(core, each)), core)] += own
        left = [row for row in left if row not in own]
    for core, alike in members.items():
        yield fitter.fit(np.array(sorted(alike)), _naming(fitter, core, np.array(alike)))


def _has_core(links: frozenset[Link], core: frozenset[Link]) -> bool:
    """A long graph may hold a short core by chance, so it must show its own."""
    if len(core) >= _LONG:
        return len(core & links) >= _SHARED_OF_LONG * len(core)
    return core <= links and len(links) <= len(core) + _SPARE_LINKS


def _with_fewest_nodes(case: Case, verdict: str, probe: Probe) -> Case:
    with suppress(OutOfTime):
        while (count := len(nodes_of(case))) > 2 and verdict not in ("crash", "timeout"):
            fewer = (each for each in simpler_cases(case) if 1 < len(nodes_of(each)) < count)
            runs = ((each, probe.run(each)) for each in fewer)
            failing = (
                each for each, run in runs if run.outcome.verdict == verdict and fails_by_itself(probe, run)
            )
            if not (smaller := next(failing, None)):
                break
            case = smaller
    return case


def _naming(fitter: ClauseFitter, core: frozenset[Link], rows: Array) -> tuple[Condition, ...]:
    """The rarest of the core's operators that all of the graphs have."""
    tests = sorted({Condition(having(op), "is") for link in core for op in link})
    shared = [each for each in tests if fitter.population.codes(each.trait, rows).all()]
    return tuple(
        sorted(shared, key=lambda each: fitter.all_passes.meeting(each).bit_count())[:_MAX_NAMED_OPS]
    )


def _joined(fitter: ClauseFitter, fits: list[FittedClause], symptom: Symptom) -> list[FittedClause]:
    """Two cores are one cause if they share an operator, and a trigger or the words of an error."""
    kept: list[FittedClause] = []
    for fit in sorted(fits, key=lambda fit: -len(fit.rows)):
        joints = {at: fitter.joint(host, fit) for at, host in enumerate(kept) if {*host.named} & {*fit.named}}
        fitting = [at for at in joints if symptom.is_telling or _is_as_sharp(joints[at], kept[at])]
        if fitting:
            best = min(fitting, key=lambda at: joints[at].passes - kept[at].passes)
            kept[best] = joints[best]
        else:
            kept.append(fit)
    return kept if len(kept) == len(fits) else _joined(fitter, kept, symptom)


def _is_as_sharp(joint: FittedClause, host: FittedClause) -> bool:
    """A trigger under which few graphs fail would take in anything."""
    shares = [len(each.rows) / each.covered for each in (joint, host)]
    return shares[0] >= max(_SHARE_KEPT * shares[1], _LEAST_SHARE)
