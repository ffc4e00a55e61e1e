"""Two steps in a row. Floats may be rounded in between, fused, or regrouped as a graph's may."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Interval
from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.by_element import COPY, NO_PARAMS, ElementWise, Rule
from opsweep_references.conventions import CLAMPED_BACKWARD_START, InForce
from opsweep_references.floats import Step
from opsweep_references.graphs.composing import value_of
from opsweep_references.graphs.values import Node, Value
from opsweep_references.operators import binary
from opsweep_references.operators.slice import slice_reads
from opsweep_references.reads import Array, Reads
from opsweep_references.reference import Mistake, Params, Shapes


def _are_slices(params: Params) -> bool:
    return params["steps"][0]["op"] not in binary.BY_NAME


@dataclass
class _Regroupable(binary.ArithmeticRule):
    references: Sequence[binary.Arithmetic]

    def intervals(self, operands: Sequence[Array]) -> Iterator[Interval]:
        yield from super().intervals(operands)
        if ulp.is_float(operands[0].dtype):
            value, *others = map(Value.exactly, operands)
            for reference, other in zip(self.references, others, strict=True):
                node = Node(reference, NO_PARAMS, self.conventions, [value.nominal, other.nominal])
                value = value_of(node, [value, other])
            # Where a step overflows, the intervals above say what may come of it.
            is_open = np.isnan(value.low)
            yield np.where(is_open, value.nominal, value.low), np.where(is_open, value.nominal, value.high)


class _Chain(ElementWise):
    name = "chain"
    moving_conventions = (CLAMPED_BACKWARD_START,)

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        return (
            slice_reads(shapes[0], params["steps"], conventions)
            if _are_slices(params)
            else broadcast_reads(shapes)
        )

    def rule_params(self, params: Params) -> Params:
        return NO_PARAMS if _are_slices(params) else params

    def rule(self, params: Params, conventions: InForce) -> Rule:
        if not params:
            return COPY
        first, second = (binary.BY_NAME[step["op"]] for step in params["steps"])

        def on_integers(a: Array, b: Array, c: Array, conventions: InForce) -> Array:
            return second.on_integers(first.on_integers(a, b, conventions), c, conventions)

        steps = [Step(first.floats[0].function, 1), Step(second.floats[0].function, 2)]
        return _Regroupable(steps, on_integers, conventions, (first, second))

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterable[Mistake]:
        return () if _are_slices(params) else [self.swapped(params, conventions)]


BY_NAME = by_name(_Chain())
