"""The part of the table that `numpy` and `cupy` share for pools, convolutions and resize."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import ceil, prod
from typing import Any

import numpy as np

from opsweep_cases.operators import OPERATORS
from opsweep_cases.operators.conv import conv_windows
from opsweep_cases.operators.pool import pool_windows
from opsweep_cases.operators.resize import COORDINATES, CROPPING, listed_axes, scales_of
from opsweep_cases.windows import Window


def windows(xp: Any) -> dict[str, Callable[..., Any]]:
    functions: dict[str, Callable[..., Any]] = {
        "max_pool": _max_pool,
        "average_pool": _average_pool,
        "global_max_pool": lambda xp, x: _single(x).max(_spatial(x), keepdims=True).astype(x.dtype),
        "global_average_pool": lambda xp, x: _single(x).mean(_spatial(x), keepdims=True).astype(x.dtype),
        "conv": _conv,
        "conv_transpose": _conv_transpose,
        "resize": _resize,
    }
    return {op: partial(function, xp) for op, function in functions.items()}


def _single(x: Any) -> Any:
    return x if x.dtype == np.float64 else x.astype(np.float32)


def _spatial(x: Any) -> tuple[int, ...]:
    return tuple(range(2, x.ndim))


def _steps(
    axes: Sequence[Window], counts: Sequence[int]
) -> Iterator[tuple[tuple[int, ...], tuple[Any, ...]]]:
    """Each place in the kernel, with the slices of a padded image that it meets."""
    for place in np.ndindex(*(axis.kernel for axis in axes)):
        cuts = (
            slice(at * axis.dilation, at * axis.dilation + (count - 1) * axis.stride + 1, axis.stride)
            for at, axis, count in zip(place, axes, counts, strict=True)
        )
        yield place, (..., *cuts)


def _views(xp: Any, x: Any, axes: Sequence[Window], fill: float) -> Iterator[tuple[tuple[int, ...], Any]]:
    pads = [(0, 0), (0, 0), *((axis.before, axis.after + axis.overhang) for axis in axes)]
    padded = xp.pad(x, pads, constant_values=fill)
    return ((place, padded[cut]) for place, cut in _steps(axes, [axis.outputs for axis in axes]))


def _max_pool(xp: Any, x: Any, **params: Any) -> Any:
    axes = pool_windows(x.shape, params)
    values = xp.stack([view for _, view in _views(xp, _single(x), axes, -np.inf)])
    if not params["output"]:
        return values.max(0).astype(x.dtype)
    numbers = xp.arange(x.size).reshape(x.shape[::-1]).T if params["storage_order"] else xp.arange(x.size)
    indices = xp.stack([view for _, view in _views(xp, numbers.reshape(x.shape), axes, -1)])
    # Padding never wins, not even against minus infinity.
    wins = (indices >= 0) & ~(values < values.max(0))
    return xp.take_along_axis(indices, wins.argmax(0)[None], 0)[0]


def _average_pool(xp: Any, x: Any, **params: Any) -> Any:
    axes, single = pool_windows(x.shape, params), _single(x)
    totals: Any = sum(view for _, view in _views(xp, single, axes, 0))
    if params["count_include_pad"]:
        axes = [
            axis._replace(extent=axis.before + axis.extent + axis.after, before=0, after=0) for axis in axes
        ]
    ones = xp.ones((1, 1, *(axis.extent for axis in axes)), single.dtype)
    return (totals / sum(view for _, view in _views(xp, ones, axes, 0))).astype(x.dtype)


def _mixed(xp: Any, x: Any, matrices: Any) -> Any:
    """Each group's channels times its matrix, whose rows are for the outputs."""
    groups, outs, ins = matrices.shape
    grouped = x.reshape(len(x), groups, 1, ins, prod(x.shape[2:]))
    return (grouped * matrices[..., None]).sum(3).reshape(len(x), groups * outs, *x.shape[2:])


def _with_bias(sums: Any, bias: Sequence[Any], dtype: Any) -> Any:
    return sum((_single(each).reshape(-1, *[1] * (sums.ndim - 2)) for each in bias), sums).astype(dtype)


