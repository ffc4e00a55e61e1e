"""DequantizeLinear of both inputs, Add or Mul, and QuantizeLinear, as ONNX's Operators.md defines each.

Engines fuse the three in fixed point. The bound is that of the arithmetic in "Quantization and Training of
Neural Networks for Efficient Integer-Arithmetic-Only Inference" (Jacob and others, 2018).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.accuracy import Interval
from opsweep_references.by_element import ElementWise, Rule
from opsweep_references.conventions import InForce
from opsweep_references.operators.quantize import saturated_codes
from opsweep_references.reads import Array
from opsweep_references.reference import Mistake, Params

# What it adds to the error if a multiplication rounds, and then a shift by one rounds again.
SECOND_ROUNDING = 0.25
# Of a multiplier, and of an addend once it is rescaled to the larger of the two scales.
_FIXED_POINT = 2.0**-19


@dataclass
class _Requantizing(Rule):
    combine: np.ufunc
    params: Params

    def _steps(self, operands: Sequence[Array]) -> tuple[Array, Array]:
        """The exact result in steps of the output, and how far fixed point can be from it."""
        scales = [self.params[f"{side}_scale"] for side in "ab"]
        a, b = (
            own.astype(float) - self.params[f"{side}_zero_point"]
            for side, own in zip("ab", operands, strict=True)
        )
        exact = self.combine(a * scales[0], b * scales[1])
        size = (np.abs(a) + np.abs(b)) * max(scales) if self.combine is np.add else np.abs(exact)
        return exact / self.params["y_scale"], _FIXED_POINT * size / self.params["y_scale"]

    def _codes(self, steps: Array, operands: Sequence[Array]) -> Array:
        return saturated_codes(np.rint(steps) + self.params["y_zero_point"], operands[0].dtype)

    def result(self, operands: Sequence[Array]) -> Array:
        return self._codes(self._steps(operands)[0], operands)

    def intervals(self, operands: Sequence[Array]) -> Iterator[Interval]:
        steps, error = self._steps(operands)
        error += SECOND_ROUNDING
        yield self._codes(steps - error, operands), self._codes(steps + error, operands)


class _Requantized(ElementWise):
    def __init__(self, name: str, combine: np.ufunc) -> None:
        self.name, self._combine = name, combine

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _Requantizing(self._combine, params)

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        yield self.swapped(params, conventions)
        for side in (each for each in "aby" if params[f"{each}_zero_point"]):
            yield self.as_mistake(
                f"{side}'s zero point was ignored", {**params, f"{side}_zero_point": 0}, conventions
            )


BY_NAME = by_name(_Requantized("quantized_add", np.add), _Requantized("quantized_mul", np.multiply))
