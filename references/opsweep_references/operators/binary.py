"""Arithmetic, comparisons and bitwise operators. docs/judging.md gives the reasons for the bounds."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from opsweep_cases.dtypes import FLOATS
from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Interval, Ulps, readings, replaced, with_flushing
from opsweep_references.by_element import ElementWise, Rule
from opsweep_references.conventions import (
    FLOOR_DIVISION,
    FLUSHING,
    HALF_POWER_IS_ROOT,
    OPEN_NAN_ORDER,
    InForce,
)
from opsweep_references.floats import FloatFunction, Step, float_intervals, float_result
from opsweep_references.integers import IntegerFunction, always_fitting, overflowing
from opsweep_references.reads import Array
from opsweep_references.reference import Mistake, Params


class _Quotient(FloatFunction):
    def unrounded(self, left: Array, right: Array, dtype: ulp.DType) -> Array:
        """How far a result lies past the largest value settles whether that value is accepted."""
        value = super().unrounded(left, right, dtype)
        return np.where(np.isinf(value), self.exact(left, right), value) if dtype.itemsize == 8 else value


class _Power(FloatFunction):
    def nominal(self, left: Array, right: Array, dtype: ulp.DType) -> Array:
        base, exponent = (values.astype(ulp.wider_dtype(dtype)) for values in (left, right))
        if base.itemsize <= 8:
            return np.power(base, exponent).astype(dtype)
        # pow of long doubles is six times slower than this, which is within a tenth of a double's ULP.
        logarithm = exponent * np.log(base)
        power = np.exp(logarithm)
        # Past this, the logarithm's rounding shows. Special values and negative bases come here too.
        hard = np.flatnonzero(~(np.abs(logarithm) < 32))
        power[hard] = np.power(base[hard], exponent[hard])
        return power.astype(dtype)

    def unrounded(self, left: Array, right: Array, dtype: ulp.DType) -> Array:
        return self.exact(left, right)

    def other_readings(
        self, left: Array, right: Array, interval: Interval, dtype: ulp.DType, conventions: InForce
    ) -> Iterable[Interval]:
        if HALF_POWER_IS_ROOT in conventions:
            # The one operand on which the two differ by more than the sign of a zero.
            yield replaced(interval, (left == -np.inf) & (right == 0.5), np.nan)


class _Extremum(FloatFunction):
    def other_readings(
        self, left: Array, right: Array, interval: Interval, dtype: ulp.DType, conventions: InForce
    ) -> Iterable[Interval]:
        if OPEN_NAN_ORDER in conventions:
            number = np.where(np.isnan(left), right, np.where(np.isnan(right), left, interval[0]))
            yield from with_flushing((number, number), dtype, FLUSHING in conventions)


@dataclass
class ArithmeticRule(Rule):
    floats: Sequence[Step]
    integers: Callable[..., Array]  # of the operands, and then the conventions
    conventions: InForce

    def result(self, operands: Sequence[Array]) -> Array:
        if ulp.is_float(operands[0].dtype):
            return float_result(self.floats, operands)
        return self.integers(*operands, self.conventions)

    def intervals(self, operands: Sequence[Array]) -> Iterable[Interval]:
        return (
            float_intervals(self.floats, operands, self.conventions)
            if ulp.is_float(operands[0].dtype)
            else ()
        )

    def sure_ulps(self, operands: Sequence[Array]) -> int:
        [first, *others] = self.floats
        # One is kept back, for a nominal result that is not quite the correctly rounded one.
        return 0 if others else max(first.function.accuracy.ulps(operands[0].dtype) - 1, 0)


class _Binary(ElementWise):
    def plan_key(self, conventions: InForce) -> Hashable:
        return _Binary

    def can_stand_for(self, other: "_Binary", dtype: str) -> bool:
        """Whether a kernel that mixes up its operators could give this one's results for the other's."""
        return isinstance(other, type(self)) and dtype != "bool"

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        yield self.swapped(params, conventions)
        for op, other in BY_NAME.items():
            if other.can_stand_for(self, dtypes[0]):
                yield other.as_mistake(f"computed {op} instead", params, conventions)


class Arithmetic(_Binary):
    def __init__(
        self, name: str, floats: Sequence[Step] = (), integers: IntegerFunction | None = None
    ) -> None:
        self.name, self.floats, self.integers = name, floats, integers

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return ArithmeticRule(self.floats, self.on_integers, conventions)

    def on_integers(self, a: Array, b: Array, conventions: InForce) -> Array:
        assert self.integers
        return self.integers(a, b, conventions)

    def can_stand_for(self, other: _Binary, dtype: str) -> bool:
        return isinstance(other, Arithmetic) and bool(self.floats if dtype in FLOATS else self.integers)


class _CorrectlyRounded(Arithmetic):
    def __init__(self, name: str, exact: Callable[[Array, Array], Array]) -> None:
        super().__init__(name, [Step(FloatFunction(exact))], overflowing(exact))
        self._exact = exact

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        yield from super().mistakes(dtypes, params, conventions)
        if dtypes[0] in FLOATS and dtypes[0] != "float64":
            for text, rounded in (
                ("rounded toward zero instead of to nearest", self._toward_zero),
                ("ties were rounded away from zero instead of to even", self._ties_away),
            ):
                yield self.gave_instead(text, params, conventions, rounded)

    def _with_neighbour(self, a: Array, b: Array, outward: int) -> tuple[Array, Array, Array]:
        exact = np.ravel(self._exact(a.astype(np.float64), b.astype(np.float64)))
        steps = ulp.ordinal(nearest := exact.astype(a.dtype))
        return exact, nearest, ulp.from_ordinal(steps + outward * np.sign(steps), a.dtype)

    def _toward_zero(self, a: Array, b: Array) -> Array:
        exact, nearest, inner = self._with_neighbour(a, b, -1)
        return np.where(np.abs(nearest.astype(np.float64)) > np.abs(exact), inner, nearest)

    def _ties_away(self, a: Array, b: Array) -> Array:
        exact, nearest, outer = self._with_neighbour(a, b, 1)
        is_tie = nearest.astype(np.float64) + outer.astype(np.float64) == 2 * exact
        return np.where(is_tie & np.isfinite(exact), outer, nearest)


class _Division(Arithmetic):
    def can_stand_for(self, other: _Binary, dtype: str) -> bool:
        """Another operator's data may divide by 0."""
        return False

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        text, other = _BY_RECIPROCAL if dtypes[0] in FLOATS else _TO_NEAREST
        yield self.gave_instead(text, params, conventions, other)._replace(is_plain=True)
        yield from super().mistakes(dtypes, params, conventions)


