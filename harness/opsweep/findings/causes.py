"""Sorts a backend's failures by cause: by symptom, then by trigger, then by diagnosis."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from opsweep.error_kinds import GROSS
from opsweep.findings import diagnosis
from opsweep.findings.diagnosis import Diagnosis, diagnose
from opsweep.findings.learning import Clause, envelope, meets, split_by_clause
from opsweep.findings.population import Population
from opsweep.findings.probe import OutOfTime, Probe
from opsweep_cases.conditions import Condition
from opsweep_cases.dtypes import FLOATS, Array

Symptom = tuple[str, str]  # a verdict, with an error's wording or a wrong value's kind

_MAX_WORDINGS = 12
_MANY_OPERATORS = 5
_SOURCE_LINES = re.compile(r"\w+\.(?:cc|cpp|hpp|h|cu):\d+")
# Everything in a message that differs from case to case, or from operator to operator.
_PARTICULARS = re.compile(
    r"""'[^']*'|"[^"]*"|\[[^\]]*\]|\([^()]*\)|\{[^}]*\}|\S*\d\S*|\S*/\S*"""
    r"|\b(?:add|sub|mul|div|pow|min|max|equal|greater|less|where|prelu|bitwise\w*|squared\w*|chain)\b",
    re.IGNORECASE,
)


@dataclass
class Cause:
    parts: list[Array]  # rows of the population, one array for each clause
    diagnoses: list[Diagnosis] = field(default_factory=list)
    rule: str | None = None  # the known-failure rule that covers it

    @property
    def rows(self) -> Array:
        return np.concatenate(self.parts)

    def absorb(self, other: "Cause") -> None:
        self.parts += other.parts
        self.diagnoses += other.diagnoses


# Whether a smaller cause belongs to a larger one, whose trigger less its operators is the clause.
Likeness = Callable[[Population, Cause, Clause, Cause], bool]


@lru_cache(maxsize=4096)
def _wording(message: str) -> str:
    places = " ".join(_SOURCE_LINES.findall(message)[:1])
    return places + " ".join(re.findall(r"[A-Za-z_]+", _PARTICULARS.sub(" ", message)))[:200]


def symptom_of(verdict: str, message: str, error_kind: str = "") -> Symptom:
    return verdict, _wording(message[:600]) if verdict == "error" else error_kind


def symptom_in(failure: Mapping[str, Any]) -> Symptom:
    return symptom_of(failure["verdict"], failure["message"], failure.get("error_kind", ""))


def find_causes(population: Population, failures: Sequence[Mapping[str, Any]], probe: Probe) -> list[Cause]:
    """New causes first, and among them the largest."""
    rows = np.flatnonzero(~population.passes)
    own = [failures[number] for number in population.failure[rows]]
    symptoms = list(map(symptom_in, own))
    wordings = Counter(symptom for symptom in symptoms if symptom[0] == "error")
    rare = {symptom for symptom, _ in wordings.most_common()[_MAX_WORDINGS:]}
    by_rule: dict[str, list[int]] = defaultdict(list)
    by_symptom: dict[Symptom, list[int]] = defaultdict(list)
    for row, failure, symptom in zip(rows.tolist(), own, symptoms, strict=True):
        if failure["known"]:
            by_rule[failure["rule"]].append(row)
        else:
            by_symptom[("error", "") if symptom in rare else symptom].append(row)

    wrong = {kind: np.array(rows) for (verdict, kind), rows in by_symptom.items() if verdict == "wrong-value"}
    causes = _wrong_value_causes(population, wrong, probe)
    errors: list[Cause] = []
    for (verdict, _), members in by_symptom.items():
        if verdict != "wrong-value":
            parts = split_by_clause(population, np.array(members))
            found = (
                [Cause(parts)] if verdict == "fallback" else _merged(population, [Cause([p]) for p in parts])
            )
            (errors if verdict == "error" else causes).extend(found)
    # One fault can raise in several places, and then only its trigger shows that it is one.
    causes += _merged(population, errors, _has_same_conditions)
    # A person has already said that the failures of one rule share a cause.
    causes += [
        Cause(split_by_clause(population, np.array(rows)), rule=rule) for rule, rows in by_rule.items()
    ]
    return sorted(causes, key=lambda cause: (cause.rule is not None, -len(cause.rows)))


