"""The arguments of a whole batch's launches, packed at once. Needs no GPU.

Planning a case takes longer than launching it, so plans are kept for the next batch of the same forms.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from opsweep.backends.device.layout import BatchLayout
from opsweep.backends.device.planner import PLAN_BYTES, broadcast_options, plan_launch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array, numpy_dtype


class Launches(NamedTuple):
    """One for each case whose output is not empty."""

    widths: Array
    leap_items: Array
    arguments: Array  # a row of bytes: the pointers, the output's first, and then the plan


class _Plans(NamedTuple):
    numbers: Array  # of the cases
    widths: Array
    leap_items: Array
    first_elements: Array  # where a slice starts in its input
    rows: Array


def can_pack(cases: Sequence[Case], layout: BatchLayout) -> bool:
    """Whether one module serves them all, with a pointer for each tensor."""
    return cases[0].op != "laplacian_reconstruct" and len(set(layout.output_dtypes)) == 1


def pack_launches(cases: Sequence[Case], layout: BatchLayout, buffer: int, vector_width: int) -> Launches:
    if vector_width not in layout.memo:
        layout.memo[vector_width] = _plan(cases, layout, vector_width)
    plans: _Plans = layout.memo[vector_width]
    starts = layout.arena.starts
    offsets = np.vstack((starts[layout.outputs], starts[: layout.input_count].reshape(-1, len(cases))))[
        :, plans.numbers
    ]
    offsets[1] += plans.first_elements * numpy_dtype(cases[0].dtypes[0]).itemsize
    pointers = np.ascontiguousarray(offsets.T.astype(np.uint64) + np.uint64(buffer))
    arguments = np.ascontiguousarray(np.hstack((pointers.view(np.uint8), plans.rows)))
    if not cases[0].params:
        # The plans may be another operator's. Forms that have params belong to one operator alone.
        options = np.frombuffer(broadcast_options(cases[0]), np.uint8)
        arguments[:, -len(options) :] = options
    return Launches(plans.widths, plans.leap_items, arguments)


def _plan(cases: Sequence[Case], layout: BatchLayout, vector_width: int) -> _Plans:
    itemsize = numpy_dtype(cases[0].dtypes[0]).itemsize
    facts, plans = [], []
    for number, (inputs, output) in enumerate(layout.tensors(0)):
        if 0 not in output.shape:
            launch = plan_launch(cases[number], inputs, output, vector_width)
            first_element = (launch.tensors[1].offset - inputs[0].offset) // itemsize
            facts.append((number, launch.width, launch.leap_items, first_element))
            plans.append(launch.plan)
    numbers, widths, leap_items, first_elements = np.array(facts, np.int64).reshape(-1, 4).T
    rows = np.frombuffer(b"".join(plans), np.uint8).reshape(-1, PLAN_BYTES)
    return _Plans(numbers, widths, leap_items, first_elements, rows)
