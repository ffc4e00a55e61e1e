"""Two steps in a row. Floats inherit their accuracy from both, whether fused or rounded in between."""

from collections.abc import Iterable, Sequence

from opsweep_cases.kinds import by_name
from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.by_element import COPY, NO_PARAMS, ElementWise, Rule
from opsweep_references.conventions import CLAMPED_BACKWARD_START, InForce
from opsweep_references.floats import Step
from opsweep_references.operators import binary
from opsweep_references.operators.slice import slice_reads
from opsweep_references.reads import Array, Reads
from opsweep_references.reference import Mistake, Params, Shapes


def _are_slices(params: Params) -> bool:
    return params["steps"][0]["op"] not in binary.BY_NAME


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
        return binary.ArithmeticRule(steps, on_integers, conventions)

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterable[Mistake]:
        return () if _are_slices(params) else [self.swapped(params, conventions)]


BY_NAME = by_name(_Chain())
