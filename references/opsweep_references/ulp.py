"""Floats as points on a line, one step for each representable value."""

from functools import cache
from typing import Any

import numpy as np

from opsweep_references.reads import Array

DType = np.dtype[Any]

_MANTISSA_BITS = {"float16": 10, "bfloat16": 7, "float32": 23, "float64": 52}


def is_float(dtype: DType) -> bool:
    return dtype.kind not in "biu"


def wider_dtype(dtype: DType) -> DType:
    """A type with more precision and range. Some platforms have none beyond float64."""
    return np.dtype(np.longdouble if dtype.itemsize == 8 else np.float64)


def ordinal(values: Array) -> Array:
    """Each value's distance from zero in steps, with its sign. Infinity is one past the largest."""
    bits = values.view(f"i{values.itemsize}").astype(np.int64)
    magnitude = bits & (2 ** (8 * values.itemsize - 1) - 1)
    return np.where(bits < 0, -magnitude, magnitude)


@cache
def _infinity(dtype: DType) -> int:
    return int(ordinal(np.array([np.inf], dtype))[0])


def are_close(first: Array, second: Array, ulps: int) -> Array:
    """Where both are finite, and no more than `ulps` steps apart."""
    steps, others, infinity = ordinal(first), ordinal(second), _infinity(first.dtype)
    finite = (np.abs(steps) < infinity) & (np.abs(others) < infinity)
    close: Array = finite & (steps - ulps <= others) & (others <= steps + ulps)
    return close


def from_ordinal(steps: Array, dtype: DType) -> Array:
    """Steps past the largest finite value give infinity."""
    magnitude = np.minimum(np.abs(steps), _infinity(dtype)).astype(f"u{dtype.itemsize}").view(dtype)
    return np.where(steps < 0, -magnitude, magnitude)


@cache
def smallest_normal(dtype: DType) -> float:
    return float(from_ordinal(np.array([2 ** _MANTISSA_BITS[dtype.name]]), dtype)[0])


def unit_roundoff(dtype: DType) -> float:
    """The largest relative error of one rounding."""
    return 2.0 ** -(_MANTISSA_BITS[dtype.name] + 1)


@cache
def _two_largest(dtype: DType) -> Array:
    return from_ordinal(_infinity(dtype) - np.array([2, 1]), dtype)


def within(exact: Array, dtype: DType, ulps: int) -> tuple[Array, Array]:
    """The interval of `ulps` steps on each side of the rounded value, in `exact`'s type."""
    rounded = exact.astype(dtype)
    if not ulps:
        return rounded.astype(exact.dtype), rounded.astype(exact.dtype)
    # A result far past the largest value must not accept the finite values next to infinity.
    second, largest = _two_largest(dtype).astype(exact.dtype)
    overshoot = np.nan_to_num(np.rint((np.abs(exact) - largest) / (largest - second)) - 1).clip(0, ulps)
    centre = ordinal(np.where(np.isnan(exact), np.zeros_like(rounded), rounded))
    centre += np.sign(centre) * overshoot.astype(np.int64)
    low, high = (from_ordinal(centre + offset, dtype).astype(exact.dtype) for offset in (-ulps, ulps))
    return np.where(np.isnan(exact), exact, low), np.where(np.isnan(exact), exact, high)
