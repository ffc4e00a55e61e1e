"""Functions of one number, as ONNX's Operators.md defines them, with C's results at infinities and NaN.

The bounds are those of the WebGPU Shading Language's "Floating Point Accuracy" for float32, scaled to each
type's precision. Where it says "inherited", the comment has the formula. It lacks erf, which has OpenCL C's
16 ULP and, since engines approximate it as they do tanh, the absolute bound of that.
"""

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.functions import Function, erf
from opsweep_references.reads import Array

OF_TANH = 168  # 1e-5, in unit roundoffs


def _of_exp(x: Array, y: Array) -> Array:
    """3 + 2|x| ULP."""
    return np.asarray((6 + 4 * np.abs(x)) * np.abs(y))


def _of_angles(x: Array, y: Array) -> Array:
    """2^-11 between -pi and pi. Further out there is no published bound, and x may be off by an ULP."""
    return np.asarray(2**13 + 2 * np.abs(x))


def _of_logarithms(x: Array, y: Array) -> float:
    """2^-21 near 1, and the roundings of the sum that it is taken of."""
    return 16


def _is_inf(x: Array, detect_negative: int, detect_positive: int) -> Array:
    return np.asarray((x == np.inf) & bool(detect_positive) | (x == -np.inf) & bool(detect_negative))


BY_NAME = by_name(
    Function("abs", lambda x: np.where(x < 0, -x, x)),
    Function("neg", lambda x: 0 - x),
    Function("sign", lambda x: np.where(x != x, x, (x > 0).astype(np.int8) - (x < 0)), is_nan_open=True),
    Function("floor", np.floor),
    Function("ceil", np.ceil),
    Function("round", np.rint),
    Function("sqrt", np.sqrt, 5, narrow_ulps=1),  # 1 / inverseSqrt(x)
    Function("reciprocal", lambda x: 1 / x, 3, narrow_ulps=1),
    Function("exp", np.exp, 3, _of_exp),
    Function("log", np.log, 3, lambda x, y: 8),
    Function("sin", np.sin, 4, _of_angles, is_periodic=True),
    Function("cos", np.cos, 4, _of_angles, is_periodic=True),
    Function(
        "tan", np.tan, 5, lambda x, y: _of_angles(x, y) * (1 + y * y), is_periodic=True
    ),  # sin(x) / cos(x)
    Function("asin", np.arcsin, 4, lambda x, y: 1143),
    Function("acos", np.arccos, 4, lambda x, y: 1136),
    Function("atan", np.arctan, 4096),
    # (exp(x) - exp(-x)) / 2, and the same with a plus.
    Function("sinh", np.sinh, 4, lambda x, y: _of_exp(x, np.cosh(x))),
    Function("cosh", np.cosh, 4, _of_exp),
    Function("tanh", np.tanh, 5, lambda x, y: OF_TANH),
    # log(x + sqrt(x * x + 1)), the same with a minus, and log((1 + x) / (1 - x)) / 2.
    Function("asinh", np.arcsinh, 8, _of_logarithms),
    Function("acosh", np.arccosh, 8, lambda x, y: _of_logarithms(x, y) + 1 / np.maximum(y, 2**-12)),
    Function("atanh", np.arctanh, 8, lambda x, y: _of_logarithms(x, y) + 1 / (1 - np.abs(x))),
    Function("erf", erf, 16, lambda x, y: OF_TANH),
    Function("is_nan", lambda x: x != x, gives="bool"),
    Function("is_inf", _is_inf, gives="bool"),
    Function("not", lambda x: x == 0),
    Function("bitwise_not", lambda x: -x - x.dtype.type(1)),
)
