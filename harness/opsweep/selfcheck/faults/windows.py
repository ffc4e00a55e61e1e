"""Faults in pooling, convolution and resizing, written without sight of the cases."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, WRONG_OUTPUT, right
from opsweep_cases.case import Case, CaseError
from opsweep_cases.dtypes import Array

KIND = Kind("windows")


def _as_if(case: Case, inputs: Sequence[Array], **params: Any) -> Array:
    """The result with other parameters, or the true one where ONNX leaves those undefined."""
    try:
        return right(replace(case, params={**case.params, **params}), inputs)
    except CaseError:
        return right(case, inputs)


def _steps(case: Case, name: str, x: Array) -> tuple[int, ...]:
    """The strides or the dilations, with their default filled in."""
    return tuple(case.params[name] or (1,) * (x.ndim - 2))


@KIND.override(ops=("max_pool",))
def indices_restart_with_each_image(case: Case, inputs: Sequence[Array]) -> Array:
    """The indices count the channels before them but not the images before them in the batch."""
    [x] = inputs
    output = right(case, inputs)
    return output % prod(x.shape[1:]) if case.params["output"] == 1 and x.size else output


@KIND.override(ops=("max_pool",), feature="opsets", verdicts=("wrong-shape",))
def old_dilated_pool_rounds_down(case: Case, inputs: Sequence[Array]) -> Array:
    """At opsets 10 and 11 the dilated kernel ignores ceil_mode, and loses a last window that holds data."""
    [x] = inputs
    output = right(case, inputs)
    if case.variant.opset in (10, 11) and case.params["ceil_mode"] and max(_steps(case, "dilations", x)) > 1:
        floored = _as_if(case, inputs, ceil_mode=0)
        if case.params["auto_pad"] == "NOTSET" and floored.size < output.size:
            return floored
    return output


@KIND.override(ops=("average_pool",))
def border_divisor_ignores_dilation(case: Case, inputs: Sequence[Array]) -> Array:
    """The divisor takes off one tap for each leading padded place, though a dilated window skips some."""
    [x] = inputs
    output = right(case, inputs)
    if output.size == 0 or case.params["count_include_pad"] or not case.params["pads"]:
        return output
    kernel, dilation = case.params["kernel_shape"][-1], _steps(case, "dilations", x)[-1]
    starts = np.arange(output.shape[-1]) * _steps(case, "strides", x)[-1] - case.params["pads"][x.ndim - 3]
    taps = starts[:, None] + np.arange(kernel) * dilation
    inside = ((taps >= 0) & (taps < x.shape[-1])).sum(axis=1)
    counted = np.maximum((taps < x.shape[-1]).sum(axis=1) + np.minimum(starts, 0), 1)
    return np.array(output.astype(np.float64) * (inside / counted)).astype(output.dtype)


@KIND.override(ops=("max_pool", "average_pool", "conv"), feature="reruns")
def same_padding_is_kept_from_the_first_shape(case: Case, inputs: Sequence[Array]) -> Array:
    """The leading pads of SAME are worked out once, though with a stride they depend on the extent."""
    x = inputs[0]
    output = right(case, inputs)
    earlier = case.variant.after[0] if case.variant.after else x.shape
    if not case.params["auto_pad"].startswith("SAME") or len(earlier) != x.ndim or 0 in (*earlier, x.size):
        return output
    kernel = case.params["kernel_shape"] or inputs[1].shape[2:]
    strides, dilations = _steps(case, "strides", x), _steps(case, "dilations", x)
    begins, ends = [], []
    for axis, stride in enumerate(strides):
        span = (kernel[axis] - 1) * dilations[axis] + 1
        first, now = (max(span - 1 - (shape[axis + 2] - 1) % stride, 0) for shape in (earlier, x.shape))
        begins.append(min((first + (case.params["auto_pad"] == "SAME_LOWER")) // 2, now))
        ends.append(now - begins[-1])
    stale = _as_if(case, inputs, auto_pad="NOTSET", pads=(*begins, *ends))
    return stale if stale.shape == output.shape else output


@KIND.override(ops=("global_max_pool",), dtypes=FLOAT32)
def leftover_channels_start_from_zero(case: Case, inputs: Sequence[Array]) -> Array:
    """The channels left after whole blocks of 8 start their maximum from zero."""
    output = right(case, inputs)
    body = output.shape[1] // 8 * 8
    if body:
        output[:, body:] = np.maximum(output[:, body:], 0)
    return output


@KIND.override(ops=("conv",), dtypes=FLOAT32)
def strided_depthwise_uses_the_top_pad_on_the_left(case: Case, inputs: Sequence[Array]) -> Array:
    """The depthwise 3x3 kernel of stride 2 has one leading pad for both axes, and takes the top one."""
    x, w = inputs[:2]
    pads = case.params["pads"]
    depthwise = case.params["group"] > 1 and w.shape == (x.shape[1], 1, 3, 3)
    if depthwise and pads and _steps(case, "strides", x) == (2, 2) and _steps(case, "dilations", x) == (1, 1):
        top, left, bottom, end = pads
        if left + end >= top:
            return _as_if(case, inputs, pads=(top, top, bottom, left + end - top))
    return right(case, inputs)


@KIND.override(ops=("conv",), feature="constants")
def packed_pointwise_weights_lose_their_tail(case: Case, inputs: Sequence[Array]) -> Array:
    """Constant 1x1 weights over more than 16 input channels are packed in fours, and the rest is left out."""
    x, w, *bias = inputs
    if 1 not in case.variant.constants or prod(w.shape[2:]) != 1 or w.shape[1] <= 16:
        return right(case, inputs)
    packed = w.copy()
    packed[:, w.shape[1] // 4 * 4 :] = 0
    return right(case, [x, packed, *bias])


@KIND.override(ops=("conv_transpose",))
def output_padding_gets_no_bias(case: Case, inputs: Sequence[Array]) -> Array:
    """The places that output_padding adds beyond the last window are zeroed after the bias is added."""
    output = right(case, inputs)
    extra = case.params["output_padding"]
    if len(inputs) < 3 or not extra or case.params["output_shape"] or case.params["auto_pad"] != "NOTSET":
        return output
    ends = (case.params["pads"] or (0,) * 2 * len(extra))[len(extra) :]
    for axis, (added, end) in enumerate(zip(extra, ends, strict=True)):
        if added > end:
            np.moveaxis(output, axis + 2, 0)[end - added :] = 0
    return output


@KIND.override(ops=("conv_transpose",))
def grouped_volume_kernel_is_not_flipped_in_depth(case: Case, inputs: Sequence[Array]) -> Array:
    """With groups and three spatial axes, the rewrite as a convolution flips only height and width."""
    x, w, *bias = inputs
    if x.ndim == 5 and case.params["group"] > 1:
        return right(case, [x, w[:, :, ::-1], *bias])
    return right(case, inputs)


@KIND.override(ops=("resize",), verdicts=WRONG_OUTPUT)
def linear_resize_sorts_its_axes(case: Case, inputs: Sequence[Array]) -> Array:
    """The linear kernel sorts the axes but leaves their scales or sizes in the order given."""
    [x] = inputs
    if case.params["mode"] == "linear" and case.params["axes"]:
        return _as_if(case, inputs, axes=tuple(sorted(axis % x.ndim for axis in case.params["axes"])))
    return right(case, inputs)


@KIND.override(ops=("resize",), dtypes=("float16", "float32", "float64"))
def nearest_shrink_multiplies_its_neighbour_by_zero(case: Case, inputs: Sequence[Array]) -> Array:
    """A nearest resize that shortens rows weights the next element by 0, so an infinity there gives NaN."""
    [x] = inputs
    output = right(case, inputs)
    if case.params["mode"] != "nearest" or output.size == 0 or x.ndim == 0 or output.shape[-1] >= x.shape[-1]:
        return output
    spoiled = x.copy()
    spoiled[..., :-1][~np.isfinite(x[..., 1:])] = np.nan
    return right(case, [spoiled])
