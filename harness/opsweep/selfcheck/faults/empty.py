"""Faults on tensors with no elements, or no axes."""

from collections.abc import Sequence

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import ARITHMETIC, BINARY, FLOAT32, SLICE, right, with_ranges
from opsweep.selfcheck.patching import LAYOUT, OUTPUT_SHAPES, Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("empty and scalar")

KIND.patch(
    "one-outgrows-zero",
    "The output's extent is the larger of the inputs', so 0 against 1 gives 1.",
    Patch(
        LAYOUT,
        OUTPUT_SHAPES,
        "from itertools import zip_longest as zipped; "
        "shapes = [tuple(map(max, zipped(*map(reversed, c.shapes), fillvalue=1)))[::-1] for c in cases]",
    ),
    ops=ARITHMETIC,
    dtypes=FLOAT32,
    verdicts=("wrong-shape",),
)


@KIND.override(ops=BINARY, verdicts=("wrong-shape",))
def empty_input_is_handed_back(case: Case, inputs: Sequence[Array]) -> Array:
    """An empty left operand is returned in its own shape, without broadcasting its other axes."""
    output = right(case, inputs)
    return output if inputs[0].size else output.reshape(inputs[0].shape)


@KIND.override(ops=BINARY, verdicts=("wrong-shape",))
def scalar_gains_an_axis(case: Case, inputs: Sequence[Array]) -> Array:
    """Rank 0 is stored as one element of rank 1, and comes back so."""
    return np.atleast_1d(right(case, inputs))


@KIND.override(ops=SLICE, verdicts=("error",), message="ZeroDivisionError")
def slice_divides_by_the_extent(case: Case, inputs: Sequence[Array]) -> Array:
    """Negative bounds are brought into range by a remainder, even on an axis of extent 0."""

    def wrapped(item: slice, extent: int) -> slice:
        is_negative = item.start is not None and -max(extent, 1) <= item.start < 0
        return slice(item.start % extent, item.stop, item.step) if is_negative else item

    return with_ranges(case, inputs[0], wrapped)
