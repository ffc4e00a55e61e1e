"""Faults in choosing a kernel for a broadcast pattern."""

from collections.abc import Sequence

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import BINARY, ORDERED, WILD_READ, right
from opsweep.selfcheck.patching import PLANNER, Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import output_shape

KIND = Kind("pattern dispatch")

KIND.patch(
    "multiply-does-not-broadcast",
    "Arm's multiply before it could broadcast: both inputs are walked as if they had the output's shape.",
    Patch(
        PLANNER,
        "views = tuple([(tensor.shape, tensor.strides) for tensor in inputs])",
        "views = tuple([(output.shape, output.strides) for tensor in inputs])",
    ),
    ops=("pixelwise_mul",),
    verdicts=WILD_READ,
)


@KIND.override(ops=ORDERED)
def scalar_left_changes_sides(case: Case, inputs: Sequence[Array]) -> Array:
    """The only scalar kernel takes its scalar on the right, so the operands are swapped to suit it."""
    a, b = inputs
    return right(case, (b, a) if a.size == 1 < b.size else inputs)


@KIND.override(ops=("pow",), verdicts=("wrong-shape",))
def one_element_loses_its_rank(case: Case, inputs: Sequence[Array]) -> Array:
    """An exponent of one element is taken for a scalar, though its rank is higher than the base's."""
    a, b = inputs
    return right(case, (a, b.reshape(())) if b.size == 1 < a.size else inputs)


@KIND.override(ops=BINARY)
def ranks_align_on_the_left(case: Case, inputs: Sequence[Array]) -> Array:
    """A lower-ranked operand that fits the leading axes is put there."""
    a, b = inputs
    if 0 < b.ndim < a.ndim and b.shape == a.shape[: b.ndim] == a.shape[-b.ndim :]:
        b = b.reshape(b.shape + (1,) * (a.ndim - b.ndim))
    return right(case, (a, b))


@KIND.override(ops=BINARY, verdicts=("wrong-shape",))
def equal_counts_mean_equal_shapes(case: Case, inputs: Sequence[Array]) -> Array:
    """Operands of one rank and element count go to the flat kernel, even a row and a column."""
    a, b = inputs
    return right(case, (a, b.reshape(a.shape)) if (a.ndim, a.size) == (b.ndim, b.size) else inputs)


@KIND.override(ops=BINARY, dtypes=("int16", "uint16"))
def middle_axis_is_tiled(case: Case, inputs: Sequence[Array]) -> Array:
    """In 16-bit integers, a left operand that is broadcast on a middle axis alone is repeated whole."""
    a, b = inputs
    if a.ndim == b.ndim >= 3 and b.shape == output_shape(case) and a.shape[0] > 1 and a.shape[-1] > 1:
        a = np.resize(a, b.shape)
    return right(case, (a, b))


@KIND.override(ops=("where",))
def condition_follows_a_branch(case: Case, inputs: Sequence[Array]) -> Array:
    """Where all three shapes differ, the condition is read at the index of the first branch."""
    condition, a, b = inputs
    if len(set(case.shapes)) == 3 and condition.size:
        condition = np.broadcast_to(np.resize(condition, a.shape), output_shape(case))
    return right(case, (condition, a, b))
