"""The quantising operators' references, against plain loops and worked values."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from worked import accepted, broadcast, check_against_a_loop, nominal


def clamped(code, dtype):
    return min(max(code, np.iinfo(dtype).min), np.iinfo(dtype).max)


def of_channel(values, at, axis):
    return (values[at[axis]] if values.ndim else values).item()


def quantize_linear(at, x, scale, zero_point=None, *, axis):
    zero_point = np.zeros(scale.shape, np.uint8) if zero_point is None else zero_point
    return clamped(
        round(x[at] / of_channel(scale, at, axis)) + of_channel(zero_point, at, axis), zero_point.dtype
    )


def dequantize_linear(at, x, scale, *zero_point, axis):
    return (x[at].item() - sum(of_channel(each, at, axis) for each in zero_point)) * of_channel(
        scale, at, axis
    )


def requantized(combine):
    def element(at, a, b, **params):
        reals = [
            (broadcast(own, at) - params[f"{n}_zero_point"]) * params[f"{n}_scale"]
            for n, own in (("a", a), ("b", b))
        ]
        return clamped(round(combine(*reals) / params["y_scale"]) + params["y_zero_point"], a.dtype)

    return element


LOOPS = {
    "quantize_linear": quantize_linear,
    "dequantize_linear": dequantize_linear,
    "quantized_add": requantized(operator.add),
    "quantized_mul": requantized(operator.mul),
}
QUANTIZE = "quantize_linear/float32,float32,uint8"


@pytest.mark.parametrize("op", LOOPS)
@given(st.data())
def test_against_a_loop(op, data):
    check_against_a_loop(data.draw, op, LOOPS[op], ("ordinary", "ties"))


@pytest.mark.parametrize(
    ("case_id", "due"),
    [
        (f"{QUANTIZE}/2,scalar,scalar/values0=0.5,1.5/values1=1/values2=1", [1, 3]),
        (f"{QUANTIZE}/2,scalar,scalar/values0=1e10,-inf/values1=1/values2=1", [255, 0]),
        ("quantized_add/int8/2,2/y_scale=1e-06/values0=5,1/values1=-5,0", [0, 127]),
    ],
)
def test_worked_values(case_id, due):
    assert nominal(case_id) == due


@pytest.mark.parametrize(
    ("case_id", "right", "wrong"),
    [
        (f"{QUANTIZE}/1,scalar,scalar/values0=2.5/values1=1/values2=1", [3], [2, 4]),
        (f"{QUANTIZE}/1,scalar,scalar/values0=7.5/values1=3/values2=0", [2, 3], [1, 4]),
        ("quantized_add/int8/1,1/y_scale=5/values0=5/values1=8", [2, 3], [1, 4]),
        ("quantized_add/int8/1,1/y_scale=5/values0=5/values1=9", [3], [2, 4]),
    ],
)
def test_what_is_accepted(case_id, right, wrong):
    assert accepted(case_id, [*right, *wrong]) == right


def test_a_zero_point_that_is_added_first_needs_its_convention():
    case_id = f"{QUANTIZE}/1,scalar,scalar/values0=0.5/values1=1/values2=1"
    assert accepted(case_id, [0, 1, 2], {"zero-point-may-be-added-first": 0}) == [1, 2]
