"""QuantizeLinear and DequantizeLinear, as ONNX's Operators.md defines them.

The first is saturate(round(x / scale) + zero_point), with ties to even. Its division has the 3 ULP of `div`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Absolute, Interval, Ulps, with_flushing
from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.by_element import NO_PARAMS, ElementWise, Rule
from opsweep_references.conventions import EARLY_ZERO_POINT, FLUSHING, InForce
from opsweep_references.reads import Array, Reads
from opsweep_references.reference import Mistake, Params, Shapes


def _reals(operands: Sequence[Array]) -> tuple[Array, Array, Array]:
    x, scale, *zero_point = (each.astype(np.float64) for each in operands)
    return x, scale, zero_point[0] if zero_point else np.zeros_like(scale)


def saturated_codes(codes: Array, dtype: ulp.DType) -> Array:
    return np.nan_to_num(codes).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def _code_dtype(operands: Sequence[Array]) -> ulp.DType:
    return operands[2].dtype if len(operands) == 3 else np.dtype(np.uint8)


@dataclass
class _Quantizing(Rule):
    conventions: InForce
    to_code: Callable[[Array, Array], Array] = lambda steps, zero_point: np.rint(steps) + zero_point

    def result(self, operands: Sequence[Array]) -> Array:
        x, scale, zero_point = _reals(operands)
        return saturated_codes(self.to_code(x / scale, zero_point), _code_dtype(operands))

    def intervals(self, operands: Sequence[Array]) -> Iterator[Interval]:
        x, scale, zero_point = _reals(operands)
        steps, info = x / scale, np.iinfo(dtype := _code_dtype(operands))
        is_exact = np.frexp(scale)[0] == 0.5
        # Away from a tie, the zero point may be added before the rounding.
        error = np.where(is_exact, 0, 6 * ulp.unit_roundoff(operands[0].dtype) * np.abs(steps))
        error = np.nan_to_num(
            error + 2.0**-22 * np.abs(zero_point) * ~(is_exact & (steps % 1 == 0.5)), posinf=0
        )
        low, high = (saturated_codes(np.rint(steps + sign * error) + zero_point, dtype) for sign in (-1, 1))
        # ONNX does not say what a NaN gives.
        yield np.where(np.isnan(x), info.min, low), np.where(np.isnan(x), info.max, high)
        if EARLY_ZERO_POINT in self.conventions:
            yield (saturated_codes(np.rint(steps + zero_point), dtype),) * 2


@dataclass
class _Dequantizing(Rule):
    conventions: InForce

    def result(self, operands: Sequence[Array]) -> Array:
        x, scale, zero_point = _reals(operands)
        return ((x - zero_point) * scale).astype(operands[1].dtype)

    def intervals(self, operands: Sequence[Array]) -> Iterator[Interval]:
        """The difference may be rounded. In float32, x and the zero point may also be scaled apart."""
        (x, scale, zero_point), dtype = _reals(operands), operands[1].dtype
        accuracy = Ulps(1) | Absolute(2.0**-23 * (np.abs(x) + np.abs(zero_point)) * scale)
        interval = accuracy.under(self.conventions).around((x - zero_point) * scale, dtype)
        return with_flushing(interval, dtype, FLUSHING in self.conventions)


class _Linear(ElementWise):
    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        x, *others = shapes
        inner = (1,) * (len(x) - 1 - params["axis"] % len(x)) if others[0] else ()
        return broadcast_reads((x, *((*shape, *inner) for shape in others)))

    def rule_params(self, params: Params) -> Params:
        return NO_PARAMS


class _Quantize(_Linear):
    name = "quantize_linear"

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return dtypes[2] if len(dtypes) == 3 else "uint8"

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _Quantizing(conventions)

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        roundings: dict[str, Callable[[Array, Array], Array]] = {
            "the zero point was added before the rounding": lambda steps, zero: np.rint(steps + zero),
            "ties were rounded away from zero": lambda steps, zero: (
                np.trunc(steps + np.copysign(0.5, steps)) + zero
            ),
            "it truncated instead of rounding": lambda steps, zero: np.trunc(steps) + zero,
        }

        def compute(rule: Rule, *inputs: Array) -> Array:
            return rule.result(self.expect(inputs, params, conventions).operands)

        for text, to_code in roundings.items():
            yield self.gave_instead(
                text, params, conventions, partial(compute, _Quantizing(conventions, to_code))
            )


class _Dequantize(_Linear):
    name = "dequantize_linear"

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return dtypes[1]

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _Dequantizing(conventions)

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        def symmetric(x: Array, scale: Array, *_: Array) -> Array:
            return self.expect([x, scale], params, conventions).nominal

        yield self.gave_instead("the zero point was ignored", params, conventions, symmetric)


BY_NAME = by_name(_Quantize(), _Dequantize())
