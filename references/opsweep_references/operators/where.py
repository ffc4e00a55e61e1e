"""`where` moves its elements, so a zero keeps its sign."""

from collections.abc import Iterable, Sequence

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.by_element import ElementWise, Rule
from opsweep_references.conventions import InForce
from opsweep_references.reads import Array
from opsweep_references.reference import Mistake, Params


class _Choose(Rule):
    def result(self, operands: Sequence[Array]) -> Array:
        return np.where(*operands)


class _Where(ElementWise):
    name = "where"

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return dtypes[1]

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _Choose()

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterable[Mistake]:
        return [self.swapped(params, conventions)]


BY_NAME = by_name(_Where())
