"""A first sorting of wrong values, by what all of a case's wrong elements have in common.

`rounding`: each is a step or two off. `special`: each has a float operand that is not ordinary.
`wide`: each involves an integer that float32 cannot hold. `gross`: none of those.
"""

from collections.abc import Sequence

import numpy as np

from opsweep_cases.dtypes import Array
from opsweep_references import ulp

# One bit each. The first that holds for every wrong element names the case's kind.
_KINDS = ("rounding", "special", "wide")
EVERY_KIND = 2 ** len(_KINDS) - 1
GROSS = "gross"

_NEAR_ULPS = 2
_EXACT_IN_FLOAT32 = 2**24


def kind_bits(operands: Sequence[Array], expected: Array, actual: Array) -> Array:
    """For each wrong element, the kinds that it is consistent with."""
    with np.errstate(all="ignore"):
        sizes = [np.abs(values.astype(np.float64)) for values in operands if values.dtype != bool]
        if not sizes:
            return np.zeros(len(actual), int)
        if not ulp.is_float(operands[-1].dtype):
            largest = np.maximum.reduce([*sizes, np.abs(expected.astype(np.float64))])
            return 4 * (largest >= _EXACT_IN_FLOAT32)
        # Ordinary data lies well inside these bounds.
        is_special = np.logical_or.reduce([~((size > 1e-3) & (size < 1e3)) for size in sizes])
        is_near = np.zeros(len(actual), bool)
        if actual.dtype != bool:
            steps = np.abs(ulp.ordinal(actual) - ulp.ordinal(expected))
            is_near = (steps > 0) & (steps <= _NEAR_ULPS) & (actual != 0)
    return 1 * is_near + 2 * is_special


def kind_of(bits: int) -> str:
    return next((kind for number, kind in enumerate(_KINDS) if bits >> number & 1), GROSS)
