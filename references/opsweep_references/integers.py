"""Element rules for integers and booleans."""

from collections.abc import Callable

import numpy as np

from opsweep_references.conventions import FLOOR_DIVISION, SATURATION, InForce
from opsweep_references.reads import Array

Binary = Callable[[Array, Array], Array]

_MAY_OVERFLOW: dict[str, Binary] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "squared_diff": lambda a, b: (a - b) * (a - b),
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
    limits = np.iinfo(dtype)
    return (values.clip(limits.min, limits.max) if saturate else values).astype(dtype)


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
    # int64 keeps the low bits right; only clamping needs the whole of a wide product.
    wide = object if saturate and a.itemsize > 2 else np.int64
    return narrow(_MAY_OVERFLOW[op](a.astype(wide), b.astype(wide)), a.dtype, saturate=saturate)
