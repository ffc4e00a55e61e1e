"""Chooses the passing case that a finding shows beside its smallest."""

from collections.abc import Sequence
from functools import partial

from opsweep.findings.diagnosis.differences import distance, is_one_change
from opsweep.findings.diagnosis.neighbours import most_similar
from opsweep.findings.diagnosis.shrinking import needs_no_values
from opsweep.findings.examples import tried_in
from opsweep.findings.grouping.fitted_clauses import ClauseFitter
from opsweep.findings.grouping.trigger import NOT_EMPTY, Trigger
from opsweep.findings.harm import USUAL_DTYPES, oddities_of
from opsweep.results.format import Example
from opsweep_cases.case import Case
from opsweep_cases.operators import dtype_of
from opsweep_cases.parse import parse_case


def nearest_pass(
    fitter: ClauseFitter, trigger: Trigger, example: Example, of_other_faults: Sequence[Trigger]
) -> Case | None:
    """It differs in one thing, which takes it out of the trigger, and into no other fault's."""
    smallest, tried = parse_case(example["smallest"]["case"]), tried_in(example).passing
    passing = list(tried)
    # A pass of the sweep may owe it to other values, or to what its memory held.
    if needs_no_values(smallest) and "fills_memory" not in example:
        passes = fitter.passes_of([smallest.op])
        outside = passes.rows_of(passes.meeting(NOT_EMPTY) & ~trigger.within(passes))
        passing += filter(None, [most_similar(fitter.population, smallest, outside)])
    nearest = sorted(
        (case for case in passing if not any(each.covers(case) for each in (trigger, *of_other_faults))),
        key=lambda case: (
            bool(oddities_of(case) - oddities_of(smallest)),  # an empty tensor proves little
            not trigger.unmet(case),  # another dtype is a last resort where the trigger says more
            dtype_of(case) not in (dtype_of(smallest), *USUAL_DTYPES),
            case not in tried,  # those have passed on two seeds, and the sweep's on one
            distance(smallest, case),
        ),
    )
    return next(filter(partial(is_one_change, smallest), nearest), None)
