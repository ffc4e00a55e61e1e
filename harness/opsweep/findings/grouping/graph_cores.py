"""Sorts failing graphs by their cores: the fewest nodes with which each still fails.

A rewrite matches a few nodes that feed each other, and fails on few graphs. So the links between operators
tell causes apart where traits, with so few failures to learn from, cannot.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from opsweep.findings.budget import OutOfTime
from opsweep.findings.diagnosis.trials import fails_by_itself
from opsweep.findings.grouping.fitted_clauses import ClauseFitter, FittedClause
from opsweep.findings.grouping.joining import Cause
from opsweep.findings.grouping.splitting import Heaps
from opsweep.findings.probe import Probe
from opsweep.judging.symptoms import Symptom, has_one_kind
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
# Of the share of a trigger's graphs that fail: how much a join must keep, and the least that it may leave.
_SHARE_KEPT, _LEAST_SHARE = 0.7, 0.15


class _Group(NamedTuple):
    fit: FittedClause
    cores: tuple[frozenset[Link], ...]


def graph_causes(fitter: ClauseFitter, heaps: Heaps, probe: Probe) -> list[Cause]:
    symptoms = {row: symptom for symptom, rows in heaps.items() for row in rows.tolist()}
    alike = defaultdict(list)
    for row, symptom in symptoms.items():
        alike[symptom if has_one_kind("graph", symptom.verdict) else symptom._replace(detail="")].append(row)
    fits = [
        group.fit
        for symptom, rows in alike.items()
        for group in _joined(fitter, list(_by_core(fitter, rows, symptom.verdict, probe)), symptom)
    ]
    return [Cause(fit, Counter(map(symptoms.__getitem__, fit.rows.tolist())), fit.rows) for fit in fits]


def _by_core(fitter: ClauseFitter, rows: list[int], verdict: str, probe: Probe) -> Iterator[_Group]:
    population = fitter.population
    links = {row: links_of(population.case(row)) for row in rows}
    left = sorted(rows, key=lambda row: (len(links[row]), population.elements[row]))
    members: dict[frozenset[Link], list[int]] = defaultdict(list)
    while left:
        first, core = links[left[0]], links_of(_with_fewest_nodes(population.case(left[0]), verdict, probe))
        own = {row for row in left if links[row] == first or _is_like(links[row], core)}
        members[next((each for each in members if _is_like(core, each)), core)] += own
        left = [row for row in left if row not in own]
    for core, alike in members.items():
        yield _Group(fitter.fit(np.array(sorted(alike)), _naming(fitter, core, np.array(alike))), (core,))


def _is_like(links: frozenset[Link], core: frozenset[Link]) -> bool:
    """A graph may hold a short core by chance, so it must show its own."""
    return len(core) >= _LONG and len(core & links) >= _SHARED_OF_LONG * len(core)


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
    tests = sorted({Condition(having(op), "is") for link in core for op in (link.source, link.reader)})
    shared = [each for each in tests if fitter.population.codes(each.trait, rows).all()]
    return tuple(
        sorted(shared, key=lambda each: fitter.all_passes.meeting(each).bit_count())[:_MAX_NAMED_OPS]
    )


def _joined(fitter: ClauseFitter, groups: list[_Group], symptom: Symptom) -> list[_Group]:
    """Two cores are one cause if they share an operator, and a trigger or the words of an error."""
    kept: list[_Group] = []
    for group in sorted(groups, key=lambda each: -len(each.fit.rows)):
        joints = {
            at: fitter.joint(host.fit, group.fit)
            for at, host in enumerate(kept)
            if {*host.fit.named} & {*group.fit.named} and (symptom.is_telling or not _are_nested(host, group))
        }
        fitting = [at for at in joints if symptom.is_telling or _is_as_sharp(joints[at], kept[at].fit)]
        if fitting:
            best = min(fitting, key=lambda at: joints[at].passes - kept[at].fit.passes)
            kept[best] = _Group(joints[best], kept[best].cores + group.cores)
        else:
            kept.append(group)
    return kept if len(kept) == len(groups) else _joined(fitter, kept, symptom)


def _are_nested(one: _Group, other: _Group) -> bool:
    """The larger core holds the smaller one, which passed there, so it fails for a reason of its own."""
    return any(ours < theirs or theirs < ours for ours in one.cores for theirs in other.cores)


def _is_as_sharp(joint: FittedClause, host: FittedClause) -> bool:
    """A trigger that names one operator, or under which few graphs fail, would take in anything."""
    if len(joint.named) < min(len(host.named), 2):
        return False
    shares = [len(each.rows) / each.covered for each in (joint, host)]
    return shares[0] >= max(_SHARE_KEPT * shares[1], _LEAST_SHARE)
