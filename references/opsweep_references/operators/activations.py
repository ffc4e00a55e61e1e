"""Activation functions, as ONNX's Operators.md defines them.

The relative bounds are the float32 tolerances of WebNN's conformance tests, where it has the function.
Each also has the absolute error that its formula inherits from exp, tanh or erf, as unary.py bounds those.
"""

from collections.abc import Callable

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.functions import Function, erf
from opsweep_references.operators.unary import OF_TANH
from opsweep_references.reads import Array

_OF_EXP = 16  # near a result of 1, in unit roundoffs


def _elu(x: Array, alpha: float, gamma: float = 1) -> Array:
    return np.asarray(gamma * np.where(x > 0, x, alpha * np.expm1(x)))


def _hard_sigmoid(x: Array, alpha: float, beta: float) -> Array:
    return np.clip(alpha * x + beta, 0, 1)


def _gated(x: Array, gate: Array) -> Array:
    """A gate of 0 lets nothing through, even an infinity."""
    return np.where(gate == 0, 0, x * gate)


def _softplus(x: Array) -> Array:
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))


def _gelu(x: Array, approximate: str) -> Array:
    if approximate == "tanh":
        return _gated(x, (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2)
    return _gated(x, (1 + erf(x / np.sqrt(2))) / 2)


def _size(x: Array, y: Array) -> Array:
    """Of what a gate's error is multiplied by. Far out, the gate is 0 or 1 in any approximation."""
    return np.asarray(np.maximum(np.abs(y), np.minimum(np.abs(x), 16)))


def _below_zero(x: Array, y: Array) -> Array:
    """exp(x) - 1 rounds a number near 1, and is then scaled as the result is."""
    return np.where(x < 0, np.abs(y / np.expm1(x)), 0)


def _exponential(name: str, exact: Callable[..., Array], *, is_nan_open: bool = False) -> Function:
    return Function(
        name,
        exact,
        18,
        lambda x, y: _OF_EXP * _below_zero(x, y),
        steps=lambda x, y: 2 * _below_zero(x, y),
        constants=lambda x, y: np.abs(y) * (name == "selu"),
        is_nan_open=is_nan_open,
    )


BY_NAME = by_name(
    Function("relu", lambda x: np.where(x < 0, 0, x), is_nan_open=True),
    # In the 16-bit types, alpha is rounded too.
    Function("leaky_relu", lambda x, alpha: np.where(x < 0, alpha * x, x), 1),
    _exponential("elu", _elu),
    _exponential("selu", _elu),
    _exponential("celu", lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x / alpha)), is_nan_open=True),
    # It may be taken as (1 + tanh(x / 2)) / 2.
    Function("sigmoid", lambda x: 1 / (1 + np.exp(-x)), 34, lambda x, y: OF_TANH / 2, steps=lambda x, y: 2),
    Function(
        "hard_sigmoid", _hard_sigmoid, 2, steps=lambda x, y: 3, constants=lambda x, y: 1, is_nan_open=True
    ),
    Function(
        "hard_swish",
        lambda x: _gated(x, _hard_sigmoid(x, 1 / 6, 0.5)),
        4,
        steps=lambda x, y: 3 * _size(x, y),
        constants=_size,
        nan_at=(-np.inf,),
    ),
    Function("softplus", _softplus, 18, lambda x, y: _OF_EXP, steps=lambda x, y: 2),
    Function(
        "softsign",
        lambda x: np.where(np.isinf(x), np.sign(x), x / (1 + np.abs(x))),
        3,
        narrow_ulps=3,
        nan_at=(-np.inf, np.inf),
    ),
    Function(
        "gelu",
        _gelu,
        18,
        lambda x, y: OF_TANH / 2 * _size(x, y),
        steps=lambda x, y: 3 * _size(x, y),
        constants=_size,
        nan_at=(-np.inf,),
    ),
    Function(
        "mish",
        lambda x: _gated(x, np.tanh(_softplus(x))),
        18,
        lambda x, y: OF_TANH * _size(x, y),
        steps=lambda x, y: 3 * _size(x, y),
        nan_at=(-np.inf,),
    ),
)
