"""A first sorting of wrong values, by what all of a case's wrong elements have in common."""

from collections.abc import Iterable, Sequence

import numpy as np

from opsweep_cases.dtypes import Array
from opsweep_references import ulp
from opsweep_references.expected import Expected

# One bit each. The first that holds for every wrong element names the case's kind.
_KINDS = (
    "saturated",  # it is the largest or the lowest finite value of its type
    "wide",  # it involves an integer that float32 cannot hold
    "narrowed",  # it is a float64 with float32's precision
    "rounding",  # it is a float, a step or two off
    "off-by-one",  # it is an integer, one off
    "nan",  # an operand is NaN
    "tiny",  # an operand or the right result is subnormal or -0.0, which flushing changes
    "special",  # an operand is some other float that is not ordinary
)
EVERY_KIND = 2 ** len(_KINDS) - 1
GROSS = "gross"

_NEAR_ULPS = 2
_EXACT_IN_FLOAT32 = 2**24
# Room for a few float32 roundings, as a share of the largest number involved.
_FLOAT32_ERROR = 1e-5


def kind_bits(expected: Expected, actual: Array) -> Array:
    """For each wrong element, the kinds that it is consistent with."""
    bits = np.zeros(len(actual), np.uint8)
    if numbers := [values for values in expected.operands if values.dtype != bool]:
        with np.errstate(all="ignore"):
            if expected.is_index:
                kinds = _index_kinds(numbers[0])
            elif ulp.is_float(numbers[-1].dtype if actual.dtype == bool else actual.dtype):
                kinds = _float_kinds(numbers, expected.nominal, actual)
            else:
                kinds = _integer_kinds(numbers, expected.nominal, actual, is_copy=expected.is_copy)
        for kind, holds in kinds.items():
            bits |= holds.view(np.uint8) << np.uint8(_KINDS.index(kind))
    return bits


def bits_of(kinds: Iterable[str]) -> int:
    return sum(1 << _KINDS.index(kind) for kind in kinds)


def kind_of(bits: int) -> str:
    return next((kind for number, kind in enumerate(_KINDS) if bits >> number & 1), GROSS)


def _index_kinds(chosen: Array) -> dict[str, Array]:
    """By the element that the right index points to."""
    if not ulp.is_float(chosen.dtype):
        return {"wide": np.abs(chosen.astype(np.float64)) >= _EXACT_IN_FLOAT32}
    kinds = _float_kinds([chosen], chosen, chosen)
    return {kind: kinds[kind] for kind in ("nan", "tiny", "special")}


def _integer_kinds(
    operands: Sequence[Array], expected: Array, actual: Array, *, is_copy: bool
) -> dict[str, Array]:
    sizes = [np.abs(values.astype(np.float64)) for values in (*operands, expected)]
    kinds = {"wide": np.maximum.reduce(sizes) >= _EXACT_IN_FLOAT32}
    if actual.dtype != bool and not is_copy:
        limits = np.iinfo(actual.dtype)
        # An unsigned 0 is more often an element that was never written.
        may_underflow = limits.min < 0 or operands[0] < np.maximum.reduce(operands[1:] or [np.zeros(1)])
        kinds["saturated"] = (actual == limits.max) | (actual == limits.min) & may_underflow
        kinds["off-by-one"] = np.abs(actual.astype(np.float64) - expected) == 1
    return kinds


def _float_kinds(operands: Sequence[Array], expected: Array, actual: Array) -> dict[str, Array]:
    dtype = operands[-1].dtype if ulp.is_float(operands[-1].dtype) else actual.dtype
    numbers = np.array([values.astype(np.float64) for values in (*operands, expected)])
    sizes = np.abs(numbers)
    kinds = {
        "nan": np.isnan(sizes[:-1]).any(axis=0),
        "tiny": ((numbers.view(np.int64) != 0) & (sizes < ulp.smallest_normal(dtype))).any(axis=0),
        # Ordinary data lies well inside these bounds.
        "special": ~((sizes[:-1] > 1e-3) & (sizes[:-1] < 1e3)).all(axis=0),
    }
    if actual.dtype != bool:
        ordinals, infinity = ulp.ordinal(actual), ulp.ordinal(np.array([np.inf], actual.dtype))
        steps = np.abs(ordinals - ulp.ordinal(expected))
        kinds["saturated"] = (np.abs(ordinals) == infinity - 1) & np.isinf(sizes[-1])
        kinds["rounding"] = (steps > 0) & (steps <= _NEAR_ULPS) & (actual != 0)
    if dtype == np.float64 and actual.dtype == bool:
        # A lone operand is compared with 0.
        a, b, *_ = *operands, np.float64(0)
        kinds["narrowed"] = (a.astype(np.float32) == b.astype(np.float32)) & (a != b)
    elif actual.dtype == np.float64:
        is_close = np.abs(actual - expected) < _FLOAT32_ERROR * sizes.max(axis=0)
        kinds["narrowed"] = is_close & (actual == actual.astype(np.float32))
    return kinds
