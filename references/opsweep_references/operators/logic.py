"""GreaterOrEqual, LessOrEqual, And, Or, Xor and BitShift, as ONNX's Operators.md defines them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.by_element import ElementWise, Rule
from opsweep_references.conventions import InForce
from opsweep_references.operators.binary import Comparison
from opsweep_references.reads import Array
from opsweep_references.reference import Mistake, Params


@dataclass
class _Shift(Rule):
    direction: str

    def result(self, operands: Sequence[Array]) -> Array:
        x, places = operands
        factor = x.dtype.type(2) ** places
        return np.asarray(x * factor if self.direction == "LEFT" else x // factor)


class _BitShift(ElementWise):
    name = "bit_shift"

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _Shift(params["direction"])

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        other = "RIGHT" if params["direction"] == "LEFT" else "LEFT"
        yield self.as_mistake("it shifted the other way", {"direction": other}, conventions)


BY_NAME = by_name(
    Comparison("greater_or_equal", lambda a, b: (a > b) | (a == b)),
    Comparison("less_or_equal", lambda a, b: (a < b) | (a == b)),
    Comparison("and", lambda a, b: np.where(a, b, False)),
    Comparison("or", lambda a, b: np.where(a, True, b)),
    Comparison("xor", np.not_equal),
    _BitShift(),
)
