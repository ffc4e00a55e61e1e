"""How far a float may lie from the exact result. `a | b` accepts whatever either does.

floats.py adds the accuracy that two steps inherit from each other.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from opsweep_references import ulp
from opsweep_references.conventions import ERROR_BOUND, FLUSHING, InForce
from opsweep_references.reads import Array

# A NaN bound accepts NaN alone.
Interval = tuple[Array, Array]


class Accuracy:
    def around(self, exact: Array, dtype: ulp.DType) -> Interval:
        """`exact` is in a wider type, and so are the ends, which are values of `dtype`."""
        raise NotImplementedError

    def between(self, ends: Interval, dtype: ulp.DType) -> Interval:
        """Around every value from one end to the other."""
        return self.around(ends[0], dtype)[0], self.around(ends[1], dtype)[1]

    def ulps(self, dtype: ulp.DType) -> int:
        """It always allows so many."""
        return 0

    def __or__(self, other: "Accuracy") -> "Accuracy":
        return _Either(self, other)

    def under(self, conventions: InForce) -> "Accuracy":
        return self | Ulps(conventions[ERROR_BOUND]) if ERROR_BOUND in conventions else self


class Ulps(Accuracy):
    """Steps on each side of the correctly rounded result."""

    def __init__(self, usual: int, **by_dtype: int) -> None:
        self._usual, self._by_dtype = usual, by_dtype

    def ulps(self, dtype: ulp.DType) -> int:
        return self._by_dtype.get(dtype.name, self._usual) if self._by_dtype else self._usual

    def around(self, exact: Array, dtype: ulp.DType) -> Interval:
        return ulp.within(exact, dtype, self.ulps(dtype))


CORRECTLY_ROUNDED = Ulps(0)


class Absolute(Accuracy):
    """An error of up to `bound`, which may differ from element to element, and then a rounding."""

    def __init__(self, bound: Array | float) -> None:
        self._bound = bound

    def around(self, exact: Array, dtype: ulp.DType) -> Interval:
        bound = np.where(np.isfinite(exact), self._bound, 0)
        low, high = ((exact + sign * bound).astype(dtype).astype(exact.dtype) for sign in (-1, 1))
        return low, high


class _Either(Accuracy):
    def __init__(self, *parts: Accuracy) -> None:
        self._parts = parts

    def ulps(self, dtype: ulp.DType) -> int:
        return max(part.ulps(dtype) for part in self._parts)

    def around(self, exact: Array, dtype: ulp.DType) -> Interval:
        return hull([part.around(exact, dtype) for part in self._parts])


def hull(intervals: Sequence[Interval]) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    return np.fmin.reduce(lows), np.fmax.reduce(highs)


def replaced(interval: Interval, where: Array, value: Array | float) -> Interval:
    """Another reading, which differs only in some places."""
    return np.where(where, value, interval[0]), np.where(where, value, interval[1])


def anything_where(where: Array, interval: Interval) -> Iterator[Interval]:
    """For the places that no specification settles."""
    yield np.where(where, -np.inf, interval[0]), np.where(where, np.inf, interval[1])
    yield replaced(interval, where, np.nan)


def flushed(values: Array, dtype: ulp.DType) -> Array:
    wide = values.astype(ulp.wider_dtype(dtype))
    return np.where(np.abs(wide) < ulp.smallest_normal(dtype), np.copysign(0, wide), wide).astype(
        values.dtype
    )


def readings(operands: Sequence[Array], conventions: InForce) -> Iterator[Sequence[Array]]:
    """The operands as a backend may see them: each float flushed or not, where that is allowed."""
    if FLUSHING not in conventions or not ulp.is_float(operands[0].dtype):
        return iter([operands])
    return product(*((values, flushed(values, values.dtype)) for values in operands))


def with_flushing(interval: Interval, dtype: ulp.DType, flushes: bool) -> Iterator[Interval]:
    yield interval
    if flushes:
        # Hardware may flush before it rounds, and so lose a result that rounds up to a normal number.
        tiny = ulp.smallest_normal(dtype)
        yield replaced(interval, (interval[0] <= tiny) & (interval[1] >= -tiny), 0)
