"""The part of the table that `numpy` and `cupy` share for functions of one number, and for normalising.

The 16-bit floats are computed in float32.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opsweep.backends.array_reductions import single
from opsweep_cases.operators.softmax import row_axes

_SAME_NAMES = (
    "abs",
    "sign",
    "floor",
    "ceil",
    "sqrt",
    "reciprocal",
    "exp",
    "log",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
)
_OTHER_NAMES = {
    "neg": "negative",
    "round": "rint",
    "not": "logical_not",
    "bitwise_not": "invert",
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}


def functions(xp: Any) -> dict[str, Callable[..., Any]]:
    """Each takes the inputs, and then the params by name."""

    def erf(x: Any) -> Any:
        if xp is np:
            return np.vectorize(math.erf, [x.dtype])(x)
        from cupyx.scipy.special import erf as on_device

        return on_device(x)

    def gelu(x: Any, approximate: str) -> Any:
        inner = (
            xp.tanh(0.7978845608028654 * x * (1 + 0.044715 * x * x))
            if approximate == "tanh"
            else erf(x * 0.5**0.5)
        )
        return x * ((1 + inner) / 2)

    def elu(x: Any, alpha: float, gamma: float = 1) -> Any:
        return gamma * xp.where(x < 0, alpha * xp.expm1(x), x)

    own: dict[str, Callable[..., Any]] = {
        **{
            op: getattr(xp, name)
            for op, name in ({name: name for name in _SAME_NAMES} | _OTHER_NAMES).items()
        },
        "erf": erf,
        "relu": lambda x: xp.maximum(x, 0),
        "leaky_relu": lambda x, alpha: xp.where(x >= 0, x, x * alpha),
        "elu": elu,
        "selu": elu,
        "celu": lambda x, alpha: xp.maximum(x, 0) + xp.minimum(alpha * xp.expm1(x / alpha), 0),
        "sigmoid": lambda x: xp.exp(-xp.logaddexp(x.dtype.type(0), -x)),
        "hard_sigmoid": lambda x, alpha, beta: xp.clip(x * alpha + beta, 0, 1),
        "hard_swish": lambda x: x * (xp.clip(x + 3, 0, 6) / 6),
        "softplus": lambda x: xp.logaddexp(x.dtype.type(0), x),
        "softsign": lambda x: x / (xp.abs(x) + 1),
        "gelu": gelu,
        "mish": lambda x: x * xp.tanh(xp.logaddexp(x.dtype.type(0), x)),
        "softmax": lambda x, **params: xp.exp(_log_softmax(xp, x, **params)),
        "log_softmax": partial(_log_softmax, xp),
        "hardmax": partial(_hardmax, xp),
        "layer_normalization": partial(_layer_norm, xp),
        **dict.fromkeys(("batch_normalization", "instance_normalization"), partial(_by_channel, xp)),
    }
    return {op: partial(_in_single, function) for op, function in own.items()} | {
        "is_nan": lambda x: xp.isnan(single(x)),
        "is_inf": lambda x, detect_negative, detect_positive: (
            xp.isinf(single(x)) & xp.where(single(x) < 0, bool(detect_negative), bool(detect_positive))
        ),
    }


def _in_single(function: Callable[..., Any], *inputs: Any, **params: Any) -> Any:
    # NumPy 1 would take a tensor of rank 0 and a Python number to float64.
    x, *others = map(single, inputs)
    return function(x.reshape(x.shape or 1), *others, **params).reshape(x.shape).astype(inputs[0].dtype)


def _log_softmax(xp: Any, x: Any, **params: int) -> Any:
    axes = tuple(row_axes(x.ndim, params))
    shifted = x - x.max(axes, keepdims=True) if x.size else x
    return shifted - xp.log(xp.exp(shifted).sum(axes, keepdims=True))


def _hardmax(xp: Any, x: Any, **params: int) -> Any:
    if not x.size:
        return x
    first, *others = row_axes(x.ndim, params)
    rows = xp.moveaxis(x.reshape(*x.shape[:first], -1) if others else x, first, -1)
    return xp.moveaxis(xp.arange(rows.shape[-1]) == rows.argmax(-1)[..., None], -1, first)


def _standardised(xp: Any, x: Any, axes: range, epsilon: float) -> Any:
    mean, variance = (own(x, tuple(axes), keepdims=True) for own in (xp.mean, xp.var))
    return (x - mean) / xp.sqrt(variance + epsilon)


def _layer_norm(xp: Any, x: Any, scale: Any, *bias: Any, axis: int, epsilon: float) -> Any:
    return sum(bias, _standardised(xp, x, range(axis % x.ndim, x.ndim), epsilon) * scale)


def _by_channel(xp: Any, x: Any, *others: Any, epsilon: float) -> Any:
    scale, bias, *given = (each.reshape(-1, *[1] * (x.ndim - 2)) for each in others)
    if given:
        return (x - given[0]) / xp.sqrt(given[1] + epsilon) * scale + bias
    return _standardised(xp, x, range(2, x.ndim), epsilon) * scale + bias
