"""Cuts a cause in two where the cases that were run around its smallest one show it to hold two.

The sweep alone may have too few failures to tell them apart, and then gives a trigger under which few fail.
"""

from collections.abc import Sequence
from itertools import combinations
from math import prod

from opsweep.findings.grouping.clauses import Cases, OneOf, conditions_for
from opsweep.findings.grouping.fitted_clauses import ClauseFitter, FittedClause, plainness, tightest
from opsweep_cases.case import Case
from opsweep_cases.traits.of_cases import traits_of

_MAX_CONDITIONS = 3
SHARP = 0.5  # of a trigger's cases, the share that must fail
_LEAST_PART = 0.15  # of the failures on its kind of data; a smaller one would be sharp by chance


def carved(
    fitter: ClauseFitter, whole: FittedClause, failing: Sequence[Case], passing: Sequence[Case]
) -> tuple[FittedClause, FittedClause] | None:
    """The failures that are like `failing`, and the rest. Each condition is one that a pass breaks.

    The first of `failing` is one of the sweep's failures.
    """
    failures, passes = Cases(fitter.population, whole.rows), fitter.passes_of(whole.ops)
    meeting, breaking = (list(map(traits_of, cases)) for cases in (failing, passing))
    tests = tightest(
        each
        for each in conditions_for(fitter.population, whole.rows)
        if fitter.is_meaningful(each, whole.ops)
        and all(map(each.holds, meeting))
        and not all(map(each.holds, breaking))
    )
    alike = failures.meeting(OneOf("data", (failing[0].data,)))
    worth = {}
    for clause in (each for size in range(_MAX_CONDITIONS) for each in combinations(tests, size + 1)):
        if (bad := (alike & failures.meeting_all(clause)).bit_count()) >= _LEAST_PART * alike.bit_count():
            share = bad / (bad + passes.meeting_all([OneOf("op", whole.ops), *clause]).bit_count())
            if share >= SHARP:
                explained = sum(not all(each.holds(traits) for each in clause) for traits in breaking)
                worth[clause] = bad * share * explained * prod(0.9 * plainness(each) for each in clause)
    best = max(worth, key=worth.__getitem__, default=())
    if (own := failures.meeting_all(best)) == failures.every:
        return None
    own_rows, other_rows = failures.rows_of(own), failures.rows_of(failures.every ^ own)
    return fitter.fit(own_rows, best), fitter.fit(other_rows)
