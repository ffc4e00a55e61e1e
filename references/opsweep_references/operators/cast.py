"""`cast`, as ONNX's Operators.md defines it: integers keep their low bits, and only a zero is false.

It names no rounding. We truncate to an integer, as C does, and round to the nearest float, as IEEE 754 does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from opsweep_cases.dtypes import FLOATS, INTEGERS, numpy_dtype
from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Accuracy, Interval, readings, with_flushing
from opsweep_references.by_element import ElementWise, Rule
from opsweep_references.conventions import RESULT_FLUSHING, SATURATION, InForce
from opsweep_references.integers import narrow
from opsweep_references.reads import Array
from opsweep_references.reference import Mistake, Params


def _widened(x: Array) -> Array:
    """Where long double is no wider than double, 64-bit integers are rounded twice, which is accepted too."""
    return x.astype(ulp.wider_dtype(x.dtype))


def _rounded(exact: Array, dtype: ulp.DType, to_whole: np.ufunc = np.rint) -> Array:
    """In one step, which NumPy's own conversions do not promise. It stays in `exact`'s type."""
    _, exponent = np.frexp(np.maximum(np.abs(exact), ulp.smallest_normal(dtype)))
    last_place = exponent + int(np.log2(ulp.unit_roundoff(dtype)))
    rounded = np.ldexp(to_whole(np.ldexp(exact, -last_place)), last_place)
    return rounded.astype(np.float64).astype(dtype).astype(exact.dtype)


class _RoundedThrough(Accuracy):
    """To nearest, in each of these types that is wider than the result's, and then in that."""

    def __init__(self, *between: str) -> None:
        self._between = list(map(np.dtype, between))

    def around(self, exact: Array, dtype: ulp.DType) -> Interval:
        for wider in (each for each in self._between if each.itemsize > dtype.itemsize):
            exact = _rounded(exact, wider)
        return (_rounded(exact, dtype),) * 2


# Most hardware converts to the 16-bit types only from float32.
_ACCURACY = _RoundedThrough() | _RoundedThrough("float32") | _RoundedThrough("float64", "float32")


@dataclass
class _Convert(Rule):
    to: ulp.DType
    conventions: InForce

    def result(self, operands: Sequence[Array]) -> Array:
        [x] = operands
        if self.to.kind == "b":
            return _widened(x) != 0
        if ulp.is_float(self.to):
            return _rounded(_widened(x), self.to).astype(np.float64).astype(self.to)
        if ulp.is_float(x.dtype):
            return np.trunc(_widened(x)).astype(self.to)
        return narrow(x, self.to, saturate=SATURATION in self.conventions and x.dtype != bool)

    def intervals(self, operands: Sequence[Array]) -> Iterator[Interval]:
        for reading in readings(operands, self.conventions):
            if ulp.is_float(self.to):
                low, high = _ACCURACY.around(_widened(reading[0]), self.to)
                interval = low.astype(np.float64), high.astype(np.float64)
                yield from with_flushing(interval, self.to, RESULT_FLUSHING in self.conventions)
            else:
                yield (self.result(reading),) * 2


class _Cast(ElementWise):
    name = "cast"

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return params["to"]

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _Convert(numpy_dtype(params["to"]), conventions)

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        [source], to = dtypes, numpy_dtype(params["to"])
        if ulp.is_float(to):
            text = "rounded toward zero instead of to nearest"
            yield self.gave_instead(
                text, params, conventions, lambda x: _rounded(_widened(x), to, np.trunc).astype(float)
            )
        elif source in FLOATS and to.kind != "b":
            for text, to_whole in (("rounded to nearest", np.rint), ("floored", np.floor)):
                yield self.gave_instead(
                    f"{text} instead of truncated",
                    params,
                    conventions,
                    lambda x, whole=to_whole: whole(_widened(x)),
                )
        for between in ("float32", "int32", "float64", "float16") if source in (*FLOATS, *INTEGERS) else ():
            text = f"converted through {between}"
            yield self.gave_instead(text, params, conventions, lambda x, between=between: x.astype(between))


BY_NAME = by_name(_Cast())
