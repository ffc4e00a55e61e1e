"""The rules of Arm Compute Library's validation references."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.accuracy import Interval
from opsweep_references.by_element import ElementWise, Rule
from opsweep_references.conventions import DOUBLE_ROUNDING, REQUANTIZE_TO_EVEN, InForce
from opsweep_references.floats import Step
from opsweep_references.integers import narrow
from opsweep_references.operators.binary import ADD, MUL, ArithmeticRule
from opsweep_references.operators.requantize import SECOND_ROUNDING
from opsweep_references.reads import Array, Maps, Reads, reads_by_position
from opsweep_references.reference import Mistake, Params, Shapes

_ROUND: dict[str, Callable[[Array], Array]] = {
    "to_zero": np.trunc,
    "nearest_up": lambda values: np.floor(values + 0.5),
    "nearest_even": np.rint,
}
_OTHER_OVERFLOWS = {"wrap": "wrapped instead of saturating", "saturate": "saturated instead of wrapping"}


class _WithOverflow(ElementWise):
    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        for overflow, text in _OTHER_OVERFLOWS.items():
            yield self.as_mistake(text, {**params, "overflow": overflow}, conventions, is_plain=True)
        yield self.swapped(params, conventions)


class _PixelwiseMul(_WithOverflow):
    name = "pixelwise_mul"

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return dtypes[1]

    def rule(self, params: Params, conventions: InForce) -> Rule:
        def on_integers(a: Array, b: Array, conventions: InForce) -> Array:
            scaled = (a.astype(np.int64) * b.astype(np.int64)) * np.float64(params["scale"])
            rounded = _ROUND[params["rounding"]](scaled).astype(np.int64)
            return narrow(rounded, b.dtype, saturate=params["overflow"] == "saturate")

        return ArithmeticRule([Step(MUL), Step(MUL, float(params["scale"]))], on_integers, conventions)

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        yield from super().mistakes(dtypes, params, conventions)
        for rounding in _ROUND:
            text = f"rounded {rounding} instead of {params['rounding']}"
            yield self.as_mistake(text, {**params, "rounding": rounding}, conventions, is_plain=True)


class _ArithmeticAdd(_WithOverflow):
    name = "arithmetic_add"

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return params["out_dtype"]

    def rule(self, params: Params, conventions: InForce) -> Rule:
        def on_integers(a: Array, b: Array, conventions: InForce) -> Array:
            total = a.astype(np.int64) + b.astype(np.int64)
            return narrow(total, np.dtype(params["out_dtype"]), saturate=params["overflow"] == "saturate")

        return ArithmeticRule([Step(ADD)], on_integers, conventions)


@dataclass
class _QuantizedPreluRule(Rule):
    params: Params
    conventions: InForce

    def _real(self, codes: Array, name: str) -> Array:
        centred = codes.astype(np.float32) - np.float32(self.params[f"{name}_offset"])
        return centred * np.float32(self.params[f"{name}_scale"])

    def _steps(self, operands: Sequence[Array]) -> Array:
        value, slope = map(self._real, operands, ("x", "slope"))
        return np.where(value > 0, value, value * slope) / np.float32(self.params["out_scale"])

    def _codes(self, steps: Array) -> Array:
        offset = self.params["out_offset"]
        if REQUANTIZE_TO_EVEN in self.conventions:
            codes = np.rint(steps + np.float32(offset))
        else:
            # Arm's reference rounds ties away from zero, and only then adds the offset.
            codes = np.copysign(np.floor(np.abs(steps).astype(np.float64) + 0.5), steps) + offset
        return narrow(codes, np.dtype(np.uint8), saturate=True)

    def result(self, operands: Sequence[Array]) -> Array:
        return self._codes(self._steps(operands))

    def intervals(self, operands: Sequence[Array]) -> Iterator[Interval]:
        if DOUBLE_ROUNDING in self.conventions:
            steps = self._steps(operands)
            yield self._codes(steps - SECOND_ROUNDING), self._codes(steps + SECOND_ROUNDING)


class _QuantizedPrelu(ElementWise):
    name = "quantized_prelu"

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _QuantizedPreluRule(params, conventions)

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        yield self.swapped(params, conventions)


class _AddLevels(Rule):
    def result(self, operands: Sequence[Array]) -> Array:
        total, *levels = (values.astype(np.int64) for values in operands)
        for level in levels:
            total = (total + level).clip(-(2**15), 2**15 - 1)
        return narrow(total, np.dtype(np.uint8), saturate=True)


class _LaplacianReconstruct(ElementWise):
    name = "laplacian_reconstruct"

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return "uint8"

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _AddLevels()

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        """Nearest-neighbour upscaling: each output pixel reads the one pixel of each level that covers it."""
        height, width = shapes[-1]

        def maps_at(positions: Array) -> Maps:
            row, column = np.divmod(positions, width)
            return tuple(
                row * rows // height * columns + column * columns // width for rows, columns in shapes
            )

        return reads_by_position((height, width), maps_at)


QUANTIZED_PRELU = _QuantizedPrelu()
BY_NAME = by_name(_PixelwiseMul(), _ArithmeticAdd(), QUANTIZED_PRELU, _LaplacianReconstruct())
