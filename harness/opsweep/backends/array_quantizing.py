"""The quantising operators' part of the table that `numpy` and `cupy` share. All compute in float32."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np


def quantizing(xp: Any) -> dict[str, Callable[..., Any]]:
    """Each takes the inputs, and then the params by name."""
    return {
        "quantize_linear": partial(_quantize, xp),
        "dequantize_linear": _dequantize,
        "quantized_add": partial(_requantized, xp, xp.add),
        "quantized_mul": partial(_requantized, xp, xp.multiply),
    }


def _along(x: Any, values: Any, axis: int) -> Any:
    values = values.astype(np.float32)
    return values.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim)) if values.ndim else values


def _quantize(xp: Any, x: Any, scale: Any, zero_point: Any = None, *, axis: int = 1) -> Any:
    zero_point = xp.zeros((), np.uint8) if zero_point is None else zero_point
    codes = xp.rint(x.astype(np.float32) / _along(x, scale, axis)) + _along(x, zero_point, axis)
    info = np.iinfo(zero_point.dtype)
    return xp.clip(codes, info.min, info.max).astype(zero_point.dtype)


def _dequantize(x: Any, scale: Any, zero_point: Any = None, *, axis: int = 1) -> Any:
    centred = x.astype(np.float32)
    if zero_point is not None:
        centred = centred - _along(x, zero_point, axis)
    return (centred * _along(x, scale, axis)).astype(scale.dtype)


def _requantized(xp: Any, combine: Any, a: Any, b: Any, **params: float) -> Any:
    def of(side: str) -> tuple[Any, Any]:
        return xp.array(params[f"{side}_scale"], np.float32), xp.array(params[f"{side}_zero_point"], a.dtype)

    return _quantize(xp, combine(_dequantize(a, *of("a")), _dequantize(b, *of("b"))), *of("y"))
