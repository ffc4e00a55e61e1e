"""The shortest clause that a set of failures all meet, and as few passing cases as possible."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from opsweep.findings.grouping.clauses import FIELDS, Cases, Clause, OneOf, Test, mirrored, shared_conditions
from opsweep.findings.population import Population
from opsweep_cases.conditions import Condition
from opsweep_cases.dtypes import Array
from opsweep_cases.graphs.traits import is_about_a_node
from opsweep_cases.operators import OPERATORS
from opsweep_cases.traits.general import SHAPE_FLAGS, VARIANT_FLAGS
from opsweep_cases.traits.names import FLAGS, NUMBERS, WORDS

Scope = dict[str, tuple[str, ...]]  # operators, dtypes and kinds of data
Shared = frozenset[Condition]

# A fault in a broadcast often strikes on the left as it does on the right. To see that, the failures are
# turned so that `a` is the constant operand, the larger one, the one with more axes, or the one that is
# broadcast on the last axis.
_PIVOTS = ("constant", "elements", "rank", "broadcast_inner")
_MAX_TESTS = 5
# The share of the cases that meet a clause which one more test must rule out.
_WORTHWHILE = 0.12
_FEW_CASES = 60
# These often come along with the real condition: an empty row, for one, is a whole number of vectors.
SIDE_EFFECTS = ("whole_vectors", "unit_axis", "full_neighbours", "a_higher_rank", "b_higher_rank", "gap")
_ORDER = {name: place for place, name in enumerate((*FLAGS, *WORDS, *NUMBERS))}
_RELATIONS = ("is", "not", ">=", "=", "<=")


def cost_of(test: Test) -> float:
    """In nats, how much a test must explain: among many thresholds, one will fit by chance."""
    if isinstance(test, OneOf):
        return 0.0 if test.field == "op" else 2.0 + min(len(test.words), 4)
    return 3.0 if test.trait not in NUMBERS else 4.0 if int(test.value) <= 2 else 6.0


def plainness(test: Test) -> float:
    """Where two tests explain about as much, the one that reads as a cause should win."""
    if isinstance(test, OneOf) or test.trait in WORDS or test.trait in ("empty", "two_slices"):
        return 1.0
    if test.trait in SIDE_EFFECTS:
        return 0.7
    if test.trait in FLAGS:
        return 1.0 if test.relation == "is" else 0.9
    return 1.0 if test[1:] == ("=", 1) else 0.9 if int(test.value) <= 2 else 0.8


@dataclass(frozen=True, eq=False)
class FittedClause:
    rows: Array
    scope: Scope
    shared: Sequence[Shared]  # what the rows have in common: as they are, and then turned by each pivot
    clause: Clause  # its first test names the operators
    either_side: bool  # a row may meet the mirror image of the conditions instead
    passes: int  # the passing cases that the clause lets in
    named: tuple[Condition, ...] = ()  # those that it must have, whatever they gain

    @property
    def ops(self) -> tuple[str, ...]:
        return self.scope["op"]

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(test for test in self.clause if isinstance(test, Condition))

    @property
    def covered(self) -> int:
        return len(self.rows) + self.passes

    @property
    def cost(self) -> float:
        """In nats, what it takes to state the clause, and then to point out each failure within it."""
        stated = sum(map(cost_of, self.clause)) + 3.0 * self.either_side
        return stated + len(self.rows) * log(self.covered / len(self.rows))

    def within(self, cases: Cases) -> int:
        return meeting(cases, self.clause, self.either_side)


def meeting(cases: Cases, clause: Sequence[Test], either_side: bool) -> int:
    return cases.meeting_all(clause) | (cases.meeting_all(map(mirrored, clause)) if either_side else 0)


class ClauseFitter:
    def __init__(self, population: Population) -> None:
        self.population = population
        self.all_passes = Cases(population, np.flatnonzero(population.passes))
        self.all_failures = Cases(population, np.flatnonzero(~population.passes))
        self._passes_by_op: dict[str, Cases] = {}

    def passes_of(self, ops: Sequence[str]) -> Cases:
        """Passing cases that include those of the operators."""
        if len(ops) > 1:
            return self.all_passes
        if ops[0] not in self._passes_by_op:
            rows = self.all_passes.rows_of(self.all_passes.meeting(OneOf("op", tuple(ops))))
            self._passes_by_op[ops[0]] = Cases(self.population, rows)
        return self._passes_by_op[ops[0]]

    def is_meaningful(self, condition: Condition, ops: Sequence[str]) -> bool:
        """A trait may be lacking by chance: graphs lack most operators, and operators each other's traits."""
        if condition.relation != "not":
            return True
        if OPERATORS[ops[0]].has_nodes:
            is_own = condition.trait in OPERATORS[ops[0]].flags and not is_about_a_node(condition.trait)
            return is_own or condition.trait in SHAPE_FLAGS or condition.trait in VARIANT_FLAGS
        having, passes = condition._replace(relation="is"), self.all_passes
        return len(ops) < 2 or all(passes.meeting(having) & passes.meeting(OneOf("op", (op,))) for op in ops)

    def fit(self, rows: Array, named: tuple[Condition, ...] = ()) -> FittedClause:
        population = self.population
        plain = shared_conditions(population, rows)
        shared = [plain]
        for pivot in _PIVOTS:
            is_turned = np.zeros(len(rows), bool)
            if f"a_{pivot}" in population.by_configuration and f"b_{pivot}" in population.by_configuration:
                is_turned = population.codes(f"a_{pivot}", rows) < population.codes(f"b_{pivot}", rows)
            if is_turned.all():
                shared.append(_mirror_image(plain))
            elif is_turned.any():
                left, right = (shared_conditions(population, rows[side]) for side in (~is_turned, is_turned))
                shared.append(left & _mirror_image(right))
            else:
                shared.append(plain)
        # A graph's inputs have no sides.
        return self._cheapest(rows, [plain] * len(shared) if named else shared, named)

    def joint(self, one: FittedClause, other: FittedClause) -> FittedClause:
        shared = [ours & theirs for ours, theirs in zip(one.shared, other.shared, strict=True)]
        named = tuple(each for each in one.named if each in other.named)
        return self._cheapest(np.concatenate((one.rows, other.rows)), shared, named)

    def _cheapest(self, rows: Array, shared: Sequence[Shared], named: tuple[Condition, ...]) -> FittedClause:
        scope = {field: self.population.values(field, rows) for field in FIELDS}
        known = shared[0] | _mirror_image(shared[0])
        ways = [(shared[0], False), *((each, True) for each in dict.fromkeys(shared[1:]) if each - known)]
        if not shared[0].issuperset(named):
            # Some rows meet their mirror image.
            ways = [(shared[0] & _mirror_image(shared[0]), True)]
        fits = []
        for conditions, either_side in ways:
            clause, passes = self._drawn(len(rows), scope, conditions, either_side, named)
            fits.append(FittedClause(rows, scope, shared, clause, either_side, passes, named))
        return min(fits, key=lambda fit: fit.cost)

    def _drawn(
        self, failing: int, scope: Scope, shared: Shared, either_side: bool, named: Clause
    ) -> tuple[Clause, int]:
        ops, *fields = (OneOf(*item) for item in scope.items())
        passes = self.passes_of(ops.words)

        def covered(clause: Sequence[Test]) -> int:
            return failing + meeting(passes, clause, either_side).bit_count()

        is_large = covered([ops]) > failing + _FEW_CASES

        def worth(test: Test, before: int, after: int) -> float:
            gain = failing * log(before / after)
            share = _WORTHWHILE / (4 if isinstance(test, OneOf) else 1)
            is_idle = is_large and (gain < cost_of(test) or before - after < share * before)
            return 0 if is_idle else gain * plainness(test)

        clause: list[Test] = [ops, *named]
        conditions = (each for each in shared if self.is_meaningful(each, ops.words))
        candidates: list[Test] = [*fields, *tightest(conditions)]
        while len(clause) <= _MAX_TESTS + len(named) // 2 and (before := covered(clause)) > failing:
            own, twin = passes.meeting_all(clause), either_side and passes.meeting_all(map(mirrored, clause))
            left = {}
            for test in candidates:
                kept = own & passes.meeting(test)
                kept = kept | twin & passes.meeting(mirrored(test)) if either_side else kept
                left[test] = failing + kept.bit_count()
            best = max(candidates, key=lambda test: worth(test, before, left[test]))
            if not worth(best, before, left[best]):
                break
            clause.append(best)
            candidates = [test for test in candidates if left[test] < before or either_side]
        # Greedy growth keeps early tests that later ones make needless.
        for test in clause[1 + len(named) :]:
            others = [other for other in clause if other != test]
            if not worth(test, covered(others), covered(clause)):
                clause = others
        return tuple(clause), covered(clause) - failing


def _mirror_image(conditions: Shared) -> Shared:
    return frozenset(map(mirrored, conditions))


def tightest(conditions: Iterable[Condition]) -> list[Condition]:
    """One for each trait and relation, in an order that settles ties."""
    best: dict[tuple[str, str], Condition] = {}
    for condition in conditions:
        name, relation, value = condition
        rival = best.setdefault((name, relation), condition).value
        if value != rival and (int(value) > int(rival)) == (relation == ">="):
            best[name, relation] = condition
    # Where the sweep has no larger value, "at least 2" claims less than "is 2".
    return sorted(best.values(), key=lambda each: (_ORDER[each.trait], _RELATIONS.index(each.relation)))
