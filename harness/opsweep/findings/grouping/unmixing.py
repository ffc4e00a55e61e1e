"""Cuts up the wrong outputs of an operator that has so many faults that no one trigger says anything."""

from collections.abc import Iterator
from itertools import combinations

from opsweep.findings.grouping.clauses import Cases, OneOf, conditions_for
from opsweep.findings.grouping.fitted_clauses import SIDE_EFFECTS, ClauseFitter, FittedClause
from opsweep.findings.grouping.trigger import is_idle
from opsweep_cases.conditions import Condition
from opsweep_cases.traits.names import NUMBERS

_FEWEST_FAILURES, _LEAST_PART = 10, 0.1
_BLUNT = 0.5  # of the cases under a trigger, the share that fail
_WIDE = 0.6  # of its operators' cases, the share that a trigger takes in
# A part's least failing share, and by what factor it must lead the rest's. The first kind is preferred.
_SHARP, _FAIRLY_SHARP = (0.65, 2), (0.35, 3)


def unmixed(fitter: ClauseFitter, whole: FittedClause) -> Iterator[FittedClause]:
    """Each part under which far more cases fail than elsewhere, and then the rest."""
    while part := _sharp_part(fitter, whole):
        failures = Cases(fitter.population, whole.rows)
        yield fitter.fit(failures.rows_of(own := failures.meeting_all(part)))
        whole = fitter.fit(failures.rows_of(failures.every ^ own))
    yield whole


def _sharp_part(fitter: ClauseFitter, whole: FittedClause) -> tuple[Condition, ...]:
    passes, count = fitter.passes_of(whole.ops), len(whole.rows)
    is_wide = whole.passes >= _WIDE * passes.meeting(OneOf("op", whole.ops)).bit_count()
    if not (is_wide and _FEWEST_FAILURES < count < _BLUNT * whole.covered):
        return ()
    failures, inside = Cases(fitter.population, whole.rows), whole.within(passes)
    fewest = max(_FEWEST_FAILURES, _LEAST_PART * count)
    tests = [
        each
        for each in filter(_may_be_a_cause, conditions_for(fitter.population, whole.rows))
        if failures.meeting(each).bit_count() >= fewest and fitter.is_meaningful(each, whole.ops)
    ]
    worth = {}
    for clause in (*combinations(tests, 1), *combinations(tests, 2)):
        bad, good = (
            failures.meeting_all(clause).bit_count(),
            (inside & passes.meeting_all(clause)).bit_count(),
        )
        if fewest <= bad < count and any(each.relation != "not" for each in clause):
            share, others = bad / (bad + good), (count - bad) / (whole.covered - bad - good)
            is_sharp, is_fairly = (
                share >= max(least, lead * others) for least, lead in (_SHARP, _FAIRLY_SHARP)
            )
            # Weaker evidence takes more failures.
            if is_sharp or (is_fairly and bad >= 2 * _FEWEST_FAILURES):
                worth[clause] = is_sharp, bad * share**3 * 0.9 ** len(clause)
    return max(worth, key=worth.__getitem__, default=())


def _may_be_a_cause(condition: Condition) -> bool:
    """Larger cases fail more often whatever the fault, so a size says nothing."""
    if condition.trait in NUMBERS:
        return condition[1:] == (">=", 2) and not is_idle(condition)
    return condition.trait not in SIDE_EFFECTS
