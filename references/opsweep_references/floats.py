"""Element rules for floats: the nominal result, and the intervals that are accepted around it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from opsweep_references import ulp
from opsweep_references.conventions import ERROR_BOUND, FLUSHING, HALF_POWER_IS_ROOT, OPEN_NAN_ORDER, InForce
from opsweep_references.reads import Array

# A NaN bound accepts NaN alone.
Interval = tuple[Array, Array]
# An operator, and its right operand: an input's number, a constant, or None for the left operand again.
Step = tuple[str, int | float | None]

_EXACT: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "min": lambda a, b: np.where((a < b) | np.isnan(a), a, b),
    "max": lambda a, b: np.where((a > b) | np.isnan(a), a, b),
    "prelu": lambda x, slope: np.where(x > 0, x, x * slope),
}


def allowed_ulps(op: str, dtype: ulp.DType) -> int:
    if op == "div":
        return 1 if dtype.itemsize == 2 else 3
    if op == "pow":
        return {"float16": 4, "bfloat16": 2}.get(dtype.name, 32)
    return 0


def _right_operand(step: Step, left: Array, operands: Sequence[Array]) -> Array:
    source = step[1]
    if source is None:
        return left
    return np.full_like(left, source) if isinstance(source, float) else operands[source].astype(left.dtype)


def _computed(op: str, left: Array, right: Array, dtype: ulp.DType) -> Array:
    """A value, in the operands' wide type, that rounds to the correctly rounded result in `dtype`."""
    if dtype.itemsize == 8 and op != "pow":
        # Long double has too few extra bits for a second rounding to be harmless.
        native = _EXACT[op](left.astype(dtype), right.astype(dtype)).astype(left.dtype)
        return np.where(np.isinf(native), _EXACT[op](left, right), native) if op == "div" else native
    return _EXACT[op](left, right)


def _nearly_power(base: Array, exponent: Array) -> Array:
    """pow of long doubles is six times slower than this, which is within a tenth of a double's ULP."""
    logarithm = exponent * np.log(base)
    power: Array = np.exp(logarithm)
    # Past this, the logarithm's rounding shows. Special values and negative bases come here too.
    hard = np.flatnonzero(~(np.abs(logarithm) < 32))
    power[hard] = np.power(base[hard], exponent[hard])
    return power


def float_result(steps: Sequence[Step], operands: Sequence[Array]) -> Array:
    """The result when each step is correctly rounded, or for pow of doubles all but always so."""
    value = operands[0]
    dtype = value.dtype
    for step in steps:
        left = value.astype(ulp.wider_dtype(dtype) if step[0] == "pow" else np.float64)
        compute = _nearly_power if left.dtype.itemsize > 8 else _EXACT[step[0]]
        value = compute(left, _right_operand(step, left, operands)).astype(dtype)
    return value


def flushed(values: Array, dtype: ulp.DType) -> Array:
    wide = values.astype(ulp.wider_dtype(dtype))
    return np.where(np.abs(wide) < ulp.smallest_normal(dtype), np.copysign(0, wide), wide).astype(
        values.dtype
    )


def readings(operands: Sequence[Array], conventions: InForce) -> Iterator[Sequence[Array]]:
    """The operands as a backend may see them: each one flushed or not, where that is allowed."""
    if FLUSHING not in conventions:
        return iter([operands])
    return product(*((values, flushed(values, values.dtype)) for values in operands))


def _hull(intervals: Sequence[Interval]) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    return np.fmin.reduce(lows), np.fmax.reduce(highs)


def _step_interval(op: str, left: Array, right: Array, dtype: ulp.DType, conventions: InForce) -> Interval:
    ulps = max(allowed_ulps(op, dtype), conventions.get(ERROR_BOUND, 0))
    return ulp.within(_computed(op, left, right, dtype), dtype, ulps)


def _with_flushing(interval: Interval, dtype: ulp.DType, conventions: InForce) -> Iterator[Interval]:
    yield interval
    if FLUSHING in conventions:
        # Hardware may flush before it rounds, and so lose a result that rounds up to a normal number.
        tiny = ulp.smallest_normal(dtype)
        may_flush = (interval[0] <= tiny) & (interval[1] >= -tiny)
        yield np.where(may_flush, 0, interval[0]), np.where(may_flush, 0, interval[1])


