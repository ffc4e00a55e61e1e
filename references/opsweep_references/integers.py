"""Element rules for integers and booleans."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opsweep_references.conventions import FLOOR_DIVISION, SATURATION, InForce
from opsweep_references.reads import Array

Binary = Callable[[Array, Array], Array]

_MAY_OVERFLOW: dict[str, Binary] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "squared_diff": lambda a, b: np.square(a - b),
    "prelu": lambda x, slope: np.where(x > 0, x, x * slope),
}
_ALWAYS_FIT: dict[str, Binary] = {
    "min": lambda a, b: np.where(a < b, a, b),
    "max": lambda a, b: np.where(a > b, a, b),
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
}


def narrow(values: Array, dtype: np.dtype[np.integer], *, saturate: bool) -> Array:
    """Clamps to the type's range, or keeps the low bits."""
    if saturate:
        values = values.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype, copy=False)


def _divide(a: Array, b: Array, *, floor: bool) -> Array:
    quotient, remainder = np.divmod(a, b)
    truncated: Array = quotient + ((remainder != 0) & (quotient < 0))
    return quotient if floor else truncated


def integer_result(op: str, a: Array, b: Array, conventions: InForce) -> Array:
    if op == "div":
        return _divide(a, b, floor=FLOOR_DIVISION in conventions)
    if op in _ALWAYS_FIT:
        return _ALWAYS_FIT[op](a, b)
    saturate = SATURATION in conventions
    # Any wider type keeps the low bits right; only clamping needs the whole of a product.
    wide: Any = np.int32 if a.itemsize < 4 and not saturate else np.int64
    if saturate and a.itemsize > 2:
        wide = object
    exact = _MAY_OVERFLOW[op](a.astype(wide, copy=False), b.astype(wide, copy=False))
    return narrow(exact, a.dtype, saturate=saturate)
