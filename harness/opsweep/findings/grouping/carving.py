"""Cuts a cause in two where the cases that were run around its smallest one show it to hold two.

The sweep alone may have too few failures to tell them apart, and then gives a trigger under which few fail.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations, product
from math import prod

from opsweep.findings.grouping.clauses import Cases, OneOf, conditions_for
from opsweep.findings.grouping.fitted_clauses import ClauseFitter, FittedClause, plainness, tightest
from opsweep_cases.case import Case
from opsweep_cases.conditions import Condition
from opsweep_cases.traits.of_cases import traits_of

_MAX_CONDITIONS = 3
SHARP = 0.5  # of a trigger's cases, the share that must fail
_VERY_SHARP, _FEWEST_UNTESTED = 0.8, 4
_LEAST_PART = 0.15  # of the failures on its kind of data; a smaller one would be sharp by chance


def carved(
    fitter: ClauseFitter, whole: FittedClause, failing: Sequence[Case], passing: Sequence[Case]
) -> tuple[FittedClause, FittedClause] | None:
    """The failures that are like `failing`, and the rest. A pass breaks each condition, or one of two.

    The first of `failing` is one of the sweep's failures.
    """
    failures, passes = Cases(fitter.population, whole.rows), fitter.passes_of(whole.ops)
    meeting, breaking = (list(map(traits_of, cases)) for cases in (failing, passing))
    met = [
        each
        for each in conditions_for(fitter.population, whole.rows)
        if fitter.is_meaningful(each, whole.ops) and all(map(each.holds, meeting))
    ]
    tests = tightest(each for each in met if not all(map(each.holds, breaking)))
    alike = failures.meeting(OneOf("data", (failing[0].data,)))

    def best_of(
        clauses: Iterable[tuple[Condition, ...]], fewest: float, sharp: float
    ) -> tuple[Condition, ...]:
        worth = {}
        for clause in clauses:
            if (bad := (alike & failures.meeting_all(clause)).bit_count()) >= fewest:
                share = bad / (bad + passes.meeting_all([OneOf("op", whole.ops), *clause]).bit_count())
                if share >= sharp:
                    explained = sum(not all(each.holds(traits) for each in clause) for traits in breaking)
                    worth[clause] = bad * share * explained * prod(0.9 * plainness(each) for each in clause)
        return max(worth, key=worth.__getitem__, default=())

    fewest = _LEAST_PART * alike.bit_count()
    tested = (each for size in range(_MAX_CONDITIONS) for each in combinations(tests, size + 1))
    # A condition that only the sweep's passes speak for needs more evidence.
    half_tested = product(tests, tightest(each for each in met if each not in tests))
    best = best_of(tested, fewest, SHARP) or best_of(half_tested, max(fewest, _FEWEST_UNTESTED), _VERY_SHARP)
    if (own := failures.meeting_all(best)) == failures.every:
        return None
    own_rows, other_rows = failures.rows_of(own), failures.rows_of(failures.every ^ own)
    return fitter.fit(own_rows, best), fitter.fit(other_rows)