def _wrong_value_causes(population: Population, by_kind: dict[str, Array], probe: Probe) -> list[Cause]:
    parts = split_by_clause(population, by_kind.pop(GROSS)) if GROSS in by_kind else []
    causes = _merged(population, [each for part in parts for each in _by_diagnosis(population, part, probe)])
    # A misread shows on awkward data too, where its few wrong elements can look like another kind.
    passing = np.flatnonzero(population.passes)
    for cause in causes if by_kind else ():
        for at, part in enumerate(cause.parts):
            clause = [test for test in envelope(population, part) if test[0] != "data"]
            is_sharp = meets(population, clause, passing).sum() <= 3 * len(part)
            if is_sharp and "ordinary" in population.values("data", part):
                for kind, rows in by_kind.items():
                    inside = meets(population, clause, rows)
                    cause.parts[at], by_kind[kind] = np.append(cause.parts[at], rows[inside]), rows[~inside]
    for kind, rows in by_kind.items():
        if len(rows):
            for cause in _by_values(population, kind, _diagnosed_cells(population, rows, probe)):
                if twin := next((other for other in causes if _is_twin(population, other, cause)), None):
                    twin.absorb(cause)
                else:
                    causes.append(cause)
    return causes


def _is_twin(population: Population, earlier: Cause, cause: Cause) -> bool:
    """One fault can give several kinds of wrong value."""
    kinds = [{each.kind for each in one.diagnoses if each.about != "operands"} for one in (earlier, cause)]
    if all(kinds):
        return bool(kinds[0] & kinds[1])
    scopes = [[population.values(field, one.rows) for field in ("op", "data")] for one in (earlier, cause)]
    return scopes[0] == scopes[1] and "ordinary" not in scopes[0][1]


def _by_values(population: Population, kind: str, cells: Sequence[Cause]) -> list[Cause]:
    """Faults that values set off. Rounding and width go with a dtype; special values with an operator."""
    causes: list[Cause] = []
    is_widespread = len(cells) > _MANY_OPERATORS
    for cell in sorted(cells, key=lambda cell: (not cell.diagnoses, -len(cell.rows))):
        for cause in causes:
            if cause.diagnoses and cell.diagnoses:
                ours, theirs = cause.diagnoses[0], cell.diagnoses[0]
                is_same = ours.kind == theirs.kind and (ours.about != "operands" or is_widespread)
            else:
                dtypes = population.values("dtype", cause.rows)
                shares_dtypes = population.among("dtype", dtypes, cell.rows).mean() >= 0.5
                is_same = shares_dtypes and (kind != "special" or is_widespread)
            if is_same:
                cause.absorb(cell)
                break
        else:
            causes.append(cell)
    return causes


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


def _diagnosed_cells(population: Population, rows: Array, probe: Probe) -> list[Cause]:
    """The failures of each operator, floats apart from integers."""
    cells = population.codes("op", rows) * 2 + population.among("dtype", FLOATS, rows)
    parts = [rows[cells == cell] for cell in np.unique(cells)]
    return [Cause([part], list(filter(None, [diagnose_some(population, part, probe)]))) for part in parts]


def _by_diagnosis(population: Population, part: Array, probe: Probe) -> list[Cause]:
    """Two faults can share a trigger, as when all of sub is wrong in one way and all of div in another."""
    found: dict[str, list[Cause]] = defaultdict(list)
    for cell in _diagnosed_cells(population, part, probe):
        found["".join("place" if each.is_about_place else each.kind for each in cell.diagnoses)].append(cell)
    return [
        Cause(
            [np.concatenate([cell.rows for cell in cells])],
            [each for cell in cells for each in cell.diagnoses],
        )
        for cells in found.values()
    ]


def _merged(population: Population, causes: list[Cause], is_same: Likeness | None = None) -> list[Cause]:
    """One fault often takes several clauses: a broadcast on the left, or one on the right."""
    while len(causes) > 1:
        merged: list[tuple[Cause, Clause]] = []
        for cause in sorted(causes, key=lambda cause: -len(cause.rows)):
            hosts = (
                larger
                for larger, clause in merged
                if (is_same or _is_same)(population, larger, clause, cause)
            )
            if host := next(hosts, None):
                host.absorb(cause)
            else:
                merged.append((cause, envelope(population, cause.rows)[1:]))
        if len(merged) == len(causes):
            break
        # A cause that grew has a wider trigger, which may now take in another.
        causes = [cause for cause, _ in merged]
    return causes


def _has_same_conditions(population: Population, larger: Cause, clause: Clause, smaller: Cause) -> bool:
    conditions = [test for test in clause if isinstance(test, Condition)][:2]
    same_ops = population.among("op", population.values("op", larger.rows), smaller.rows).all()
    return bool(conditions and same_ops and meets(population, conditions, smaller.rows).mean() >= 0.9)


def _is_same(population: Population, larger: Cause, clause: Clause, smaller: Cause) -> bool:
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
