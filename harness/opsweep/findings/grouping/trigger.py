"""A finding's trigger: the clauses that pick its cases out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from operator import or_
from typing import Any

import numpy as np

from opsweep.findings.grouping.clauses import FIELDS, Cases, OneOf, Test, mirrored
from opsweep.findings.grouping.fitted_clauses import ClauseFitter, FittedClause
from opsweep.findings.grouping.learning import split_by_clause
from opsweep.findings.population import Population
from opsweep_cases.case import Case
from opsweep_cases.conditions import Condition
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import dtype_of
from opsweep_cases.traits.of_cases import traits_of

NOT_EMPTY = Condition("empty", "not")

_MAX_ALTERNATIVES = 3
_MAX_CONDITIONS = 8
# One more alternative must cut the cases that meet the trigger to this share, of which as large a share fail.
_SHARPER = 0.6


def is_idle(condition: Condition) -> bool:
    """That it takes a few elements to show a fault says nothing of its cause."""
    name, relation, value = condition
    is_a_few = name.endswith(("_elements", "inner")) and relation == ">=" and int(value) <= 3
    return is_a_few or condition in (NOT_EMPTY, Condition("empty_input", "not"))


def fields_of(case: Case) -> dict[str, str]:
    return dict(zip(FIELDS, (case.op, dtype_of(case), case.data), strict=True))


@dataclass(frozen=True)
class Trigger:
    """A case must be within `scope`, and meet all of the conditions of one alternative."""

    scope: dict[str, tuple[str, ...]]  # by op, and by dtype and data where they matter
    alternatives: tuple[tuple[Condition, ...], ...]

    def covers(self, case: Case) -> bool:
        return all(fields_of(case)[field] in words for field, words in self.scope.items()) and not self.unmet(
            case
        )

    def unmet(self, case: Case) -> list[Condition]:
        """Those of the alternative that the case comes nearest to meeting."""
        return self._nearest(case)[1]

    def conditions_for(self, case: Case) -> tuple[Condition, ...]:
        """That alternative."""
        return self._nearest(case)[0]

    def _nearest(self, case: Case) -> tuple[tuple[Condition, ...], list[Condition]]:
        traits = traits_of(case)
        pairs = ((tests, [each for each in tests if not each.holds(traits)]) for tests in self.alternatives)
        return min(pairs, key=lambda pair: len(pair[1]))

    def widened_to(self, case: Case) -> "Trigger":
        """Without what this failing case shows not to matter."""
        own = fields_of(case)
        scope = {field: tuple(dict.fromkeys((*words, own[field]))) for field, words in self.scope.items()}
        nearest, unmet = self._nearest(case)
        kept = tuple(each for each in nearest if each not in unmet)
        shorter = {frozenset(map(mirrored, nearest)): tuple(map(mirrored, kept)), frozenset(nearest): kept}
        return Trigger(scope, _needed([shorter.get(frozenset(each), each) for each in self.alternatives]))

    def without(self, condition: Condition) -> "Trigger":
        return Trigger(
            self.scope,
            _needed([tuple(each for each in tests if each != condition) for tests in self.alternatives]),
        )

    def narrowed_by(self, test: Test) -> "Trigger":
        if isinstance(test, OneOf):
            return Trigger({**self.scope, test.field: test.words}, self.alternatives)
        # It takes the place of a looser bound.
        others = ([each for each in tests if each[:2] != test[:2]] for tests in self.alternatives)
        return Trigger(self.scope, _needed([(*tests, test) for tests in others]))

    def within(self, cases: Cases) -> int:
        in_scope = cases.meeting_all(OneOf(*item) for item in self.scope.items())
        return in_scope & reduce(or_, map(cases.meeting_all, self.alternatives))

    def selectors(self) -> dict[str, Any]:
        """As a known-failure rule spells it."""
        when = [list(map(str, conditions)) for conditions in self.alternatives]
        return {**self.scope, **({"when": when} if all(when) else {})}


def _trigger_of(fits: Sequence[FittedClause], population: Population, failing: Array) -> Trigger:
    fields = {test.field for fit in fits for test in fit.clause if isinstance(test, OneOf)}
    scope = {field: population.values(field, failing) for field in FIELDS if field in fields}
    alternatives = [fit.conditions for fit in fits]
    alternatives += [tuple(map(mirrored, each.conditions)) for each in fits if each.either_side]
    return Trigger(scope, _needed(alternatives))


def _needed(alternatives: Sequence[tuple[Condition, ...]]) -> tuple[tuple[Condition, ...], ...]:
    """Without those that another takes in."""
    distinct = {frozenset(conditions): conditions for conditions in alternatives}
    return tuple(each for tests, each in distinct.items() if not any(other < tests for other in distinct))


def learn_trigger(fitter: ClauseFitter, whole: FittedClause) -> Trigger:
    """One clause for all of the failures, unless a few alternatives are much sharper."""
    population, failing, passes = fitter.population, whole.rows, fitter.passes_of(whole.ops)
    best, covered = _trigger_of([whole], population, failing), whole.covered
    if whole.named or len(failing) >= _SHARPER * covered:
        return best
    parts = list(islice(split_by_clause(population, failing, passes), _MAX_ALTERNATIVES - 1))
    for count in range(1, len(parts) + 1):
        if len(rest := np.setdiff1d(failing, np.concatenate(parts[:count]))):
            split = _trigger_of([*map(fitter.fit, (*parts[:count], rest))], population, failing)
            size = len(failing) + split.within(passes).bit_count()
            is_short = sum(map(len, split.alternatives)) <= _MAX_CONDITIONS
            if is_short and size < _SHARPER * covered and len(failing) >= _SHARPER * size:
                best, covered = split, size
    return best
