"""Faults that need an input that is not C-contiguous, or an output that overlies one."""

from collections.abc import Sequence

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import (
    ARITHMETIC,
    BINARY,
    FLOAT32,
    SLICE,
    in_body,
    right,
    row_length,
)
from opsweep.selfcheck.patching import PLANNER, Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("layout, aliasing")

KIND.patch(
    "inner-stride-is-one",
    "The innermost stride of every input is taken to be 1, or 0 if it is broadcast.",
    Patch(
        PLANNER, "numbers += [*strides, *padding]", "numbers += [min(strides[0], 1), *strides[1:], *padding]"
    ),
    ops=ARITHMETIC,
    dtypes=FLOAT32,
    feature="layouts",
)


@KIND.override(ops=BINARY, feature="layouts")
def right_operand_shares_the_left_order(case: Case, inputs: Sequence[Array]) -> Array:
    """If the left operand is in C order, a right one in Fortran order is read as if it were too."""
    a, b = inputs
    if a.flags.c_contiguous and b.flags.f_contiguous:
        b = b.ravel(order="F").reshape(b.shape)
    return right(case, (a, b))


@KIND.override(ops=SLICE, feature="layouts")
def slice_assumes_c_order(case: Case, inputs: Sequence[Array]) -> Array:
    """A slice reads a Fortran-ordered input with the strides of a C-ordered one."""
    [x] = inputs
    return right(case, [x.ravel(order="A").reshape(x.shape)])


@KIND.override(ops=ARITHMETIC, feature="aliasing")
def left_is_copied_over_the_right(case: Case, inputs: Sequence[Array]) -> Array:
    """The left operand is copied to the output and updated there, though the right one may lie under it."""
    a, b = inputs
    if case.variant.alias == 1:
        b[...] = a
    return right(case, inputs)


@KIND.override(ops=("add", "sub", "mul"), feature="aliasing")
def overlapping_tail_runs_twice(case: Case, inputs: Sequence[Array]) -> Array:
    """The tail is one more vector that ends with the row, which in place rereads its own results."""
    output = right(case, inputs)
    length = row_length(case)
    if case.variant.alias is None or length < 8 or length % 8 == 0:
        return output
    again = list(inputs)
    again[case.variant.alias] = output
    return np.where(in_body(case, 8) & (np.arange(length) >= length - 8), right(case, again), output)
