"""Faults that carry something over from a loaded model's earlier run."""

from collections.abc import Sequence

import numpy as np

from opsweep.backends.engines.base import earlier_inputs
from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import BINARY, SLICE, WRONG_OUTPUT, right, with_ranges
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import output_shape

KIND = Kind("state")


@KIND.override(ops=BINARY, feature="reruns")
def broadcast_plan_is_kept(case: Case, inputs: Sequence[Array]) -> Array:
    """The plan is made again only if the output's shape changes, though the inputs' have."""
    shape = output_shape(case)
    if np.broadcast_shapes(*case.variant.after) != shape or 0 in shape:
        return right(case, inputs)
    return right(
        case, [np.resize(values, earlier) for values, earlier in zip(inputs, case.variant.after, strict=True)]
    )


@KIND.override(ops=BINARY, feature="reruns", verdicts=("wrong-shape",))
def output_shape_is_kept(case: Case, inputs: Sequence[Array]) -> Array:
    """The output is reshaped only if its number of elements changes."""
    earlier, output = right(case, earlier_inputs(case, inputs)), right(case, inputs)
    return output.reshape(earlier.shape) if earlier.size == output.size else output


@KIND.override(ops=(*BINARY, "prelu", "where"), feature="reruns")
def work_size_never_grows(case: Case, inputs: Sequence[Array]) -> Array:
    """A later run computes no more elements than the first did."""
    output = right(case, inputs)
    output.reshape(-1)[right(case, earlier_inputs(case, inputs)).size :] = 0
    return output


@KIND.override(ops=SLICE, feature="reruns", verdicts=WRONG_OUTPUT)
def bounds_are_resolved_once(case: Case, inputs: Sequence[Array]) -> Array:
    """Negative bounds keep the values that they had against the first shape."""
    [x] = inputs
    resolved: list[slice] = []

    def resolve(item: slice, extent: int) -> slice:
        bounds = [
            bound + extent if bound and -extent <= bound < 0 else bound for bound in (item.start, item.stop)
        ]
        resolved.append(slice(bounds[0], bounds[1], item.step))
        return item

    with_ranges(case, earlier_inputs(case, inputs)[0], resolve)
    return with_ranges(case, x, lambda item, extent: resolved.pop(0))
