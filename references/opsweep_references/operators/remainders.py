"""ONNX's Mod, with and without `fmod`, and NumPy's `floor_divide`.

A float remainder is exact in C. The WebGPU Shading Language, in "Floating Point Accuracy", lets it have the
error of x - y * trunc(x / y), and so do we. For the 16-bit types, that is the error in float32.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import (
    Absolute,
    Interval,
    Ulps,
    anything_where,
    readings,
    replaced,
    with_flushing,
)
from opsweep_references.by_element import Rule
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.operators.binary import Binary, where_undefined
from opsweep_references.reads import Array
from opsweep_references.reference import Mistake, Params
from opsweep_references.sums import widened

# From a dividend and a divisor.
Function = Callable[[Array, Array], Array]


def _is_short(a: Array, b: Array) -> Array:
    """Where the quotient that is truncated lies above the one that is floored."""
    rest = np.fmod(a, b)
    return np.asarray((rest != 0) & ((rest < 0) != (b < 0)))


def _mod(a: Array, b: Array) -> Array:
    return np.where(_is_short(a, b), np.fmod(a, b) + b, np.fmod(a, b))


def _floor_div(a: Array, b: Array) -> Array:
    if not ulp.is_float(a.dtype):
        return np.asarray((a - np.fmod(a, b)) // b - _is_short(a, b))
    is_usual = np.isfinite(a) & (b != 0)
    return np.where(is_usual, np.rint((a - np.fmod(a, b)) / b) - _is_short(a, b), a / b)


@dataclass
class _Dividing(Rule):
    exact: Function
    conventions: InForce

    def result(self, operands: Sequence[Array]) -> Array:
        a, b = operands
        return (
            self.exact(*map(widened, operands)).astype(a.dtype) if ulp.is_float(a.dtype) else self.exact(a, b)
        )

    def intervals(self, operands: Sequence[Array]) -> Iterator[Interval]:
        if not ulp.is_float(dtype := operands[0].dtype):
            yield where_undefined(operands[0], operands[1], self.result(operands))
            return
        for reading in readings(operands, self.conventions):
            a, b = map(widened, reading)
            # A division is good to 3 ULP.
            error = 6 * min(ulp.unit_roundoff(dtype), 2.0**-24) * np.abs(a / b)
            for interval in self._of_floats(a, b, error, dtype):
                yield from with_flushing(interval, dtype, FLUSHING in self.conventions)

    def _of_floats(self, a: Array, b: Array, error: Array, dtype: ulp.DType) -> Iterator[Interval]:
        """`error` is that of the quotient."""
        exact, near = self.exact(a, b), np.nan_to_num(error * np.abs(b), posinf=0)
        accuracy = Absolute(near).under(self.conventions)
        yield from anything_where((error > 0.5) & np.isfinite(exact), accuracy.around(exact, dtype))
        if FLUSHING in self.conventions:
            # A subnormal remainder can count as 0 in the test of its sign.
            rest = np.fmod(a, b)
            yield accuracy.around(np.where(np.abs(rest) < ulp.smallest_normal(dtype), rest, exact), dtype)
        # Beside a multiple of the divisor, the quotient may fall on the other side of a whole number.
        for side in (-1, 1):
            other = self.exact(a + side * near, b) - side * near
            yield accuracy.around(np.where(np.isfinite(other), other, exact), dtype)


class _Flooring(_Dividing):
    def _of_floats(self, a: Array, b: Array, error: Array, dtype: ulp.DType) -> Iterator[Interval]:
        exact, error = self.exact(a, b), np.nan_to_num(error, posinf=0)
        interval = Ulps(0).under(self.conventions).around(exact, dtype)
        yield interval
        # Where the type lacks some whole numbers, the quotient may be rounded before it is floored.
        is_coarse = np.abs(exact) * ulp.unit_roundoff(dtype) > 1
        low, high = Ulps(1).around(exact, dtype)
        yield np.where(is_coarse, low, interval[0]), np.where(is_coarse, high, interval[1])
        yield Ulps(0).between((np.floor(a / b - error), np.floor(a / b + error)), dtype)
        # The array API standard allows both that and Python's answer, which for an infinite dividend is NaN.
        yield replaced(interval, np.isinf(a), np.nan)
        is_tiny = np.minimum(np.abs(a), np.abs(a / b)) < ulp.smallest_normal(dtype)
        yield replaced(interval, is_tiny if FLUSHING in self.conventions else (a / b).astype(dtype) == 0, 0)


class _Remainder(Binary):
    def __init__(self, name: str, exact: Function, rule: type[_Dividing] = _Dividing) -> None:
        self.name, self._exact, self._rule = name, exact, rule

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return self._rule(self._exact, conventions)

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        yield self.swapped(params, conventions)
        text, other = _MISTAKES[self.name]
        yield self.gave_instead(text, params, conventions, other)
        # A kernel that goes by the quotient gives the other remainder only within its bounds.
        if twin := {"mod": "fmod", "fmod": "mod"}.get(self.name):
            yield BY_NAME[twin].as_mistake(text, params, conventions)


_MISTAKES: dict[str, tuple[str, Function]] = {
    "mod": ("the remainder has the dividend's sign", np.fmod),
    "fmod": ("the remainder has the divisor's sign", _mod),
    "floor_div": ("the quotient was truncated", lambda a, b: _floor_div(a, b) + _is_short(a, b)),
}
BY_NAME = by_name(
    _Remainder("mod", _mod), _Remainder("fmod", np.fmod), _Remainder("floor_div", _floor_div, _Flooring)
)
