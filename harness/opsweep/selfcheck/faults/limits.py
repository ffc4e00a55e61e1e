"""Faults that need many elements, though none that needs the `large` tag."""

from collections.abc import Sequence

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import (
    ARITHMETIC,
    BINARY,
    FLOAT32,
    SLICE,
    read_at,
    right,
    spread,
)
from opsweep.selfcheck.patching import PLANNER, Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("index and launch limits")

KIND.patch(
    "extent-is-16-bits",
    "The plan keeps the low 16 bits of each extent.",
    Patch(
        PLANNER,
        "extents = [axis.extent for axis in axes]",
        "extents = [axis.extent % 65536 or 1 for axis in axes]",
    ),
    ops=ARITHMETIC,
    dtypes=FLOAT32,
    message="never written",
)

KIND.patch(
    "grid-stops-at-65535-blocks",
    "A block takes a row, or 16 elements of it, and only 65,535 blocks are launched.",
    Patch(
        PLANNER,
        "items = items_per_row * prod(extents[1:])",
        "items = min(items_per_row * prod(extents[1:]), 65535 * min(items_per_row, 16 // width))",
    ),
    ops=ARITHMETIC,
    dtypes=FLOAT32,
    message="never written",
)


@KIND.override(ops=SLICE)
def slice_offset_is_16_bits(case: Case, inputs: Sequence[Array]) -> Array:
    """A slice computes the offset of each element in 16 bits."""
    [x] = inputs
    return read_at(x, right(case, [np.arange(x.size).reshape(x.shape)]) % 65536)


@KIND.override(ops=BINARY, dtypes=("int8", "uint8"))
def threads_restart_the_broadcast(case: Case, inputs: Sequence[Array]) -> Array:
    """Past 2^16 bytes the work is halved, and the second thread reads a broadcast operand from its start."""
    a, b = spread(case, inputs)
    if b.size > 1 << 16 and inputs[1].size < b.size:
        flat, half = b.reshape(-1), b.size // 2
        flat[half:] = flat[: b.size - half].copy()
    return right(case, (a, b))


@KIND.override(ops=("where", "prelu"))
def last_chunk_is_dropped(case: Case, inputs: Sequence[Array]) -> Array:
    """Past a million elements the work goes in chunks of 4,096, and a last partial one is lost."""
    output = right(case, inputs)
    if output.size > 1_000_000:
        output.reshape(-1)[output.size // 4096 * 4096 :] = 0
    return output
