"""Faults on the paths that an engine takes when an operand or a bound is known in advance."""

from collections.abc import Sequence

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import SLICE, WRONG_OUTPUT, right, with_ranges
from opsweep_cases.case import Case
from opsweep_cases.dtypes import INTEGERS, Array
from opsweep_cases.operators import output_shape

KIND = Kind("constant operands")


@KIND.override(ops=("sub", "div"), feature="constants")
def constant_left_changes_sides(case: Case, inputs: Sequence[Array]) -> Array:
    """A lone constant is always attached as the second operand."""
    return right(case, inputs[::-1] if case.variant.constants == (0,) else inputs)


@KIND.override(ops=("add", "mul"), feature="constants")
def constant_right_becomes_a_bias(case: Case, inputs: Sequence[Array]) -> Array:
    """A constant with one long axis is applied along the last, if it is as long."""
    a, b = inputs
    if case.variant.constants == (1,) and a.shape == output_shape(case) and (b.size,) == a.shape[-1:]:
        b = b.ravel()
    return right(case, (a, b))


@KIND.override(ops=("div",), dtypes=INTEGERS, feature="constants")
def folded_division_floors(case: Case, inputs: Sequence[Array]) -> Array:
    """The constant folder rounds integer quotients down, where the kernel truncates."""
    return np.floor_divide(*inputs) if len(case.variant.constants) == 2 else right(case, inputs)


@KIND.override(ops=("prelu",), feature="constants")
def constant_slope_is_per_channel(case: Case, inputs: Sequence[Array]) -> Array:
    """A constant slope with several long axes is read as one value for each channel."""
    x, slope = inputs
    if case.variant.constants == (1,) and sum(extent > 1 for extent in slope.shape) > 1:
        slope = np.resize(slope, (x.shape[1],) + (1,) * (x.ndim - 2))
    return right(case, (x, slope))


@KIND.override(ops=SLICE, feature="constants", verdicts=WRONG_OUTPUT)
def runtime_end_is_not_wrapped(case: Case, inputs: Sequence[Array]) -> Array:
    """Negative ends are resolved when the model loads, so one that is fed later is clamped to 0."""

    def clamped(item: slice, extent: int) -> slice:
        return slice(item.start, item.stop and max(item.stop, 0), item.step)

    return with_ranges(case, inputs[0], clamped) if case.variant.runtime_bounds else right(case, inputs)


@KIND.override(ops=SLICE, feature="constants")
def folded_slice_ignores_direction(case: Case, inputs: Sequence[Array]) -> Array:
    """A slice of a constant takes the right elements, in ascending order."""

    def ascending(item: slice, extent: int) -> slice:
        taken = range(extent)[item]
        return slice(taken[-1], taken[0] + 1, -taken.step) if taken and taken.step < 0 else item

    return with_ranges(case, inputs[0], ascending) if case.variant.constants else right(case, inputs)
