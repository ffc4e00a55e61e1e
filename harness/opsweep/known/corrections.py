"""What the first release failed by mistake. A file of format 1 that lists it must not turn a run red."""

from collections.abc import Collection

from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import OPERATORS, dtype_of
from opsweep_cases.operators.chain import slices_of
from opsweep_cases.parse import parse_case
from opsweep_cases.traits.of_cases import traits_of
from opsweep_references.conventions import DOUBLE_ROUNDING, SLOPE_ON_CHANNELS
from opsweep_references.operators import arm, prelu


def corrected(file_format: int, witness: str, conventions: Collection[str]) -> str:
    """What opsweep has come to accept that could make this witness pass, if anything."""
    if file_format > 1:
        return ""
    case = parse_case(witness)
    if OPERATORS[case.op].is_composite and dtype_of(case) in FLOATS and not slices_of(case):
        return "a regrouping"
    if SLOPE_ON_CHANNELS in conventions and case.op in prelu.BY_NAME and "b_fits_channels" in traits_of(case):
        return "a slope on axis 1"
    if DOUBLE_ROUNDING in conventions and case.op == arm.QUANTIZED_PRELU.name:
        return "a second rounding"
    return ""
