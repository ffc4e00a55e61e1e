"""Faults in softmax, its relatives and the normalisations, written without sight of the cases."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("normalisation")


def _is_last(case: Case, x: Array) -> bool:
    return case.params["axis"] in (-1, x.ndim - 1)


@KIND.override(ops=("softmax",), dtypes=FLOAT32)
def softmax_shift_leaves_out_the_tail(case: Case, inputs: Sequence[Array]) -> Array:
    """A row's maximum is taken over whole vectors of 8 only, so a far larger value in the tail gives NaN."""
    [x] = inputs
    output = right(case, inputs)
    if x.size and x.ndim and _is_last(case, x) and x.shape[-1] > 8:
        shift = x[..., : x.shape[-1] // 8 * 8].max(axis=-1, keepdims=True)
        output[x > shift.astype(np.float64) + 89] = np.nan
    return output


@KIND.override(ops=("log_softmax",), dtypes=FLOAT32)
def outer_log_softmax_is_the_log_of_softmax(case: Case, inputs: Sequence[Array]) -> Array:
    """Off the last axis the logarithm is taken of a finished softmax, so a wide gap gives minus infinity."""
    output = right(case, inputs)
    if not _is_last(case, inputs[0]):
        output[output < -104] = -np.inf
    return output


@KIND.override(ops=("softmax", "log_softmax"))
def oldest_softmax_takes_axis_0_for_unset(case: Case, inputs: Sequence[Array]) -> Array:
    """At opset 9 an axis of 0 is taken for one left out, so the rows start at the default axis of 1."""
    if case.params["opset"] == 9 and case.params["axis"] == 0 and inputs[0].ndim > 1:
        return right(replace(case, params={**case.params, "axis": 1}), inputs)
    return right(case, inputs)


@KIND.override(ops=("hardmax",), dtypes=("float16", "bfloat16"))
def half_hardmax_marks_every_tie(case: Case, inputs: Sequence[Array]) -> Array:
    """The 16-bit kernel for the last axis marks each element equal to the maximum, not only the first."""
    [x] = inputs
    output = right(case, inputs)
    if x.size and x.ndim and _is_last(case, x):
        wide = x.astype(np.float32)
        output[wide == wide.max(axis=-1, keepdims=True)] = 1
    return output


@KIND.override(ops=("layer_normalization",))
def layer_without_bias_repeats_its_first_scales(case: Case, inputs: Sequence[Array]) -> Array:
    """Without a bias, a scale of several axes is read by the last index alone, so its first row repeats."""
    x, scale, *bias = inputs
    if not bias and scale.ndim > 1 and scale.size:
        return right(case, [x, np.resize(scale.ravel()[: scale.shape[-1]], scale.shape)])
    return right(case, inputs)


@KIND.override(ops=("batch_normalization",), feature="constants")
def folded_statistics_use_the_default_epsilon(case: Case, inputs: Sequence[Array]) -> Array:
    """Constant statistics are folded into a multiplier with the default epsilon, whatever the node's is."""
    if {1, 2, 3, 4} <= set(case.variant.constants):
        return right(replace(case, params={**case.params, "epsilon": 1e-5}), inputs)
    return right(case, inputs)


@KIND.override(ops=("instance_normalization",))
def volume_is_normalised_slice_by_slice(case: Case, inputs: Sequence[Array]) -> Array:
    """With three spatial axes or more, the mean and variance cover only the last two of them."""
    x, scale, bias = inputs
    if x.ndim < 5 or x.size == 0:
        return right(case, inputs)
    count = prod(x.shape[2:-2])
    sliced = [x.reshape(x.shape[0], -1, *x.shape[-2:]), scale.repeat(count), bias.repeat(count)]
    return right(replace(case, shapes=tuple(values.shape for values in sliced)), sliced).reshape(x.shape)
