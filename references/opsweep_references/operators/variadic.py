"""Sum and Mean, as ONNX's Operators.md defines them. Each is a reduction of its inputs, with that bound."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.accuracy import Interval
from opsweep_references.by_element import ElementWise, Rule
from opsweep_references.conventions import InForce
from opsweep_references.operators.reduce import ALONG_ROWS
from opsweep_references.operators.reduce import BY_NAME as REDUCTIONS
from opsweep_references.reads import Array
from opsweep_references.reference import Params


@dataclass
class _Across(Rule):
    op: str
    conventions: InForce

    def result(self, operands: Sequence[Array]) -> Array:
        return REDUCTIONS[self.op].result([np.stack(operands, axis=1)], ALONG_ROWS, self.conventions)

    def intervals(self, operands: Sequence[Array]) -> Iterable[Interval]:
        return REDUCTIONS[self.op].intervals([np.stack(operands, axis=1)], ALONG_ROWS, self.conventions)


class _Total(ElementWise):
    def __init__(self, name: str) -> None:
        self.name = name

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _Across(f"reduce_{self.name}", conventions)


BY_NAME = by_name(_Total("sum"), _Total("mean"))