_BY_RECIPROCAL = "multiplied by the divisor's reciprocal", lambda a, b: a * np.asarray(1 / b).astype(a.dtype)
_TO_NEAREST = "the quotient was rounded to nearest instead of truncated", lambda a, b: np.rint(a / b)


def _divide(a: Array, b: Array, conventions: InForce) -> Array:
    quotient, remainder = np.divmod(a, b)
    return quotient if FLOOR_DIVISION in conventions else quotient + ((remainder != 0) & (quotient < 0))


@dataclass
class _ComparisonRule(Rule):
    compare: Callable[[Array, Array], Array]
    conventions: InForce

    def result(self, operands: Sequence[Array]) -> Array:
        return self.compare(*operands)

    def intervals(self, operands: Sequence[Array]) -> Iterable[Interval]:
        return [(outcome, outcome) for outcome in map(self.result, readings(operands, self.conventions))]


class _Comparison(_Binary):
    def __init__(self, name: str, compare: Callable[[Array, Array], Array]) -> None:
        self.name, self._compare = name, compare

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return "bool"

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _ComparisonRule(self._compare, conventions)


def _extremum(name: str, wins: Callable[[Array, Array], Array]) -> Arithmetic:
    function = _Extremum(lambda a, b: np.where(wins(a, b) | np.isnan(a), a, b))
    return Arithmetic(name, [Step(function)], always_fitting(lambda a, b: np.where(wins(a, b), a, b)))


ADD, MUL = FloatFunction(np.add), FloatFunction(np.multiply)

BY_NAME = by_name(
    _CorrectlyRounded("add", np.add),
    _CorrectlyRounded("sub", np.subtract),
    _CorrectlyRounded("mul", np.multiply),
    Arithmetic(
        "squared_diff",
        [Step(FloatFunction(np.subtract)), Step(MUL, None)],
        overflowing(lambda a, b: np.square(a - b)),
    ),
    _Division("div", [Step(_Quotient(np.divide, Ulps(3, float16=1, bfloat16=1)))], _divide),
    Arithmetic("pow", [Step(_Power(np.power, Ulps(32, float16=4, bfloat16=2)))]),
    _extremum("min", np.less),
    _extremum("max", np.greater),
    _Comparison("greater", np.greater),
    _Comparison("less", np.less),
    _Comparison("equal", np.equal),
    Arithmetic("bitwise_and", integers=always_fitting(np.bitwise_and)),
    Arithmetic("bitwise_or", integers=always_fitting(np.bitwise_or)),
    Arithmetic("bitwise_xor", integers=always_fitting(np.bitwise_xor)),
)
