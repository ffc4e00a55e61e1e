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
from opsweep.findings.learning import split_by_clause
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
    if len(found) > 1 and None in found:
        unexplained = found.pop(None)
        max(found.values(), key=lambda cells: sum(len(rows) for rows, _ in cells)).extend(unexplained)
    return [
        Cause(
            ("wrong-value", ""),
            [np.concatenate([rows for rows, _ in cells])],
            [each for _, each in cells if each],
        )
        for cells in found.values()
    ]


def _merged(population: Population, causes: Sequence[Cause]) -> list[Cause]:
    """One fault often takes several clauses: a broadcast on the left, or one on the right."""

    def is_same(larger: Cause, smaller: Cause) -> bool:
        kinds = [{each.kind for each in cause.diagnoses} for cause in (larger, smaller)]
        if all(kinds) and not kinds[0] & kinds[1]:
            return False
        if all(kinds) and not larger.diagnoses[0].is_about_place:
            return True
        # Most of the smaller one's operators, dtypes and kinds of data must be the larger one's too.
        return all(
            population.among(field, population.values(field, larger.rows), smaller.rows).mean() >= 0.5
            for field in ("op", "dtype")
        ) and (
            "ordinary" in population.values("data", larger.rows)
            or "ordinary" not in population.values("data", smaller.rows)
        )

    merged: list[Cause] = []
    for cause in sorted(causes, key=lambda cause: -len(cause.rows)):
        if host := next((larger for larger in merged if is_same(larger, cause)), None):
            host.parts += cause.parts
            host.diagnoses += cause.diagnoses
        else:
            merged.append(cause)
    return merged
