"""Sorts a backend's failures by cause: by symptom, then by trigger, then by diagnosis."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from opsweep.findings import diagnosis
from opsweep.findings.diagnosis import Diagnosis, diagnose
from opsweep.findings.learning import Clause, envelope, meets, split_by_clause
from opsweep.findings.population import Population
from opsweep.findings.probe import OutOfTime, Probe
from opsweep_cases.dtypes import FLOATS, Array

_MAX_WORDINGS = 12
# Everything in a message that differs from case to case, or from operator to operator.
_PARTICULARS = re.compile(
    r"""'[^']*'|"[^"]*"|\[[^\]]*\]|\([^()]*\)|\{[^}]*\}|\S*\d\S*|\S*/\S*"""
    r"|\b(?:add|sub|mul|div|pow|min|max|equal|greater|less|where|prelu|bitwise\w*|squared\w*|chain)\b",
    re.IGNORECASE,
)


@dataclass
class Cause:
    symptom: tuple[str, str]
    parts: list[Array]  # rows of the population, one array for each clause
    diagnoses: list[Diagnosis] = field(default_factory=list)
    rule: str | None = None  # the known-failure rule that covers it

    @property
    def rows(self) -> Array:
        return np.concatenate(self.parts)


@lru_cache(maxsize=4096)
def symptom_of(verdict: str, message: str) -> tuple[str, str]:
    if verdict != "error":
        return verdict, ""
    return verdict, " ".join(re.findall(r"[A-Za-z_]+", _PARTICULARS.sub(" ", message[:600])))[:200]


def find_causes(population: Population, failures: Sequence[Mapping[str, Any]], probe: Probe) -> list[Cause]:
    """New causes first, and among them the largest."""
    rows = np.flatnonzero(~population.passes)
    own = [failures[number] for number in population.failure[rows]]
    symptoms = [
        symptom_of(each["verdict"], each["message"] if each["verdict"] == "error" else "") for each in own
    ]
    common = {symptom for symptom, _ in Counter(symptoms).most_common(_MAX_WORDINGS)}
    classes: dict[tuple[str | None, tuple[str, str]], list[int]] = defaultdict(list)
    for row, failure, symptom in zip(rows.tolist(), own, symptoms, strict=True):
        rule = failure.get("rule")
        classes[rule, ("", "") if rule else symptom if symptom in common else (symptom[0], "")].append(row)

    causes: list[Cause] = []
    for (rule, symptom), members in sorted(classes.items(), key=lambda item: item[0][0] is not None):
        parts = split_by_clause(population, np.array(members))
        if rule:
            # A person has already said that these share a cause.
            causes.append(Cause(symptom, parts, rule=rule))
        elif symptom[1] or symptom[0] == "fallback":
            causes.append(Cause(symptom, parts))
        elif symptom[0] == "wrong-value":
            causes += _merged(
                population, [each for part in parts for each in _by_diagnosis(population, part, probe)]
            )
        else:
            causes += _merged(population, [Cause(symptom, [part]) for part in parts])
    return sorted(causes, key=lambda cause: (cause.rule is not None, -len(cause.rows)))


def diagnose_some(population: Population, rows: Array, probe: Probe) -> Diagnosis | None:
    """Tries a small case, which reads best, and then one with enough elements to rule chance out."""
    sizes = population.elements[rows]
    rows, sizes = rows[sizes <= diagnosis.MAX_ELEMENTS], sizes[sizes <= diagnosis.MAX_ELEMENTS]
    if not len(rows):
        return None
    samples = [rows[np.argmin(np.abs(np.log((sizes + 1) / target)))] for target in (8, 1000)]
    try:
        return next(
            filter(None, (diagnose(probe, population.case(row)) for row in dict.fromkeys(samples))), None
        )
    except OutOfTime:
        return None


def _by_diagnosis(population: Population, part: Array, probe: Probe) -> list[Cause]:
    """Two faults can share a trigger, as when all of sub is wrong in one way and all of div in another."""
    cells = population.codes("op", part) * 2 + population.among("dtype", FLOATS, part)
    found: dict[str | None, list[tuple[Array, Diagnosis | None]]] = defaultdict(list)
    for cell in np.unique(cells):
        rows = part[cells == cell]
        result = diagnose_some(population, rows, probe)
        found[result and ("place" if result.is_about_place else result.kind)].append((rows, result))
    return [
        Cause(("wrong-value", ""), [np.concatenate([rows for rows, _ in alike])], [d for _, d in alike if d])
        for alike in found.values()
    ]


def _merged(population: Population, causes: Sequence[Cause]) -> list[Cause]:
    """One fault often takes several clauses: a broadcast on the left, or one on the right."""
    merged: list[tuple[Cause, Clause]] = []
    for cause in sorted(causes, key=lambda cause: -len(cause.rows)):
        hosts = (larger for larger, clause in merged if _is_same(population, larger, clause, cause))
        if host := next(hosts, None):
            host.parts += cause.parts
            host.diagnoses += cause.diagnoses
        else:
            merged.append((cause, envelope(population, cause.rows)[1:] if len(causes) > 1 else ()))
    return [cause for cause, _ in merged]


def _is_same(population: Population, larger: Cause, clause: Clause, smaller: Cause) -> bool:
    """`clause` is the larger one's trigger, less its operators."""
    kinds = [{each.kind for each in cause.diagnoses} for cause in (larger, smaller)]
    both_diagnosed, kinds_meet = all(kinds), bool(kinds[0] & kinds[1])
    if both_diagnosed and not all(each.is_about_place for each in larger.diagnoses + smaller.diagnoses):
        return kinds_meet
    rows = smaller.rows
    passing = np.flatnonzero(population.passes)
    passing = passing[population.among("op", population.values("op", rows), passing)]
    if meets(population, clause, rows).mean() >= 0.9 and meets(population, clause, passing).sum() <= 2 * len(
        rows
    ):
        return True
    if both_diagnosed and not kinds_meet:
        return False
    # Otherwise most of the smaller one must lie in the larger one's operators and dtypes.
    shares = [
        population.among(field, population.values(field, larger.rows), rows).mean()
        for field in ("op", "dtype")
    ]
    needs_awkward_data = ["ordinary" not in population.values("data", each) for each in (larger.rows, rows)]
    return min(shares) >= 0.5 and needs_awkward_data != [True, False]
