"""How wrong a wrong value is, so that a known failure that gets worse can be told from one that does not."""

import numpy as np

from opsweep.judging.error_kinds import GROSS as GROSS
from opsweep.judging.error_kinds import bits_of
from opsweep_cases.dtypes import Array
from opsweep_references import ulp

# Mildest first. Known-failures files hold these words, so a case must never come to get a worse one.
SEVERITIES = ROUNDING, IMPRECISE, SPECIAL, PARTIAL, _ = ("rounding", "imprecise", "special", "partial", GROSS)

SLIGHT_SEVERITIES = ROUNDING, IMPRECISE

_KINDS = {
    ROUNDING: ("rounding", "off-by-one"),
    IMPRECISE: ("narrowed",),
    SPECIAL: ("saturated", "wide", "nan", "tiny", "special"),
}
# As a share of the right value: four steps or more of bfloat16, the coarsest type.
IMPRECISION = 2**-5
_GROSS_LEVEL = SEVERITIES.index(GROSS)


def element_levels(kinds: Array, expected: Array, actual: Array) -> Array:
    """For each wrong element, a place in SEVERITIES. `kinds` are those of `kind_bits`."""
    holds = {severity: kinds & bits_of(names) != 0 for severity, names in _KINDS.items()}
    if ulp.is_float(actual.dtype):
        with np.errstate(all="ignore"):
            right, given = expected.astype(np.float64), actual.astype(np.float64)
            holds[IMPRECISE] |= np.abs(given - right) < IMPRECISION * np.abs(right)
    return np.select(list(holds.values()), list(map(SEVERITIES.index, holds)), _GROSS_LEVEL)


def severity_of(counts: Array, output_size: int) -> str:
    """`counts` has the number of a case's wrong elements at each level."""
    if 0 < 2 * counts[_GROSS_LEVEL] <= output_size:
        return PARTIAL
    return SEVERITIES[np.flatnonzero(counts)[-1]]


def severity_of_kind(error_kind: str) -> str:
    """The worst that it can have been, for results that were saved without a severity."""
    return next((severity for severity, names in _KINDS.items() if error_kind in names), GROSS)
