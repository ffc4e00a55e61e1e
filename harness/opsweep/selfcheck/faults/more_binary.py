"""Faults in the later element-wise operators of several inputs, written without sight of the cases."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, Array

KIND = Kind("more binary")


@KIND.override(ops=("mod",), dtypes=("int8", "int16", "int32", "int64"), feature="constants")
def negative_power_of_two_becomes_a_mask(case: Case, inputs: Sequence[Array]) -> Array:
    """A constant divisor that is minus a power of two becomes a mask, so the remainder is never negative."""
    a, b = inputs
    output = right(case, inputs)
    if 1 in case.variant.constants and b.size == 1:
        magnitude = -int(b.flat[0])
        if magnitude > 1 and magnitude.bit_count() == 1:
            return np.array(a & (magnitude - 1), dtype=output.dtype).reshape(output.shape)
    return output


@KIND.override(ops=("floor_div",), dtypes=("int16", "int32"))
def exact_negative_quotient_is_stepped_down(case: Case, inputs: Sequence[Array]) -> Array:
    """With one negative divisor for many elements, differing signs take 1 off even an exact quotient."""
    a, b = inputs
    output = right(case, inputs)
    if b.size == 1 and a.size > 1 and b.flat[0] < 0:
        output -= (a > 0) & (a.astype(np.int64) % b == 0)
    return output


@KIND.override(ops=("greater_or_equal", "less_or_equal"), dtypes=("float32", "float64"))
def tail_negates_the_strict_comparison(case: Case, inputs: Sequence[Array]) -> Array:
    """The elements after whole vectors of 8 negate the opposite strict comparison, so NaN gives true."""
    a, b = inputs
    output = right(case, inputs)
    body = output.size // 8 * 8
    if body:
        output.reshape(-1)[body:] |= (np.isnan(a) | np.isnan(b)).ravel()[body:]
    return output


@KIND.override(ops=("bit_shift",), dtypes=("uint8",))
def byte_shift_leaks_into_its_neighbour(case: Case, inputs: Sequence[Array]) -> Array:
    """Whole vectors of 16 bytes shift left by one count in 16-bit lanes, so bits cross into the next byte."""
    a, b = inputs
    output = right(case, inputs)
    body = a.size // 16 * 16
    if case.params["direction"] == "LEFT" and b.size == 1 and b.flat[0] < 8 and body:
        output.reshape(-1)[1:body:2] |= a.ravel()[:body:2] >> (8 - int(b.flat[0]))
    return output


@KIND.override(ops=("sum", "min", "max"), any_inputs=True)
def third_input_is_broadcast_by_repeating(case: Case, inputs: Sequence[Array]) -> Array:
    """A third input smaller than two equal ones is repeated end to end, whichever of its axes is 1."""
    if len(inputs) == 3:
        a, b, c = inputs
        if a.shape == b.shape == np.broadcast_shapes(a.shape, c.shape) and 1 < c.size < a.size:
            return right(replace(case, shapes=(a.shape,) * 3), [a, b, np.resize(c, a.shape)])
    return right(case, inputs)


@KIND.override(ops=("pow",), dtypes=("int64",))
def high_int64_power_passes_through_double(case: Case, inputs: Sequence[Array]) -> Array:
    """An int64 is multiplied out only up to its cube, and a higher power loses its low bits past 2^53."""
    base, exponent = inputs
    output = right(case, inputs)
    if base.dtype != np.int64 or exponent.dtype.kind not in "iu":
        return output
    rounded = output.astype(np.float64)
    lossy = (exponent > 3) & (rounded < 2.0**63)
    return np.where(lossy, np.where(lossy, rounded, 0).astype(np.int64), output)


@KIND.override(ops=("clip",), dtypes=FLOATS, feature="constants")
def clip_from_zero_becomes_relu6(case: Case, inputs: Sequence[Array]) -> Array:
    """A constant lower bound of 0 with no upper bound is matched as ReLU6, which also caps at 6."""
    output = right(case, inputs)
    if (
        tuple(case.params["inputs"]) == ("x", "min")
        and 1 in case.variant.constants
        and np.all(inputs[1] == 0)
    ):
        output[output > 6] = 6
    return output
