"""What a sum of floats may come to, in any order."""

from collections.abc import Callable, Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from opsweep_references import ulp
from opsweep_references.accuracy import Absolute, Interval, replaced
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.integers import narrow
from opsweep_references.reads import Array

# From a value for each term of each row, to their totals: one for each row, or running ones.
AddUp = Callable[[Array], Array]

_MAX_TERMS_LISTED = 1 << 18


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


class Sums(NamedTuple):
    """All that a bound needs to know of each sum's terms. Each field adds up when two sums are joined."""

    total: Array
    # Of the finite terms:
    rising: Array
    falling: Array  # as a magnitude
    nonzero: Array
    fractions: Array  # 0 only if all of them are whole
    # The numbers of the others:
    infinities: Array
    minus_infinities: Array
    nans: Array

    @classmethod
    def of(cls, terms: Array, add_up: AddUp = row_totals) -> "Sums":
        finite = np.where(np.isfinite(terms), terms, 0)
        parts = terms, np.maximum(finite, 0), np.maximum(-finite, 0), finite != 0, finite != np.rint(finite)
        return cls(*map(add_up, (*parts, terms == np.inf, terms == -np.inf, terms != terms)))

    @classmethod
    def of_products(cls, rows: Array, columns: Array, *addends: Array) -> "Sums":
        """Of each row with each column, which comes as a row too; and an addend of each. Both are stacks."""
        size = prod((*rows.shape[:-1], columns.shape[-2]))
        is_large = size * rows.shape[-1] > _MAX_TERMS_LISTED
        if is_large and np.isfinite(rows).all() and np.isfinite(columns).all():
            sums = cls._by_dot_products(rows, columns)
        else:
            sums = cls.of((rows[..., None, :] * columns[..., None, :, :]).reshape(size, rows.shape[-1]))
        for each in addends:
            sums = cls(*map(np.add, sums, cls.of(each[:, None])))
        return sums

    @classmethod
    def _by_dot_products(cls, rows: Array, columns: Array) -> "Sums":
        """A layer of a real model has billions of terms, which cannot be listed."""

        def added(part: Callable[[Array], Array]) -> Array:
            return (part(rows) @ part(columns).swapaxes(-1, -2)).ravel()

        def counted(test: Callable[[Array], Array]) -> Array:
            """The terms of which both factors meet it."""
            return added(lambda each: test(each).astype(np.float32)).astype(np.int64)

        total, magnitude = added(np.asarray), added(np.abs)
        nonzero = counted(lambda each: each != 0)
        whole = counted(lambda each: (each != 0) & (each == np.rint(each)))
        none = np.zeros_like(nonzero)
        halves = (magnitude + total) / 2, (magnitude - total) / 2
        return cls(total, *halves, nonzero, nonzero - whole, none, none, none)

    @property
    def magnitude(self) -> Array:
        return self.rising + self.falling


def sum_intervals(
    terms: Array,
    dtype: ulp.DType,
    conventions: InForce,
    add_up: AddUp = row_totals,
    *,
    are_rounded: bool = False,
) -> Iterator[Interval]:
    """`terms` and the ends are in a wider type than `dtype`, and the last rounding is still to come."""
    return _intervals(Sums.of(terms, add_up), dtype, conventions, are_rounded=are_rounded)


def _intervals(
    sums: Sums, dtype: ulp.DType, conventions: InForce, *, are_rounded: bool
) -> Iterator[Interval]:
    """In any order, the error is at most (n - 1) unit roundoffs of the sum of the magnitudes.

    That is Rump's bound, from "Error estimation of floating-point summation and dot product" (BIT 52, 2012).
    Terms that `are_rounded` are products, which may be rounded to `dtype` or underflow before they are added.
    """
    count, magnitude, wide = sums.nonzero, sums.magnitude, sums.total.dtype
    roundoff = ulp.unit_roundoff(dtype)
    # Our own sum is rounded too, in the wider type.
    bound = np.maximum(count - 1 + are_rounded, 0) * (roundoff + np.finfo(wide).epsneg) * magnitude
    tiny = wide.type(ulp.smallest_normal(dtype))
    bound += count * tiny * (2 if FLUSHING in conventions else 2 * roundoff * are_rounded)
    bound = np.where((sums.fractions == 0) & (magnitude <= 1 / roundoff), 0, bound)
    interval = sums.total - bound, sums.total + bound
    yield interval

    # Terms of one sign may overflow before the others are added.
    ups, downs = (np.isinf((each + bound).astype(dtype)) for each in (sums.rising, sums.falling))
    has_up, has_down, has_nan = (each > 0 for each in (sums.infinities, sums.minus_infinities, sums.nans))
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
    sums: Sums, dtype: ulp.DType, conventions: InForce, slack: Array | float
) -> Iterator[Interval]:
    """Where the terms are products. `slack` is for a method that is no plain sum."""
    accuracy = Absolute(slack).under(conventions)
    for ends in _intervals(sums, dtype, conventions, are_rounded=True):
        yield accuracy.between(ends, dtype)
