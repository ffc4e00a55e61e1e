"""The exact results that a node can have, where its operands are known only to lie between their ends."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import product
from typing import cast

import numpy as np

from opsweep_references.accuracy import Interval
from opsweep_references.by_element import ElementWise
from opsweep_references.graphs.values import Node, Value, real
from opsweep_references.operators.norms import Norm
from opsweep_references.reads import Array

Range = Callable[[Node, Sequence[Value]], Interval]

# These are not monotone across a change of this number.
_PIECES: dict[str, Callable[..., Array]] = {
    "equal": lambda a, b: np.sign(a - b),
    "mod": lambda a, b: np.floor(a / b),
    "fmod": lambda a, b: np.trunc(a / b),
    "tan": lambda x: np.rint(x / np.pi),
}


def _anything(node: Node, operands: Sequence[Value]) -> Interval:
    return (np.full(node.shape, np.nan),) * 2


def _points(value: Value, with_zero: bool) -> list[Array]:
    if value.is_exact:
        return [value.holding(value.low)]
    points = [value.low, value.high]
    if with_zero and ((value.low < 0) & (value.high > 0)).any():
        points.append(np.clip(0, value.low, value.high))
    return list(map(value.holding, points))


def _at_corners(node: Node, operands: Sequence[Value], *, with_zero: bool = True) -> Interval:
    """For a node that is monotone in each operand, on each side of 0."""
    corners = list(product(*(_points(each, with_zero) for each in operands)))
    results = list(map(node.of, corners))
    low, high = reduce(np.minimum, results), reduce(np.maximum, results)
    if piece_of := _PIECES.get(node.op):
        pieces = [piece_of(*map(real, corner)) for corner in corners]
        low = np.where(reduce(np.minimum, pieces) == reduce(np.maximum, pieces), low, np.nan)
    return low, high


def _element_wise(node: Node, operands: Sequence[Value]) -> Interval:
    low, high = _at_corners(node, operands, with_zero=not node.expected.is_copy)
    if any(np.isnan(each.low).any() for each in operands):
        maps = cast(ElementWise, node.reference).maps(node.inputs, node.params, node.conventions, None)
        opened = [np.isnan(each.low).ravel()[own] for each, own in zip(operands, maps, strict=True)]
        low = np.where(np.any(opened, axis=0).reshape(node.shape), np.nan, low)
    return low, high


def _rising(node: Node, operands: Sequence[Value]) -> Interval:
    """For one that never falls as an element grows."""
    low, high = zip(*((each.holding(each.low), each.holding(each.high)) for each in operands), strict=True)
    return node.of(low), node.of(high)


def _around(radius_of: Callable[..., Array], node: Node, operands: Sequence[Value]) -> Interval:
    centre = node.of([real(each.nominal) for each in operands])
    radius = radius_of(node, operands, centre)
    return centre - radius, centre + radius


def _of_norm(node: Node, operands: Sequence[Value], centre: Array) -> Array:
    radii = [each.radius for each in operands]
    return cast(Norm, node.reference).sensitivity(node.inputs, radii, node.params).reshape(node.shape)


def _of_softmax(node: Node, operands: Sequence[Value], centre: Array) -> Array:
    gap = 2 * operands[0].radius.max(initial=0)
    return np.asarray(centre * np.expm1(gap) if node.op == "softmax" else gap)


def _winner(node: Node, operands: Sequence[Value]) -> Interval:
    """It is settled if it still wins at its worst, with all the others at their best."""
    [x], nominal = operands, real(node.nominal)
    if node.op == "hardmax":
        wins = nominal == 1
    else:
        axis = node.params["axis"] % x.low.ndim
        places: Array = np.indices(x.low.shape, sparse=True)[axis]
        wins = places == (nominal if node.params["keepdims"] else np.expand_dims(nominal, axis))
    other = node.of([np.where(wins != (node.op == "argmin"), x.low, x.high)])
    if node.op == "hardmax":
        [is_unsettled] = node.reference.sources(
            node.inputs, node.params, {}, np.flatnonzero(other != nominal)
        )
        low = nominal.copy()
        low.ravel()[np.array(is_unsettled, np.intp)] = np.nan
        return low, nominal
    least, most = (x.low, x.high) if node.op == "argmax" else (-x.high, -x.low)
    may_win = most >= least.max(axis=axis, keepdims=True)
    first = np.where(may_win, places, places.size).min(axis=axis).reshape(node.shape)
    last = np.where(may_win, places, 0).max(axis=axis).reshape(node.shape)
    return np.where(other == nominal, nominal, first), np.where(other == nominal, nominal, last)


def _ranked(node: Node, operands: Sequence[Value]) -> Interval:
    """Indices are settled if no two elements can change places."""
    if not node.expected.is_index:
        return _rising(node, operands)
    [x] = operands
    order = np.argsort(x.low, axis=None)
    low, high = x.low.ravel()[order], x.high.ravel()[order]
    may_swap = (high[:-1] >= low[1:]) & ((low != high)[:-1] | (low != high)[1:])
    return _anything(node, operands) if may_swap.any() else (real(node.nominal),) * 2


def _scattered(node: Node, operands: Sequence[Value]) -> Interval:
    if node.params["reduction"] != "mul":
        return _rising(node, operands)
    x, indices, updates = operands
    most, least = (
        node.of([x.size + share * x.radius, indices.nominal, updates.size + share * updates.radius])
        for share in (1, 0)
    )
    return real(node.nominal) - (most - least), real(node.nominal) + (most - least)


_RANGES: dict[str, Range] = {
    **dict.fromkeys(("reduce_max", "reduce_min", "reduce_log_sum", "reduce_log_sum_exp"), _rising),
    **dict.fromkeys(("resize", "global_max_pool"), _rising),
    **dict.fromkeys(("max_pool", "topk"), _ranked),
    **dict.fromkeys(("argmax", "argmin", "hardmax"), _winner),
    **dict.fromkeys(("scatter_elements", "scatter_nd"), _scattered),
    **dict.fromkeys(("softmax", "log_softmax"), partial(_around, _of_softmax)),
    **dict.fromkeys(("layer_normalization", "instance_normalization"), partial(_around, _of_norm)),
    "batch_normalization": _at_corners,
    "reduce_l2": partial(_around, lambda node, operands, centre: node.of([operands[0].radius])),
    "shape": lambda node, operands: (real(node.nominal),) * 2,
}


def range_of(node: Node, operands: Sequence[Value]) -> Interval:
    """For any node but a polynomial. Only the low end need be NaN where anything is accepted."""
    if isinstance(node.reference, ElementWise):
        return _element_wise(node, operands)
    is_open = any(np.isnan(each.low).any() for each in operands)
    if node.expected.is_copy:
        return _anything(node, operands) if is_open and not operands[0].is_float else _rising(node, operands)
    return (_anything if is_open and node.op != "shape" else _RANGES[node.op])(node, operands)
