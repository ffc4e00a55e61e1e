"""Tells the cases that the first release could read from newer ones."""

from opsweep_cases.case import Case
from opsweep_cases.case_set import EDITION
from opsweep_cases.data.awkward import UNDEFINED
from opsweep_cases.operators import OPERATORS


def edition_of(case: Case) -> int:
    """Of a case by itself. One that a family lists has the edition of its group."""
    is_newer = case.literals or case.variant.fed_params or case.variant.opset or case.data == UNDEFINED
    return EDITION if is_newer else OPERATORS[case.op].edition_for(case.dtypes)