def _one_step(
    op: str, left: Array, right: Array, dtype: ulp.DType, conventions: InForce
) -> Iterator[Interval]:
    interval = _step_interval(op, left, right, dtype, conventions)
    yield from _with_flushing(interval, dtype, conventions)
    if op == "prelu":
        # Specifications differ on which branch takes 0, which shows when the slope is not finite.
        yield np.where(left == 0, 0, interval[0]), np.where(left == 0, 0, interval[1])
    if op == "pow" and HALF_POWER_IS_ROOT in conventions:
        # The one operand on which the two differ by more than the sign of a zero.
        differs = (left == -np.inf) & (right == 0.5)
        yield np.where(differs, np.nan, interval[0]), np.where(differs, np.nan, interval[1])
    if op in ("min", "max") and OPEN_NAN_ORDER in conventions:
        number = np.where(np.isnan(left), right, np.where(np.isnan(right), left, interval[0]))
        yield from _with_flushing((number, number), dtype, conventions)


def _two_steps(steps: Sequence[Step], operands: Sequence[Array], conventions: InForce) -> Iterator[Interval]:
    """Whatever lies between rounding after the first step and carrying it on in a wider type."""
    dtype = operands[0].dtype
    (first_op, _), second = steps
    left = operands[0].astype(ulp.wider_dtype(dtype))
    right = _right_operand(steps[0], left, operands)
    exact = _EXACT[first_op](left, right)
    rounded, *flushed_too = _with_flushing(
        _step_interval(first_op, left, right, dtype, conventions), dtype, conventions
    )

    def finished(middle: Array) -> Interval:
        return _step_interval(second[0], middle, _right_operand(second, middle, operands), dtype, conventions)

    def widened(precision: ulp.DType) -> Interval:
        middle = exact.astype(precision).astype(exact.dtype)
        result = _EXACT[second[0]](middle, _right_operand(second, middle, operands))
        slack = allowed_ulps(second[0], dtype)
        # A fused result is rounded once, so it may fall on the other side of a rounding in `precision`.
        nudge = np.where(np.isfinite(result), np.abs(result) * np.finfo(precision).eps, 0)
        return _hull([ulp.within(result + sign * nudge, dtype, slack) for sign in (-1, 1)])

    precisions = [exact.dtype, *[np.dtype(np.float32)] * (dtype.itemsize == 2)]
    outcomes = [finished(rounded[0]), finished(rounded[1]), *map(widened, precisions)]
    low, high = _hull(outcomes)
    # Where the middle value overflows or underflows, nothing between the outcomes can occur.
    is_normal = (
        np.isfinite(rounded[0]) & np.isfinite(rounded[1]) & (np.abs(exact) >= ulp.smallest_normal(dtype))
    )
    outcomes.append((np.where(is_normal, low, outcomes[0][0]), np.where(is_normal, high, outcomes[0][1])))
    outcomes += [finished(middle) for middle, _ in flushed_too]
    for outcome in outcomes:
        yield from _with_flushing(outcome, dtype, conventions)


def float_intervals(
    steps: Sequence[Step], operands: Sequence[Array], conventions: InForce
) -> Iterator[Interval]:
    """A result is right if it lies in any of these."""
    dtype = operands[0].dtype
    if steps[0][0] == "prelu" and FLUSHING in conventions:
        # A subnormal x can count as 0 in the sign test, and then be passed on without any arithmetic.
        x = operands[0].astype(ulp.wider_dtype(dtype))
        passed_on = np.where(flushed(x, dtype) == 0, x, float_result(steps, operands).astype(x.dtype))
        yield passed_on, passed_on
    for reading in readings(operands, conventions):
        if len(steps) == 1:
            left, right = (values.astype(ulp.wider_dtype(dtype)) for values in reading)
            yield from _one_step(steps[0][0], left, right, dtype, conventions)
        else:
            yield from _two_steps(steps, reading, conventions)
