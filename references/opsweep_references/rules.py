"""Each operator's element rule: what it gives for gathered operands, and what else is accepted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opsweep_references import ulp
from opsweep_references.conventions import REQUANTIZE_TO_EVEN, InForce
from opsweep_references.floats import Interval, Step, allowed_ulps, float_intervals, float_result, readings
from opsweep_references.integers import integer_result
from opsweep_references.operators import arm
from opsweep_references.reads import Array

_COMPARISONS: dict[str, Callable[[Array, Array], Array]] = {
    "equal": np.equal,
    "greater": np.greater,
    "less": np.less,
}


def _bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


@dataclass(frozen=True)
class ElementRule:
    """`op` is "move" for a slice or a chain of slices, whose reads do all of the work."""

    op: str
    params: Mapping[str, Any]
    conventions: InForce

    def result(self, operands: Sequence[Array]) -> Array:
        """The nominal result, which is always among the accepted ones."""
        with np.errstate(all="ignore"):
            if self.op == "move":
                return operands[0]
            if self.op == "where":
                return np.where(*operands)
            if self.op in _COMPARISONS:
                return _COMPARISONS[self.op](*operands)
            if ulp.is_float(operands[0].dtype):
                return float_result(self._float_steps(), operands)
            return self._integer_result(operands)

    def wrong(self, operands: Sequence[Array], actual: Array, nominal: Array | None = None) -> Array:
        """The positions at which `actual` is not accepted. `nominal` is `result`, if that is at hand."""
        nominal = self.result(operands) if nominal is None else nominal
        # Bits, so that a boolean of 255 or a moved zero that lost its sign is caught.
        differing = np.flatnonzero(_bits(nominal) != _bits(actual))
        if not differing.size or not ulp.is_float(operands[-1].dtype):
            return differing
        if (ulps := allowed_ulps(self.op, actual.dtype)) > 1:
            # Intervals are slow to work out, and most inexact results are well inside theirs.
            differing = differing[~ulp.are_close(nominal[differing], actual[differing], ulps - 1)]
        if not differing.size:
            return differing
        with np.errstate(all="ignore"):
            accepted = self._accepts_too([values[differing] for values in operands], actual[differing])
        rejected: Array = differing[~accepted]
        return rejected

    def intervals(self, operands: Sequence[Array]) -> list[Interval]:
        """What is accepted for a computed float, in its own dtype. Other results have no intervals."""
        if self.op in ("move", "where", *_COMPARISONS) or not ulp.is_float(operands[-1].dtype):
            return []
        dtype = operands[-1].dtype
        with np.errstate(all="ignore"):
            found = float_intervals(self._float_steps(), operands, self.conventions)
            return [(low.astype(dtype), high.astype(dtype)) for low, high in found]

    def _accepts_too(self, operands: Sequence[Array], actual: Array) -> Array:
        accepted = np.zeros(len(actual), bool)
        if self.op in ("move", "where"):
            accepted |= np.isnan(actual) & np.isnan(self.result(operands))
        elif self.op in _COMPARISONS:
            for reading in readings(operands, self.conventions):
                accepted |= _bits(self.result(reading)) == _bits(actual)
        else:
            wide = actual.astype(ulp.wider_dtype(actual.dtype))
            for low, high in float_intervals(self._float_steps(), operands, self.conventions):
                accepted |= ((low <= wide) & (wide <= high)) | (np.isnan(low) & np.isnan(wide))
        return accepted

    def _float_steps(self) -> list[Step]:
        if self.op == "squared_diff":
            return [("sub", 1), ("mul", None)]
        if self.op == "pixelwise_mul":
            return [("mul", 1), ("mul", float(self.params["scale"]))]
        if self.op == "chain":
            return [(step["op"], operand) for operand, step in enumerate(self.params["steps"], 1)]
        return [("add" if self.op == "arithmetic_add" else self.op, 1)]

    def _integer_result(self, operands: Sequence[Array]) -> Array:
        if self.op == "laplacian_reconstruct":
            return arm.laplacian_reconstruct(operands)
        a, b = operands[:2]
        if self.op == "pixelwise_mul":
            return arm.pixelwise_mul(a, b, self.params)
        if self.op == "arithmetic_add":
            return arm.arithmetic_add(a, b, self.params)
        if self.op == "quantized_prelu":
            return arm.quantized_prelu(a, b, self.params, ties_to_even=REQUANTIZE_TO_EVEN in self.conventions)
        if self.op == "chain":
            first, second = (step["op"] for step in self.params["steps"])
            middle = integer_result(first, a, b, self.conventions)
            return integer_result(second, middle, operands[2], self.conventions)
        return integer_result(self.op, a, b, self.conventions)
