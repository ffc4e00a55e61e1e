"""What a sum of floats may come to, in any order."""

from collections.abc import Callable, Iterator

import numpy as np

from opsweep_references import ulp
from opsweep_references.accuracy import Absolute, Interval, replaced
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.integers import narrow
from opsweep_references.reads import Array

# From a value for each term of each row, to their totals: one for each row, or running ones.
AddUp = Callable[[Array], Array]


def row_totals(rows: Array) -> Array:
    return rows.sum(axis=1)


def widened(values: Array) -> Array:
    """Floats gain precision and range. Integers keep their low bits through any arithmetic."""
    return values.astype(ulp.wider_dtype(values.dtype) if ulp.is_float(values.dtype) else np.uint64)


def saturated(rows: Array, compute: AddUp) -> Iterator[Interval]:
    """ONNX does not say what an integer overflow gives, so clamping is right as well as wrapping."""
    if rows.size and compute(np.abs(rows.astype(np.float64))).max() >= np.iinfo(rows.dtype).max / 2:
        clamped = narrow(compute(rows.astype(object)), rows.dtype, saturate=True)
        yield clamped, clamped


def sum_intervals(
    terms: Array,
    dtype: ulp.DType,
    conventions: InForce,
    add_up: AddUp = row_totals,
    *,
    are_rounded: bool = False,
) -> Iterator[Interval]:
    """In any order, the error is at most (n - 1) unit roundoffs of the sum of the magnitudes.

    That is Rump's bound, from "Error estimation of floating-point summation and dot product" (BIT 52, 2012).
    `terms` and the ends are in a wider type than `dtype`, and the last rounding is still to come. Terms that
    `are_rounded` are products, which may be rounded to `dtype` or underflow before they are added.
    """
    finite = np.where(np.isfinite(terms), terms, 0)
    count, magnitude = add_up(finite != 0), add_up(np.abs(finite))
    roundoff = ulp.unit_roundoff(dtype)
    # Our own sum is rounded too, in the wider type.
    bound = np.maximum(count - 1 + are_rounded, 0) * (roundoff + np.finfo(terms.dtype).epsneg) * magnitude
    tiny = terms.dtype.type(ulp.smallest_normal(dtype))
    bound += count * tiny * (2 if FLUSHING in conventions else 2 * roundoff * are_rounded)
    is_exact = (add_up(finite != np.rint(finite)) == 0) & (magnitude <= 1 / roundoff)
    total, bound = add_up(terms), np.where(is_exact, 0, bound)
    interval = total - bound, total + bound
    yield interval

    # Terms of one sign may overflow before the others are added.
    ups, downs = (np.isinf((add_up(np.maximum(sign * finite, 0)) + bound).astype(dtype)) for sign in (1, -1))
    has_up, has_down, has_nan = (
        add_up(each) > 0 for each in (terms == np.inf, terms == -np.inf, terms != terms)
    )
    yield replaced(interval, ups & ~has_down & ~has_nan, np.inf)
    yield replaced(interval, downs & ~has_up & ~has_nan, -np.inf)
    yield replaced(interval, (ups | has_up) & (downs | has_down), np.nan)


def mean_intervals(rows: Array, count: Array | int, conventions: InForce) -> Iterator[Interval]:
    """Of each row's sum over its count."""
    dtype, wide, roundoff = rows.dtype, widened(rows), ulp.unit_roundoff(rows.dtype)
    # Each term may be divided before it is added. Among whole terms, that must not hide a lost 1.
    sizes = np.nan_to_num(np.abs(wide), posinf=0)
    error = roundoff * row_totals(sizes)
    is_whole = (sizes == np.rint(sizes)).all(axis=1) & (error <= 1)
    early = np.where(is_whole, np.minimum(count * error, 0.25), error) / count
    tiny = wide.dtype.type(ulp.smallest_normal(dtype)) * (1 if FLUSHING in conventions else roundoff)
    for totals in sum_intervals(wide, dtype, conventions):
        low, high = (end / count for end in totals)
        # The count, its reciprocal and the product are each rounded.
        bound = early + 3 * roundoff * np.maximum(np.abs(low), np.abs(high)) + ~is_whole * count * tiny
        yield Absolute(bound).under(conventions).between((low, high), dtype)


def product_intervals(
    terms: Array, dtype: ulp.DType, conventions: InForce, slack: Array | float
) -> Iterator[Interval]:
    """Of each row's sum, where the terms are products. `slack` is for a method that is no plain sum."""
    accuracy = Absolute(slack).under(conventions)
    for ends in sum_intervals(terms, dtype, conventions, are_rounded=True):
        yield accuracy.between(ends, dtype)
