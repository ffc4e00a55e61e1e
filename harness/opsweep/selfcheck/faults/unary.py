"""Faults in the element-wise functions of one input, written without sight of the cases."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("unary")


@KIND.override(ops=("abs",), dtypes=("int64",))
def int64_abs_reads_the_sign_of_the_low_word(case: Case, inputs: Sequence[Array]) -> Array:
    """Whole vectors of 4 take the sign of an int64 from bit 31 and not from bit 63."""
    [x] = inputs
    output = right(case, inputs)
    body = x.ravel()[: x.size // 4 * 4]
    output.reshape(-1)[: body.size] = np.where(body.astype(np.int32) < 0, -body, body)
    return output


@KIND.override(ops=("floor", "ceil"), dtypes=("float64",))
def double_is_made_whole_through_int64(case: Case, inputs: Sequence[Array]) -> Array:
    """A finite float64 is made whole by way of int64, so a magnitude from 2^63 comes back as -2^63."""
    [x] = inputs
    return np.where(np.isfinite(x) & (np.abs(x) >= 2.0**63), -(2.0**63), right(case, inputs))


@KIND.override(ops=("round",), dtypes=FLOAT32)
def rounding_constant_spoils_odd_integers(case: Case, inputs: Sequence[Array]) -> Array:
    """Rounding adds and takes off 2^23 below 2^24, which makes the odd integers above 2^23 even."""
    [x] = inputs
    output = right(case, inputs)
    shift = np.float32(2**23)
    spoiled = (np.abs(x) > shift) & (np.abs(x) < 2 * shift)
    output[spoiled] = np.copysign(np.abs(x[spoiled]) + shift - shift, x[spoiled])
    return output


@KIND.override(ops=("is_inf",), dtypes=("float16", "bfloat16"))
def half_is_inf_masks_the_sign_it_needs(case: Case, inputs: Sequence[Array]) -> Array:
    """The 16-bit kernel masks the sign off even when only positive infinity is wanted, and finds both."""
    if case.params["detect_positive"]:
        return right(replace(case, params={**case.params, "detect_negative": 1}), inputs)
    return right(case, inputs)


@KIND.override(ops=("sinh", "cosh"), dtypes=FLOAT32)
def exponential_overflows_before_it_is_halved(case: Case, inputs: Sequence[Array]) -> Array:
    """The exponential is halved after it is taken, so results in the top half of the range are infinite."""
    output = right(case, inputs)
    return np.where(
        np.abs(output) > np.finfo(np.float32).max / 2, np.copysign(np.float32(np.inf), output), output
    )


@KIND.override(ops=("asinh", "acosh"), dtypes=("float16",))
def inverse_hyperbolic_squares_in_half(case: Case, inputs: Sequence[Array]) -> Array:
    """The square under the root is held as a float16, so a magnitude from 256 gives an infinity."""
    [x] = inputs
    output = right(case, inputs)
    output[(np.abs(x) >= 256) & np.isfinite(output)] = np.inf
    return output


@KIND.override(ops=("neg", "not", "bitwise_not", "sqrt"), feature="layouts")
def dense_input_is_walked_in_memory_order(case: Case, inputs: Sequence[Array]) -> Array:
    """An input in Fortran order counts as dense, and its results are stored in the order that it is read."""
    output = right(case, inputs)
    if "fortran" in case.variant.layouts:
        return output.flatten(order="F").reshape(output.shape)
    return output
