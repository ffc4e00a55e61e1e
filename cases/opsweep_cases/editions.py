"""Tells the cases that the first release could read from newer ones."""

from opsweep_cases.case import Case
from opsweep_cases.case_set import EDITION
from opsweep_cases.dtypes import FIRST_DTYPES
from opsweep_cases.operators import OPERATORS


def edition_of(case: Case) -> int:
    """Of a case by itself. One that a family lists has the edition of its group."""
    variant = case.variant
    is_newer = case.literals or variant.fed_params or variant.opset or not {*case.dtypes} <= {*FIRST_DTYPES}
    return EDITION if is_newer else OPERATORS[case.op].edition
