"""A node's value: what its operands allow, then its own accuracy, then room for regrouping."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from opsweep_references import ulp
from opsweep_references.accuracy import Interval
from opsweep_references.conventions import FLUSHING
from opsweep_references.graphs.polynomials import magnitude_of
from opsweep_references.graphs.ranges import range_of
from opsweep_references.graphs.values import Node, Value, real
from opsweep_references.reads import Array

# A rewrite rounds a folded constant, perhaps its reciprocal, and the result.
_ROUNDINGS = 4
# QuantizeLinear's division, and a zero point that is added before the rounding.
_QUANTIZING_ROUNDINGS = 8
# A node's own bound is taken at its nominal operands, and grows a little away from them.
_DRIFT = 1.125
_ROUNDING_OPS = ("prelu", "scatter_elements", "scatter_nd")  # whose own bound may have no width


def value_of(node: Node, operands: Sequence[Value]) -> Value:
    nominal, magnitude = node.nominal, magnitude_of(node)
    centre, is_float = real(nominal), ulp.is_float(nominal.dtype)
    low, high = _own_ends(node)
    rounds = is_float and bool(magnitude or node.op in _ROUNDING_OPS or (low != high).any())
    size = magnitude(node, [each.size for each in operands]) if magnitude else _size(node, operands)
    if node.op == "quantize_linear":
        low, high = _hull((low, high), _quantized(node, operands))
    elif all(each.is_exact for each in operands):
        pass
    elif magnitude:
        radius = magnitude(node, [each.size + each.radius for each in operands]) - size
        low, high = low - radius, high + radius
    else:
        least, most = range_of(node, operands)
        own = (
            (least + _DRIFT * (low - centre), most + _DRIFT * (high - centre)) if is_float else (least, most)
        )
        low, high = _hull((low, high), own)
    if node.op == "cast":
        low, high = _cast(operands[0], nominal.dtype, (low, high))
    if rounds:
        roundoff, tiny = ulp.unit_roundoff(nominal.dtype), ulp.smallest_normal(nominal.dtype)
        slack = _ROUNDINGS * (roundoff * size + tiny * (1 if FLUSHING in node.conventions else roundoff))
        # In another order, a part of the sum may overflow.
        slack = np.where(np.isinf(size.astype(nominal.dtype)), np.nan, slack)
        low, high = low - slack, high + slack
    if not is_float:
        low, high = np.ceil(low), np.floor(high)
    is_open = ~(np.isfinite(low) & np.isfinite(high))
    low, high = np.where(is_open, np.nan, low), np.where(is_open, np.nan, high)
    is_dequantized = is_float and any(each.is_dequantized for each in operands)
    is_exact = bool((low == high).all())
    return Value(nominal, low, high, size, is_exact, is_dequantized or node.op == "dequantize_linear")


def _hull(*intervals: Interval) -> Interval:
    """A NaN end stays."""
    lows, highs = zip(*intervals, strict=True)
    return reduce(np.minimum, lows), reduce(np.maximum, highs)


def _own_ends(node: Node) -> Interval:
    """What it may give for its nominal operands."""
    nominal = node.expected.nominal
    ends = [(real(low), real(high)) for low, high in ((nominal, nominal), *node.expected.intervals())]
    low, high = _hull(*ends)
    return low.reshape(node.shape), high.reshape(node.shape)


def _size(node: Node, operands: Sequence[Value]) -> Array:
    sizes, own = [each.size for each in operands], np.abs(real(node.nominal))
    if node.op == "div":
        return np.asarray(sizes[0] / np.abs(real(operands[1].nominal)))
    if node.op == "pow":
        exponent = real(operands[1].nominal)
        return np.where((exponent == 2) | (exponent == 3), sizes[0] ** exponent, own)
    if node.op == "batch_normalization":
        x, scale, bias, mean, _ = sizes
        return node.of([x, scale, bias, -mean, real(operands[4].nominal)])
    if node.expected.is_copy and operands[0].is_float:
        return node.of([each.size if each.is_float else each.nominal for each in operands])
    return own


def _quantized(node: Node, operands: Sequence[Value]) -> Interval:
    x, *others = operands
    if x.is_exact and not x.is_dequantized:
        return (real(node.nominal),) * 2
    error = _QUANTIZING_ROUNDINGS * ulp.unit_roundoff(x.nominal.dtype) * (x.size + others[0].size.max())
    low, high = range_of(node, [replace(x, low=x.low - error, high=x.high + error, is_exact=False), *others])
    # Integer kernels requantise with a multiplier in fixed point, and some round twice.
    nominal, info = real(node.nominal), np.iinfo(node.nominal.dtype)
    near = np.maximum(nominal - x.is_dequantized, info.min), np.minimum(nominal + x.is_dequantized, info.max)
    return _hull((low, high), near)


def _cast(x: Value, dtype: ulp.DType, ends: Interval) -> Interval:
    if ulp.is_float(dtype):
        # A middle value may stay in a wider type.
        return _hull(ends, (x.low, x.high)) if x.is_float else ends
    if dtype.kind == "b" or (x.is_exact and not x.is_float):
        return ends
    # ONNX leaves a float outside the type's range undefined.
    fits = (x.low > np.iinfo(dtype).min - 1.0) & (x.high < np.iinfo(dtype).max + 1.0)
    return np.where(fits, ends[0], np.nan), ends[1]


def accepted(node: Node, operands: Sequence[Value]) -> list[Interval]:
    """For the node that is judged, in its dtype. An integer that is exact needs none."""
    if all(each.is_exact and not each.is_float for each in operands) and not ulp.is_float(node.nominal.dtype):
        return node.expected.intervals()
    value = value_of(node, operands)
    dtype, is_open = value.nominal.dtype, np.isnan(value.low)
    if value.is_float:
        ends = np.where(is_open, -np.inf, value.low), np.where(is_open, np.inf, value.high)
        return [ends, *[(value.low, value.high)] * bool(is_open.any())]
    if value.is_exact:
        return []
    limits = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    # Past 2^53 the ends have lost digits, so they count only where they differ.
    is_settled = value.low == value.high
    low, high = (
        np.where(
            is_open, np.array(limit, dtype), np.where(is_settled, value.nominal, _whole(end, dtype, limits))
        )
        for end, limit in zip((value.low, value.high), limits, strict=True)
    )
    return [(low, high)]


def _whole(values: Array, dtype: ulp.DType, limits: tuple[int, int]) -> Array:
    return np.nan_to_num(values).clip(float(limits[0]), float(limits[1])).astype(dtype)
