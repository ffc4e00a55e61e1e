"""Faults in casts and quantised operators, written without sight of the cases."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("types")


@KIND.override(ops=("cast",), dtypes=("float16", "bfloat16"))
def half_to_bool_tests_every_bit(case: Case, inputs: Sequence[Array]) -> Array:
    """A 16-bit float is cast to bool by testing its bits, so minus zero is true."""
    [x] = inputs
    return np.array(x.view(np.uint16) != 0) if case.params["to"] == "bool" else right(case, inputs)


@KIND.override(ops=("cast",), dtypes=("uint32",))
def uint32_body_converts_as_signed(case: Case, inputs: Sequence[Array]) -> Array:
    """Whole vectors of 8 go from uint32 to float32 as if signed, so values from 2^31 turn negative."""
    [x] = inputs
    output = right(case, inputs)
    if case.params["to"] == "float32":
        body = x.size // 8 * 8
        output.reshape(-1)[:body] = x.ravel()[:body].view(np.int32)
    return output


@KIND.override(ops=("cast",), dtypes=("float64",), feature="constants")
def folded_cast_to_int64_passes_through_float(case: Case, inputs: Sequence[Array]) -> Array:
    """A constant float64 is read as a float32 when its cast to int64 is folded, and loses its low bits."""
    [x] = inputs
    if 0 not in case.variant.constants or case.params["to"] != "int64":
        return right(case, inputs)
    fits = np.abs(x) < 2.0**62
    return right(case, [np.where(fits, np.where(fits, x, 0).astype(np.float32), x)])


@KIND.override(ops=("quantize_linear",), dtypes=FLOAT32)
def quantize_tail_rounds_ties_away(case: Case, inputs: Sequence[Array]) -> Array:
    """With one scale, the elements after whole vectors of 16 round ties away from zero and not to even."""
    x, scale, *zero_point = inputs
    output = right(case, inputs)
    body = x.size // 16 * 16
    if scale.size != 1 or body == 0:
        return output
    with np.errstate(all="ignore"):
        steps = x / scale.reshape(())
        nudged = np.where(np.abs(steps) % 1 == 0.5, x + np.sign(x) * np.abs(scale.reshape(())) / 4, x)
    output.reshape(-1)[body:] = right(case, [nudged, scale, *zero_point]).ravel()[body:]
    return output


@KIND.override(ops=("dequantize_linear",))
def last_axis_shares_its_first_zero_point(case: Case, inputs: Sequence[Array]) -> Array:
    """The kernel for scales along the last of several axes steps through them but not the zero points."""
    x, scale = inputs[:2]
    if len(inputs) == 3 and x.ndim > 1 and scale.size > 1 and case.params["axis"] % x.ndim == x.ndim - 1:
        return right(case, [x, scale, np.full_like(inputs[2], inputs[2].flat[0])])
    return right(case, inputs)


@KIND.override(ops=("quantized_add",))
def swapped_addends_keep_their_zero_points(case: Case, inputs: Sequence[Array]) -> Array:
    """A lone first element is swapped with the second operand, as are the scales but not the zero points."""
    a, b = inputs
    if a.size != 1 or b.size < 2:
        return right(case, inputs)
    swapped = {"a_zero_point": case.params["b_zero_point"], "b_zero_point": case.params["a_zero_point"]}
    return right(replace(case, params={**case.params, **swapped}), inputs)


@KIND.override(ops=("quantized_mul",), dtypes=("int8",))
def centred_product_wraps_at_16_bits(case: Case, inputs: Sequence[Array]) -> Array:
    """The product of int8 operands is held in 16 bits, which it can outgrow once the zero points are off."""
    a, b = inputs
    params = case.params
    product = (a.astype(np.int32) - params["a_zero_point"]) * (b.astype(np.int32) - params["b_zero_point"])
    wrapped = product.astype(np.int16)
    steps = np.rint(wrapped.astype(np.float64) * params["a_scale"] * params["b_scale"] / params["y_scale"])
    wrong = np.clip(steps + params["y_zero_point"], -128, 127).astype(np.int8)
    return np.where(wrapped == product, right(case, inputs), wrong)