def _conv(xp: Any, x: Any, w: Any, *bias: Any, **params: Any) -> Any:
    axes, grouped = (
        conv_windows("conv", (x.shape, w.shape), params),
        _single(w).reshape(params["group"], -1, *w.shape[1:]),
    )
    sums = sum(_mixed(xp, view, grouped[(..., *place)]) for place, view in _views(xp, _single(x), axes, 0))
    return _with_bias(sums, bias, x.dtype)


def _conv_transpose(xp: Any, x: Any, w: Any, *bias: Any, **params: Any) -> Any:
    axes, groups = conv_windows("conv_transpose", (x.shape, w.shape), params), params["group"]
    grouped, single = _single(w).reshape(groups, -1, *w.shape[1:]).swapaxes(1, 2), _single(x)
    whole = [axis.before + axis.outputs + axis.after for axis in axes]
    sums = xp.zeros((len(x), groups * w.shape[1], *whole), single.dtype)
    for place, cut in _steps(axes, x.shape[2:]):
        sums[cut] += _mixed(xp, single, grouped[(..., *place)])
    return _with_bias(
        sums[(..., *(slice(axis.before, axis.before + axis.outputs) for axis in axes))], bias, x.dtype
    )


def _coordinates(extent: int, size: int, scale: float, box: Sequence[float], mode: str) -> Any:
    places = np.arange(size)
    if mode == CROPPING:
        return (np.linspace(box[0], box[1], size) if size > 1 else np.mean(box, keepdims=True)) * (extent - 1)
    if mode == "align_corners":
        return np.linspace(0, extent - 1, size)
    if mode == "asymmetric" or (mode, size) == ("pytorch_half_pixel", 1):
        return places / scale
    shift = extent / 2 * (1 - size / (extent * scale)) * (mode == "half_pixel_symmetric")
    return shift + (places + 0.5) / scale - 0.5


def _weights(places: Any, extent: int, squeeze: float, params: Any) -> tuple[Any, Any]:
    """Indices and weights, with a row for each tap."""
    if params["mode"] == "nearest":
        rounding = params["nearest_mode"]
        shift = {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(rounding, 0)
        taps = (np.ceil if rounding in ("ceil", "round_prefer_floor") else np.floor)(places + shift)[None]
        return taps.clip(0, extent - 1).astype(int), None
    radius, a = ceil((1 + (params["mode"] == "cubic")) / squeeze), params["cubic_coeff_a"]
    taps = np.floor(places) + np.arange(1 - radius, radius + 1)[:, None]
    t = np.abs(taps - places) * squeeze
    cubic = np.select(
        [t <= 1, t < 2], [np.polyval([a + 2, -a - 3, 0, 1], t), a * np.polyval([1, -5, 8, -4], t)]
    )
    weights = cubic if params["mode"] == "cubic" else (1 - t).clip(0)
    if params["exclude_outside"]:
        weights[(taps < 0) | (taps >= extent)] = 0
    return taps.clip(0, extent - 1).astype(int), weights / weights.sum(0)


def _resize(xp: Any, x: Any, **params: Any) -> Any:
    shape, scales = OPERATORS["resize"].output_shape((x.shape,), params), scales_of(x.shape, params)
    axes, dtype, outside = listed_axes(x.ndim, params), x.dtype, []
    x = x if params["mode"] == "nearest" else x.astype(np.float64)
    for axis, box in zip(
        axes, np.reshape(params["roi"] or np.repeat([0, 1], len(axes)), (2, -1)).T, strict=True
    ):
        extent, scale, trailing = x.shape[axis], float(scales[axis]), [1] * (x.ndim - 1 - axis)
        if (scale, *box) == (1, 0, 1):
            continue
        places = _coordinates(extent, shape[axis], scale, box, params[COORDINATES])
        taps, weights = _weights(places, extent, min(scale, 1) if params["antialias"] else 1, params)
        picked = [xp.take(x, xp.asarray(each), axis) for each in taps]
        if weights is not None:
            picked = [
                sum(
                    each * xp.asarray(own).reshape(-1, *trailing)
                    for each, own in zip(picked, weights, strict=True)
                )
            ]
        [x] = picked
        outside.append(xp.asarray((places < 0) | (places > extent - 1)).reshape(-1, *trailing))
    for is_outside in outside if params["roi"] else ():
        x = xp.where(is_outside, x.dtype.type(params["extrapolation_value"]), x)
    return (xp.rint(x) if x.dtype != dtype and dtype.kind in "iu" else x).astype(dtype)
