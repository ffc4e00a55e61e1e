"""Arithmetic on integers, which wraps unless a convention says that it saturates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opsweep_references.conventions import SATURATION, InForce
from opsweep_references.reads import Array

IntegerFunction = Callable[[Array, Array, InForce], Array]


def narrow(values: Array, dtype: np.dtype[Any], *, saturate: bool) -> Array:
    """Clamps to the type's range, or keeps the low bits."""
    if saturate:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        if values.dtype.kind in "iu":
            low, high = max(low, int(np.iinfo(values.dtype).min)), min(high, int(np.iinfo(values.dtype).max))
        values = values.clip(low, high)
    return values.astype(dtype, copy=False)


def always_fitting(exact: Callable[[Array, Array], Array]) -> IntegerFunction:
    return lambda a, b, conventions: exact(a, b)


def overflowing(exact: Callable[[Array, Array], Array]) -> IntegerFunction:
    def result(a: Array, b: Array, conventions: InForce) -> Array:
        saturate = SATURATION in conventions
        # Any wider type keeps the low bits right; only clamping needs the whole of a product.
        wide: Any = np.int32 if a.itemsize < 4 and not saturate else np.int64
        if a.dtype == np.uint64:
            wide = a.dtype
        if saturate and a.itemsize > 2:
            wide = object
        return narrow(
            exact(a.astype(wide, copy=False), b.astype(wide, copy=False)), a.dtype, saturate=saturate
        )

    return result
