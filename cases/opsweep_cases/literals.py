"""The values of a small input as an id spells them: `values1=0.5,-inf`."""

import math
import re
from collections.abc import Sequence

import numpy as np

from opsweep_cases.case import CaseError, require
from opsweep_cases.dtypes import FLOATS, Array, numpy_dtype
from opsweep_cases.ids import read_integer

MAX_LITERAL_ELEMENTS = 64

_FLOAT = re.compile(r"-?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf)|nan")
_TRUTHS = {"false": "0", "true": "1"}


def read_elements(texts: Sequence[str], dtype: str) -> Array:
    """A float is rounded to its dtype. Raises CaseError."""
    if dtype in FLOATS:
        return np.concatenate([_read_float(text, dtype) for text in texts])
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    numbers = [read_integer(_TRUTHS.get(text, text), f"a value of {dtype}") for text in texts]
    for number in numbers:
        require(low <= number <= high, f"{dtype} cannot hold {number}")
    return np.array(numbers, dtype)


def _read_float(text: str, dtype: str) -> Array:
    if not _FLOAT.fullmatch(text):
        raise CaseError(f"a value of {dtype} is a number, inf, -inf or nan, not {text!r}")
    value = _rounded(float(text), dtype)
    require(text.endswith("inf") or not np.isinf(value), f"{dtype} cannot hold {text}")
    return value


def _rounded(number: float, dtype: str) -> Array:
    with np.errstate(over="ignore"):
        return np.array([number]).astype(numpy_dtype(dtype))


def spell_literal(values: Array) -> tuple[str, ...]:
    """Each element in the fewest digits that read back as it."""
    if values.dtype.name not in FLOATS:
        return tuple(str(int(value)) for value in values.ravel().tolist())
    return tuple(_spell_float(value, values.dtype.name) for value in values.astype(float).ravel().tolist())


def _spell_float(value: float, dtype: str) -> str:
    if math.isfinite(value):
        shortened = (float(f"{value:.{digits}e}") for digits in range(17))
        value = next(each for each in shortened if _rounded(each, dtype).astype(float) == value)
    return repr(value).removesuffix(".0").replace("e+", "e")
