"""The planted faults, a file for each kind."""

from opsweep.selfcheck.faults import (
    builds,
    constants,
    dispatch,
    dtype_paths,
    empty,
    every_operator,
    fusion,
    layouts,
    limits,
    memory,
    merging,
    prelu,
    reductions,
    slice_axes,
    slice_bounds,
    special_values,
    state,
    vectors,
    windows,
)

_FILES = (
    dispatch,
    merging,
    prelu,
    vectors,
    special_values,
    dtype_paths,
    empty,
    constants,
    fusion,
    slice_bounds,
    slice_axes,
    state,
    limits,
    layouts,
    builds,
    memory,
    reductions,
    windows,
    every_operator,
)

KINDS = [file.KIND for file in _FILES]
FAULTS = {fault.name: fault for kind in KINDS for fault in kind.faults}
EVERY_OPERATOR = every_operator.KIND.name
