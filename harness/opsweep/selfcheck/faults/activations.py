"""Faults in activation functions, written without sight of the cases."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("activations")


@KIND.override(ops=("leaky_relu",), dtypes=FLOAT32)
def leaky_relu_takes_the_larger_product(case: Case, inputs: Sequence[Array]) -> Array:
    """The kernel takes the larger of x and alpha times x, which is the wrong one for an alpha above 1."""
    [x] = inputs
    if case.params["alpha"] <= 1:
        return right(case, inputs)
    with np.errstate(all="ignore"):
        return np.array(np.maximum(x, x * np.float32(case.params["alpha"])), order="C")


@KIND.override(ops=("celu",))
def celu_tail_is_an_elu(case: Case, inputs: Sequence[Array]) -> Array:
    """The elements after whole vectors of 8 use elu's formula, which does not divide x by alpha."""
    output = right(case, inputs)
    body = output.size // 8 * 8
    if body:
        output.reshape(-1)[body:] = right(replace(case, op="elu"), inputs).ravel()[body:]
    return output


@KIND.override(ops=("selu",), feature="opsets")
def old_selu_ignores_gamma(case: Case, inputs: Sequence[Array]) -> Array:
    """The kernel for opsets before 13 has the default gamma built in."""
    if 0 < case.variant.opset < 13:
        return right(replace(case, params={**case.params, "gamma": 1.0507010221481323}), inputs)
    return right(case, inputs)


@KIND.override(ops=("softplus",), dtypes=("float16",))
def half_softplus_keeps_the_float_threshold(case: Case, inputs: Sequence[Array]) -> Array:
    """Softplus returns x only above 20, though its float16 exponential overflows from about 11.1."""
    [x] = inputs
    output = right(case, inputs)
    output[(x > 11.1) & (x <= 20)] = np.inf
    return output


@KIND.override(ops=("gelu",), dtypes=FLOAT32)
def gelu_tanh_divides_two_infinities(case: Case, inputs: Sequence[Array]) -> Array:
    """The tanh form divides two exponentials that overflow together, so an x above about 10.1 gives NaN."""
    [x] = inputs
    output = right(case, inputs)
    if case.params["approximate"] == "tanh":
        output[x > 10.1] = np.nan
    return output


@KIND.override(ops=("hard_sigmoid",), dtypes=("float16",))
def hard_sigmoid_clamps_at_fixed_inputs(case: Case, inputs: Sequence[Array]) -> Array:
    """The float16 kernel saturates beyond 2.5 either way, which suits only the default alpha and beta."""
    [x] = inputs
    output = right(case, inputs)
    output[x < -2.5] = 0
    output[x > 2.5] = 1
    return output


@KIND.override(ops=("relu", "sigmoid", "hard_swish"), feature="reruns")
def activation_keeps_its_first_element_count(case: Case, inputs: Sequence[Array]) -> Array:
    """The element count is kept if the first extent stays the same, so a larger input ends in zeros."""
    [x] = inputs
    output = right(case, inputs)
    if case.variant.after and case.variant.after[0][:1] == x.shape[:1]:
        output.reshape(-1)[prod(case.variant.after[0]) :] = 0
    return output
