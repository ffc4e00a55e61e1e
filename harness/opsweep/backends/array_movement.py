"""The part of the table that `numpy` and `cupy` share for operators that move elements."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from opsweep_cases.operators.assembling import pads_by_axis


def movement(xp: Any) -> dict[str, Callable[..., Any]]:
    """Each takes the inputs, and then the params by name."""
    return {
        "transpose": lambda x, perm: xp.transpose(x, perm),
        "split": lambda x, axis, split, output: xp.split(x, list(accumulate(split)), axis)[output],
        "reshape": _reshape,
        "flatten": lambda x, axis: x.reshape(prod(x.shape[:axis]), prod(x.shape[axis:])),
        "squeeze": lambda x, axes: xp.squeeze(x, axes),
        "unsqueeze": lambda x, axes: xp.expand_dims(x, axes),
        "shape": lambda x, start, end: xp.array(x.shape[start:end], np.int64),
        "identity": xp.copy,
        "expand": lambda x, shape: xp.broadcast_to(x, np.broadcast_shapes(x.shape, shape)).copy(),
        "tile": lambda x, repeats: xp.tile(x, repeats),
        "depth_to_space": _depth_to_space,
        "space_to_depth": _space_to_depth,
        "concat": lambda *inputs, axis: xp.concatenate(inputs, axis),
        "pad": partial(_pad, xp),
        "trilu": partial(_trilu, xp),
        "range": lambda start, limit, delta, /, **_: xp.arange(
            start.item(), limit.item(), delta.item()
        ).astype(start.dtype),
    }


def _reshape(x: Any, *, shape: Sequence[int], allowzero: int) -> Any:
    return x.reshape([x.shape[at] if n == 0 and not allowzero else n for at, n in enumerate(shape)])


def _depth_to_space(x: Any, *, blocksize: int, mode: str) -> Any:
    (n, channels, h, w), b = x.shape, blocksize
    c = channels // b**2
    if mode == "DCR":
        return x.reshape(n, b, b, c, h, w).transpose(0, 3, 4, 1, 5, 2).reshape(n, c, h * b, w * b)
    return x.reshape(n, c, b, b, h, w).transpose(0, 1, 4, 2, 5, 3).reshape(n, c, h * b, w * b)


def _space_to_depth(x: Any, *, blocksize: int) -> Any:
    (n, c, h, w), b = x.shape, blocksize
    return (
        x.reshape(n, c, h // b, b, w // b, b)
        .transpose(0, 3, 5, 1, 2, 4)
        .reshape(n, c * b * b, h // b, w // b)
    )


def _pad(xp: Any, x: Any, *value: Any, **params: Any) -> Any:
    by_axis = pads_by_axis(x.ndim, params)
    kept = x[
        tuple(
            slice(max(-before, 0), n - max(-after, 0))
            for n, (before, after) in zip(x.shape, by_axis, strict=True)
        )
    ]
    widths = [(max(before, 0), max(after, 0)) for before, after in by_axis]
    if params["mode"] != "constant" and kept.size:
        return xp.pad(kept, widths, params["mode"])
    # NumPy's own would pass the value through a Python number.
    output = xp.zeros([n + sum(own) for n, own in zip(kept.shape, widths, strict=True)], x.dtype)
    for each in value:
        output[...] = each
    output[tuple(slice(before, before + n) for n, (before, _) in zip(kept.shape, widths, strict=True))] = kept
    return output


def _trilu(xp: Any, x: Any, *, k: int, upper: int) -> Any:
    return (xp.triu if upper else xp.tril)(x, max(min(k, x.shape[-1]), -x.shape[-2]))
