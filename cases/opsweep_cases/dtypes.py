"""The element types, by NumPy's names."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
FLOATS = ("float16", "bfloat16", "float32", "float64")
NUMBERS = INTEGERS + FLOATS
DTYPES = ("bool", *NUMBERS)

# Those of the first release.
FIRST_INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "int64")
FIRST_NUMBERS = FIRST_INTEGERS + FLOATS
FIRST_DTYPES = ("bool", *FIRST_NUMBERS)
LATER_INTEGERS = ("uint32", "uint64")

MANTISSA_BITS = {"float16": 10, "bfloat16": 7, "float32": 23, "float64": 52}


@cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        # Imported late: an engine's own environment need not have it.
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(name)


def unsigned_dtype(name: str) -> np.dtype[Any]:
    """The type that holds an element's bit pattern."""
    return np.dtype(f"u{numpy_dtype(name).itemsize}")
