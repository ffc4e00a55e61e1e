"""Faults that only particular floats, or ties, bring out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, in_body, right, row_length
from opsweep.selfcheck.patching import OPERATORS, Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, INTEGERS, Array

KIND = Kind("special values")

KIND.patch(
    "min-drops-nan",
    "The kernel calls fmin, which prefers a number to a NaN.",
    Patch(OPERATORS, "return ((a < b) | (a != a)) ? a : b;", "return fmin(a, b);"),
    ops=("min",),
    dtypes=FLOAT32,
)


@KIND.override(ops=("max",), dtypes=FLOATS)
def tail_drops_a_nan_on_the_right(case: Case, inputs: Sequence[Array]) -> Array:
    """After a body of whole vectors, the scalar tail of max computes `b > a ? b : a`."""
    a, b = inputs
    return np.where(in_body(case, 8) | (row_length(case) < 8), right(case, inputs), np.where(b > a, b, a))


@KIND.override(ops=("less",), dtypes=FLOATS)
def less_is_not_at_least(case: Case, inputs: Sequence[Array]) -> Array:
    """Against a scalar, `a < b` is computed as `not a >= b`, which is true of a NaN."""
    a, b = inputs
    return ~(a >= b) if b.size == 1 else right(case, inputs)


@KIND.override(ops=("prelu",), dtypes=FLOATS)
def prelu_blends_by_multiplying(case: Case, inputs: Sequence[Array]) -> Array:
    """The branch that is not taken is multiplied by 0, so an infinite x gives NaN."""
    x, _ = inputs
    output = right(case, inputs)
    return np.where(np.isinf(x), output + x * np.zeros_like(x), output)


@KIND.override(ops=("mul",), dtypes=FLOAT32)
def body_flushes_subnormals(case: Case, inputs: Sequence[Array]) -> Array:
    """The vector multiply reads subnormals as 0, and no convention says so."""
    flushed = [np.where(abs(values) < np.finfo(np.float32).tiny, np.float32(0), values) for values in inputs]
    return np.where(in_body(case, 8), right(case, flushed), right(case, inputs))


@KIND.override(ops=("div",), dtypes=("float32", "float64"))
def scalar_divisor_is_inverted(case: Case, inputs: Sequence[Array]) -> Array:
    """Division by one element multiplies by its reciprocal, which overflows for a subnormal."""
    a, b = inputs
    return a * np.reciprocal(b) if b.size == 1 else right(case, inputs)


@KIND.override(ops=("pow",), dtypes=FLOAT32)
def body_of_pow_takes_a_logarithm(case: Case, inputs: Sequence[Array]) -> Array:
    """Whole vectors compute exp(b * log(a)), which has no answer for a negative base."""
    return np.where(in_body(case, 4) & (inputs[0] < 0), np.float32("nan"), right(case, inputs))


@KIND.override(ops=("pow",), dtypes=FLOATS)
def zero_to_the_zero_is_zero(case: Case, inputs: Sequence[Array]) -> Array:
    """A base of 0 gives 0 unless the exponent is negative."""
    a, b = inputs
    return np.where((a == 0) & (b == 0), np.zeros_like(a), right(case, inputs))


@KIND.override(ops=("equal",), dtypes=FLOATS)
def zeros_differ_by_sign(case: Case, inputs: Sequence[Array]) -> Array:
    """Equality compares bits, once it has ruled out NaN."""
    a, b = inputs
    return (a == b) & (np.signbit(a) == np.signbit(b))


@KIND.override(ops=("equal",), dtypes=("float32", "float64"))
def equal_has_a_tolerance(case: Case, inputs: Sequence[Array]) -> Array:
    """Floats within one part in a million are called equal."""
    a, b = inputs
    return (a == b) | (abs(a - b) < 1e-6 * abs(a))


@KIND.override(ops=("squared_diff",), dtypes=FLOAT32)
def square_is_multiplied_out(case: Case, inputs: Sequence[Array]) -> Array:
    """a*a - 2*a*b + b*b cancels badly. It is planted for near-equal operands alone."""
    a, b = inputs
    is_near = (a != b) & (abs(a - b) < 1e-4 * abs(a))
    return np.where(is_near, a * a - np.float32(2) * a * b + b * b, right(case, inputs))


@KIND.override(ops=("min",), dtypes=FLOAT32)
def infinity_is_clamped(case: Case, inputs: Sequence[Array]) -> Array:
    """A fused activation with no limits set still clamps to the finite range."""
    largest = np.finfo(np.float32).max
    return right(case, inputs).clip(-largest, largest)


@KIND.override(ops=("add",), dtypes=("bfloat16",))
def bfloat_ties_round_away(case: Case, inputs: Sequence[Array]) -> Array:
    """Rounding to bfloat16 adds half a unit and truncates."""
    wide = right(case, [values.astype(np.float32) for values in inputs])
    rounded = np.asarray((wide.view(np.uint32) + np.uint32(0x8000)) & np.uint32(0xFFFF0000)).view(np.float32)
    return np.where(np.isnan(wide), wide, rounded).astype(inputs[0].dtype)


@KIND.override(ops=("pixelwise_mul",), dtypes=INTEGERS)
def ties_round_to_even_regardless(case: Case, inputs: Sequence[Array]) -> Array:
    """Both policies that round to the nearest send ties to the even neighbour."""
    rounding = case.params["rounding"].replace("nearest_up", "nearest_even")
    return right(replace(case, params={**case.params, "rounding": rounding}), inputs)
