"""The reductions' part of the table that `numpy` and `cupy` share."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np


def reductions(xp: Any) -> dict[str, Callable[..., Any]]:
    """Each takes the input, and then the params by name."""
    over_axes: dict[str, Callable[..., Any]] = {
        "reduce_sum": lambda xp, x, **where: xp.sum(x, dtype=x.dtype, **where),
        "reduce_mean": _mean,
        "reduce_max": partial(_extreme, "max"),
        "reduce_min": partial(_extreme, "min"),
        "reduce_prod": lambda xp, x, **where: xp.prod(x, dtype=x.dtype, **where),
        "reduce_l1": lambda xp, x, **where: xp.sum(xp.abs(x), dtype=x.dtype, **where),
        "reduce_l2": _l2,
        "reduce_sum_square": lambda xp, x, **where: xp.sum(x * x, dtype=x.dtype, **where),
        "reduce_log_sum": lambda xp, x, **where: xp.log(xp.sum(single(x), **where)).astype(x.dtype),
        "reduce_log_sum_exp": _log_sum_exp,
    }
    return {
        **{op: partial(_reduce, partial(function, xp)) for op, function in over_axes.items()},
        "argmax": partial(_place, xp, xp.argmax),
        "argmin": partial(_place, xp, xp.argmin),
        "cumsum": partial(_cumsum, xp),
    }


def _reduce(
    function: Callable[..., Any], x: Any, *, axes: Any, keepdims: int, noop_with_empty_axes: int
) -> Any:
    return function(
        x, axis=axes or (() if noop_with_empty_axes else tuple(range(x.ndim))), keepdims=bool(keepdims)
    )


def _is_float(x: Any) -> bool:
    return x.dtype.kind not in "biu"


def single(x: Any) -> Any:
    """A 16-bit float as float32."""
    return x.astype(np.float32) if _is_float(x) and x.dtype.itemsize == 2 else x


def _mean(xp: Any, x: Any, **where: Any) -> Any:
    if _is_float(x):
        return xp.mean(single(x), **where).astype(x.dtype)
    total = xp.sum(x, **where)
    count = total.dtype.type(max(prod(x.shape[axis] for axis in where["axis"]), 1))
    return (total // count + ((total < 0) & (total % count != 0))).astype(x.dtype)


def _extreme(name: str, xp: Any, x: Any, **where: Any) -> Any:
    if x.size:
        return getattr(xp, name)(x, **where)
    if _is_float(x):
        ends: tuple[Any, Any] = -np.inf, np.inf
    else:
        ends = (False, True) if x.dtype == bool else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    return xp.full(np.sum(np.empty(x.shape), **where).shape, ends[name == "min"], x.dtype)


def _l2(xp: Any, x: Any, **where: Any) -> Any:
    wide = single(x) if _is_float(x) else x.astype(np.float64)
    return xp.sqrt(xp.sum(wide * wide, **where)).astype(x.dtype)


def _log_sum_exp(xp: Any, x: Any, *, axis: Any, keepdims: bool) -> Any:
    shift = _extreme("max", xp, wide := single(x), axis=axis, keepdims=True)
    shift = xp.where(xp.isfinite(shift), shift, wide.dtype.type(0))
    result = shift + xp.log(xp.sum(xp.exp(wide - shift), axis=axis, keepdims=True))
    return (result if keepdims else result.squeeze(axis)).astype(x.dtype)


def _place(xp: Any, find: Any, x: Any, *, axis: int, keepdims: int, select_last_index: int) -> Any:
    found = find(single(xp.flip(x, axis) if select_last_index else x), axis, keepdims=bool(keepdims))
    return x.shape[axis] - 1 - found if select_last_index else found


def _cumsum(xp: Any, x: Any, *, axis: int, exclusive: int, reverse: int) -> Any:
    ahead = xp.moveaxis(single(x), axis, 0)[:: -1 if reverse else 1]
    if exclusive:
        ahead = xp.concatenate((xp.zeros_like(ahead[:1]), ahead[:-1]))
    totals = xp.cumsum(ahead, 0, ahead.dtype) if ahead.size else ahead
    return xp.moveaxis(totals[:: -1 if reverse else 1], 0, axis).astype(x.dtype)
