"""`clip`, as ONNX's Operators.md defines it: min(max, max(x, min))."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Interval, readings
from opsweep_references.by_element import ElementWise, Rule
from opsweep_references.conventions import InForce
from opsweep_references.reads import Array
from opsweep_references.reference import Params

_IS_PAST = {"min": np.less, "max": np.greater}


@dataclass
class _Clamp(Rule):
    names: Sequence[str]  # of the bounds that are given
    conventions: InForce

    def result(self, operands: Sequence[Array]) -> Array:
        value, *bounds = operands
        for name, bound in zip(self.names, bounds, strict=True):
            value = np.where(_IS_PAST[name](value, bound) | (bound != bound), bound, value)
        return value

    def intervals(self, operands: Sequence[Array]) -> Iterator[Interval]:
        if ulp.is_float(operands[0].dtype):
            for value in map(self.result, readings(operands, self.conventions)):
                yield value, value
                # A missing bound is said to be the type's limit, which some take to be the largest float.
                is_open = np.isinf(value) & np.where(
                    value > 0, "max" not in self.names, "min" not in self.names
                )
                steps = ulp.ordinal(value)
                yield (ulp.from_ordinal(steps - np.sign(steps) * is_open, value.dtype),) * 2


class _Clip(ElementWise):
    name = "clip"

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _Clamp(params["inputs"][1:], conventions)


BY_NAME = by_name(_Clip())
