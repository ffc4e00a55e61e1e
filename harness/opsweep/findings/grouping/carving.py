"""Cuts a cause in two where the cases that were run around its smallest one show it to hold two.

The sweep alone may have too few failures to tell them apart, and then gives a trigger under which few fail.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations, product
from math import prod

from opsweep.findings.grouping.clauses import Cases, OneOf, conditions_for, mirrored
from opsweep.findings.grouping.fitted_clauses import (
    SIDE_EFFECTS,
    ClauseFitter,
    FittedClause,
    meeting,
    plainness,
    tightest,
)
from opsweep.findings.grouping.revising import COMPLETE, NEARLY_ALL, failing_share
from opsweep.findings.grouping.trigger import Trigger, is_idle
from opsweep_cases.case import Case
from opsweep_cases.conditions import Condition
from opsweep_cases.operators import OPERATORS
from opsweep_cases.traits.of_cases import traits_of

_MAX_CONDITIONS = 3
# Of the cases under a part's conditions, the share that must fail, and its lead over the whole's.
_SHARP, _SHARPER = 0.5, 0.15
_WITH_A_FRINGE = 0.7
_PASSES_LEFT = 1 / 3  # of those under a trigger that is fairly sharp already
_FEWEST_PASSES = 4  # under a trigger; some clause would rule out fewer by chance
_FEWEST_UNTESTED = 4
_LEAST_PART = 0.15  # of the failures on its kind of data; a smaller one would be sharp by chance


def carved(
    fitter: ClauseFitter,
    whole: FittedClause,
    trigger: Trigger,
    failing: Sequence[Case],
    passing: Sequence[Case],
) -> tuple[FittedClause, FittedClause] | None:
    """The failures that are like `failing`, and the rest. A pass breaks each condition, or one of two.

    `trigger` is the whole's, and the first of `failing` is one of the sweep's failures.
    """
    share = failing_share(fitter, whole, trigger)
    # Failures that share a condition, and are most of its cases, are one fault with a fringe.
    has_conditions = not all(is_idle(each) or each.trait in SIDE_EFFECTS for each in whole.conditions)
    is_explained = has_conditions or len(whole.rows) * (1 / share - 1) < _FEWEST_PASSES
    # Where values play a part, few cases fail under even the true trigger.
    needs_values = any(each.literals for each in failing) and not OPERATORS[whole.ops[0]].has_nodes
    if share >= (_WITH_A_FRINGE if is_explained else COMPLETE) or (has_conditions and needs_values):
        return None
    least = min(share + _SHARPER, 1 - _PASSES_LEFT * (1 - share))
    failures, passes = Cases(fitter.population, whole.rows), fitter.passes_of(whole.ops)
    # A pass that the trigger accounts for is no evidence for another condition.
    having, breaking = (list(map(traits_of, cases)) for cases in (failing, filter(trigger.covers, passing)))
    met = [
        each
        for each in conditions_for(fitter.population, whole.rows)
        if fitter.is_meaningful(each, whole.ops) and all(map(each.holds, having))
    ]
    if is_explained and share >= _SHARP:
        # Sizes and lacks would cut the fringe off one fault.
        met = [each for each in met if each.relation == "is" and each.trait in OPERATORS[whole.ops[0]].flags]
    tests = tightest(each for each in met if not all(map(each.holds, breaking)))
    alike = failures.meeting(OneOf("data", (failing[0].data,)))
    inside = trigger.within(passes)

    def counts(clause: Sequence[Condition], either_side: bool) -> tuple[int, float]:
        bad = (alike & meeting(failures, clause, either_side)).bit_count()
        return bad, bad and bad / (bad + (inside & meeting(passes, clause, either_side)).bit_count())

    def has_two_sides(clause: Sequence[Condition]) -> bool:
        return not whole.named and counts([*map(mirrored, clause)], False)[1] >= _SHARP

    def best_of(
        clauses: Iterable[tuple[Condition, ...]], fewest: float, sharp: float
    ) -> tuple[Condition, ...]:
        worth = {}
        for clause in clauses:
            bad, own_share = counts(clause, has_two_sides(clause))
            if bad >= fewest and own_share >= max(sharp, least):
                explained = sum(not all(each.holds(traits) for each in clause) for traits in breaking)
                worth[clause] = bad * own_share * explained * prod(0.9 * plainness(each) for each in clause)
        return max(worth, key=worth.__getitem__, default=())

    fewest = _LEAST_PART * alike.bit_count()
    tested = (each for size in range(_MAX_CONDITIONS) for each in combinations(tests, size + 1))
    # A condition that only the sweep's passes speak for needs more evidence.
    half_tested = product(tests, tightest(each for each in met if each not in tests))
    if OPERATORS[whole.ops[0]].has_nodes:
        # With so few graphs of a pattern, any less would be a cut by chance.
        best = best_of(tested, fewest, NEARLY_ALL)
    else:
        best = best_of(tested, fewest, _SHARP) or best_of(
            half_tested, max(fewest, _FEWEST_UNTESTED), NEARLY_ALL
        )
    own = meeting(failures, best, has_two_sides(best))
    if own == failures.every:
        return None
    own_rows, other_rows = failures.rows_of(own), failures.rows_of(failures.every ^ own)
    return fitter.fit(own_rows, (*whole.named, *best)), fitter.fit(other_rows, whole.named)
