"""Arithmetic on floats, in one step or two: the nominal result, and the intervals that are accepted."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from opsweep_references import ulp
from opsweep_references.accuracy import CORRECTLY_ROUNDED, Accuracy, Interval, hull, readings, with_flushing
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.reads import Array


class FloatFunction:
    """Of two operands, which come in a wider type than the dtype of the result."""

    def __init__(
        self, exact: Callable[[Array, Array], Array], accuracy: Accuracy = CORRECTLY_ROUNDED
    ) -> None:
        self.exact, self.accuracy = exact, accuracy

    def nominal(self, left: Array, right: Array, dtype: ulp.DType) -> Array:
        """Its operands come in any type."""
        return self.exact(left.astype(np.float64), right.astype(np.float64)).astype(dtype)

    def unrounded(self, left: Array, right: Array, dtype: ulp.DType) -> Array:
        """A value that rounds to the correctly rounded result."""
        if dtype.itemsize == 8:
            # Long double has too few extra bits for a second rounding to be harmless.
            return self.exact(left.astype(dtype), right.astype(dtype)).astype(left.dtype)
        return self.exact(left, right)

    def other_readings(
        self, left: Array, right: Array, interval: Interval, dtype: ulp.DType, conventions: InForce
    ) -> Iterable[Interval]:
        """Where specifications or conventions allow something else."""
        return ()

    def interval(self, left: Array, right: Array, dtype: ulp.DType, conventions: InForce) -> Interval:
        return self.accuracy.under(conventions).around(self.unrounded(left, right, dtype), dtype)


class Step(NamedTuple):
    """Its left operand is the result so far."""

    function: FloatFunction
    right: int | float | None = 1  # an input's number, a constant, or None for the left operand again

    def right_operand(self, left: Array, operands: Sequence[Array]) -> Array:
        if self.right is None:
            return left
        return np.full(len(left), self.right) if isinstance(self.right, float) else operands[self.right]

    def operands(self, left: Array, operands: Sequence[Array]) -> tuple[Array, Array]:
        return left, self.right_operand(left, operands).astype(left.dtype)


def float_result(steps: Sequence[Step], operands: Sequence[Array]) -> Array:
    value = operands[0]
    for step in steps:
        value = step.function.nominal(value, step.right_operand(value, operands), value.dtype)
    return value


def float_intervals(
    steps: Sequence[Step], operands: Sequence[Array], conventions: InForce
) -> Iterator[Interval]:
    """A result is right if it lies in any of these."""
    dtype = operands[0].dtype
    for reading in readings(operands, conventions):
        left, right = steps[0].operands(reading[0].astype(ulp.wider_dtype(dtype)), reading)
        interval = steps[0].function.interval(left, right, dtype, conventions)
        if len(steps) == 1:
            yield from with_flushing(interval, dtype, FLUSHING in conventions)
            yield from steps[0].function.other_readings(left, right, interval, dtype, conventions)
        else:
            yield from _inherited(
                steps[0].function.exact(left, right), interval, steps[1], reading, conventions
            )


def _inherited(
    exact: Array, rounded: Interval, second: Step, operands: Sequence[Array], conventions: InForce
) -> Iterator[Interval]:
    """Whatever lies between rounding after the first step and carrying it on in a wider type."""
    dtype, function, flushes = operands[0].dtype, second.function, FLUSHING in conventions

    def finished(middle: Array) -> Interval:
        return function.interval(*second.operands(middle, operands), dtype, conventions)

    def widened(precision: ulp.DType) -> Interval:
        result = function.exact(*second.operands(exact.astype(precision).astype(exact.dtype), operands))
        # A fused result is rounded once, so it may fall on the other side of a rounding in `precision`.
        nudge = np.where(np.isfinite(result), np.abs(result) * np.finfo(precision).eps, 0)
        return hull([function.accuracy.around(result + sign * nudge, dtype) for sign in (-1, 1)])

    precisions = [exact.dtype, *[np.dtype(np.float32)] * (dtype.itemsize == 2)]
    outcomes = [finished(rounded[0]), finished(rounded[1]), *map(widened, precisions)]
    low, high = hull(outcomes)
    # Where the middle value overflows or underflows, nothing between the outcomes can occur.
    is_normal = (
        np.isfinite(rounded[0]) & np.isfinite(rounded[1]) & (np.abs(exact) >= ulp.smallest_normal(dtype))
    )
    outcomes.append((np.where(is_normal, low, outcomes[0][0]), np.where(is_normal, high, outcomes[0][1])))
    _, *flushed_too = with_flushing(rounded, dtype, flushes)
    outcomes += [finished(middle) for middle, _ in flushed_too]
    for outcome in outcomes:
        yield from with_flushing(outcome, dtype, flushes)
