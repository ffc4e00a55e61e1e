"""The indexing operators' part of the table that `numpy` and `cupy` share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np


def indexing(xp: Any) -> dict[str, Callable[..., Any]]:
    """Each takes the inputs, and then the params by name."""
    return {
        "gather": xp.take,
        "gather_elements": lambda x, indices, axis: x[_along(xp, indices, axis)],
        "gather_nd": lambda x, indices, batch_dims: x[_by_tuples(xp, x, indices, batch_dims)],
        "scatter_elements": lambda x, indices, updates, axis, reduction: _scatter(
            xp, x, _along(xp, indices, axis), updates, reduction
        ),
        "scatter_nd": lambda x, indices, updates, reduction: _scatter(
            xp, x, _by_tuples(xp, x, indices, 0), updates, reduction
        ),
        "one_hot": partial(_one_hot, xp),
        "topk": partial(_topk, xp),
    }


def _grid(xp: Any, shape: tuple[int, ...]) -> list[Any]:
    return list(xp.ix_(*map(xp.arange, shape)))


def _along(xp: Any, indices: Any, axis: int) -> tuple[Any, ...]:
    grid = _grid(xp, indices.shape)
    grid[axis] = indices
    return tuple(grid)


def _by_tuples(xp: Any, x: Any, indices: Any, batch_dims: int) -> tuple[Any, ...]:
    own = (indices[..., at] % max(x.shape[batch_dims + at], 1) for at in range(indices.shape[-1]))
    return (*_grid(xp, indices.shape[:-1])[:batch_dims], *own)


def _scatter(xp: Any, x: Any, where: tuple[Any, ...], updates: Any, reduction: str) -> Any:
    output = x.copy()
    if reduction == "none":
        output[where] = updates
    else:
        ufunc = {"add": xp.add, "mul": xp.multiply, "max": xp.maximum, "min": xp.minimum}[reduction]
        ufunc.at(output, where, updates)
    return output


def _one_hot(xp: Any, indices: Any, values: Any, *, depth: int, axis: int) -> Any:
    classes = xp.arange(depth)
    is_on = (indices[..., None] == classes) | (indices[..., None] == classes - depth)
    return xp.moveaxis(values[is_on.astype(np.int64)], -1, axis)


def _topk(xp: Any, x: Any, *, k: int, axis: int, largest: int, sorted: int, output: int) -> Any:
    keys = x.astype(np.float32) if x.dtype.kind == "V" else x
    if largest:
        # Read backward, a stable sort of the reversed row has the earlier of two equals first.
        order = x.shape[axis] - 1 - xp.flip(xp.argsort(xp.flip(keys, axis), axis, kind="stable"), axis)
    else:
        order = xp.argsort(keys, axis, kind="stable")
    first = order.take(xp.arange(k), axis)
    return first if output else x[_along(xp, first, axis)]
