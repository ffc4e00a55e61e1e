"""Faults that write outside the output, leave part of it unwritten, or read stray memory."""

from collections.abc import Sequence

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import ARITHMETIC, FLOAT32, SLICE, right
from opsweep.selfcheck.patching import ACCESS, GEOMETRY, PLANNER, SHARED_LAUNCHER, Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("memory")

KIND.patch(
    "tail-stores-a-whole-vector",
    "The last row's tail is stored as a whole vector, so every value is right but the next bytes change.",
    Patch(
        ACCESS,
        "+ column, 1, count};",
        "+ column, 1, place->item == plan->items - 1 ? WIDTH : count};",
    ),
    ops=ARITHMETIC,
    dtypes=FLOAT32,
    verdicts=("memory",),
    message="past the end of the output",
)

KIND.patch(
    "tail-is-never-launched",
    "The number of work items in a row is rounded down.",
    Patch(
        PLANNER, "items_per_row = (extents[0] + width - 1) // width", "items_per_row = extents[0] // width"
    ),
    ops=ARITHMETIC,
    dtypes=FLOAT32,
    message="never written",
)

KIND.patch(
    "backward-slice-starts-past-the-end",
    "A backward start beyond the axis is clamped to its extent, not to its last element.",
    Patch(
        GEOMETRY,
        "start += taken.start * stride",
        "start += (extent if taken.step < 0 and (item.start or 0) >= extent else taken.start) * stride",
    ),
    ops=SLICE,
    dtypes=FLOAT32,
    message="a stray read",
)

KIND.patch(
    "empty-output-gets-one-element",
    "An empty output is launched as a scalar, and its one element is written.",
    Patch(
        SHARED_LAUNCHER,
        "if 0 in output.shape:\n        return None",
        "if 0 in output.shape:\n        output = output._replace(shape=())",
    ),
    ops=ARITHMETIC,
    dtypes=FLOAT32,
    verdicts=("memory",),
    message="the output",
)


@KIND.override(ops=("squared_diff",), verdicts=("memory",), message="changed input 0")
def input_is_used_as_scratch(case: Case, inputs: Sequence[Array]) -> Array:
    """The difference is kept in the first input, if it fits there."""
    a, b = inputs
    output = right(case, inputs)
    if a.shape == output.shape:
        a[...] = a - b
    return output
