"""Arithmetic, comparisons and bitwise operators. docs/judging.md gives the reasons for the bounds."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from opsweep_cases.dtypes import FLOATS
from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Interval, Ulps, anything_where, readings, replaced, with_flushing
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


class Binary(ElementWise):
    def plan_key(self, conventions: InForce) -> Hashable:
        return Binary

    def can_stand_for(self, other: "Binary", dtype: str) -> bool:
        """Whether a kernel that mixes up its operators could give this one's results for the other's."""
        return isinstance(other, type(self)) and dtype != "bool"

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        if dtypes != (dtypes[0],) * 2:
            return
        yield self.swapped(params, conventions)
        for op, other in BY_NAME.items():
            if other.can_stand_for(self, dtypes[0]):
                yield other.as_mistake(f"computed {op} instead", params, conventions)


class Arithmetic(Binary):
    def __init__(
        self,
        name: str,
        floats: Sequence[Step] = (),
        integers: IntegerFunction | None = None,
        rule: type[ArithmeticRule] = ArithmeticRule,
    ) -> None:
        self.name, self.floats, self.integers, self._rule = name, floats, integers, rule

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return self._rule(self.floats, self.on_integers, conventions)

    def on_integers(self, a: Array, b: Array, conventions: InForce) -> Array:
        assert self.integers
        return self.integers(a, b, conventions)

    def can_stand_for(self, other: Binary, dtype: str) -> bool:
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


def where_undefined(a: Array, b: Array, nominal: Array) -> Interval:
    """Anything is right for an integer division by 0, or of the lowest integer by -1."""
    info = np.iinfo(a.dtype)
    is_open = (b == 0) | (a == info.min) & (b.astype(np.int64) == -1) & bool(info.min)
    return np.where(is_open, a.dtype.type(info.min), nominal), np.where(
        is_open, a.dtype.type(info.max), nominal
    )


class _DivisionRule(ArithmeticRule):
    def intervals(self, operands: Sequence[Array]) -> Iterable[Interval]:
        a, b = operands
        return (
            super().intervals(operands)
            if ulp.is_float(a.dtype)
            else [where_undefined(a, b, self.result(operands))]
        )


class _PowerRule(ArithmeticRule):
    """The exponent is first given the base's type."""

    def _alike(self, operands: Sequence[Array]) -> Sequence[Array]:
        return operands[0], operands[1].astype(operands[0].dtype, copy=False)

    def result(self, operands: Sequence[Array]) -> Array:
        return super().result(self._alike(operands))

    def intervals(self, operands: Sequence[Array]) -> Iterator[Interval]:
        (base, exponent), given = self._alike(operands), operands[1]
        # ONNX does not say in which type the exponent is taken, nor what an integer makes of a fraction.
        is_open = (exponent != given) & (given == given)
        if ulp.is_float(base.dtype):
            for interval in super().intervals((base, exponent)):
                yield from anything_where(is_open, interval) if is_open.any() else (interval,)
        else:
            info, nominal = np.iinfo(base.dtype), self.result(operands)
            is_open |= (exponent < 0) | (np.abs(base.astype(float)) ** exponent >= 2.0 ** (info.bits - 1))
            yield np.where(is_open, info.min, nominal), np.where(is_open, info.max, nominal)


class _ExtremumRule(ArithmeticRule):
    """Of any number of operands, one after another."""

    def result(self, operands: Sequence[Array]) -> Array:
        return reduce(lambda a, b: ArithmeticRule.result(self, (a, b)), operands)

    def intervals(self, operands: Sequence[Array]) -> Iterable[Interval]:
        return super().intervals((self.result(operands[:-1] or operands), operands[-1]))


class _Division(Arithmetic):
    def can_stand_for(self, other: Binary, dtype: str) -> bool:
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


class Comparison(Binary):
    def __init__(self, name: str, compare: Callable[[Array, Array], Array]) -> None:
        self.name, self._compare = name, compare

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return "bool"

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _ComparisonRule(self._compare, conventions)


def _extremum(name: str, wins: Callable[[Array, Array], Array]) -> Arithmetic:
    function = _Extremum(lambda a, b: np.where(wins(a, b) | np.isnan(a), a, b))
    return Arithmetic(
        name, [Step(function)], always_fitting(lambda a, b: np.where(wins(a, b), a, b)), _ExtremumRule
    )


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
    _Division("div", [Step(_Quotient(np.divide, Ulps(3, float16=1, bfloat16=1)))], _divide, _DivisionRule),
    Arithmetic(
        "pow",
        [Step(_Power(np.power, Ulps(32, float16=4, bfloat16=2)))],
        always_fitting(lambda a, b: a ** np.maximum(b, 0)),
        _PowerRule,
    ),
    _extremum("min", np.less),
    _extremum("max", np.greater),
    Comparison("greater", np.greater),
    Comparison("less", np.less),
    Comparison("equal", np.equal),
    Arithmetic("bitwise_and", integers=always_fitting(np.bitwise_and)),
    Arithmetic("bitwise_or", integers=always_fitting(np.bitwise_or)),
    Arithmetic("bitwise_xor", integers=always_fitting(np.bitwise_xor)),
)
