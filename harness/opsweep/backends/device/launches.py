"""A batch's launches as arrays, so that enqueuing one costs little more than the driver's call.

Planning a case takes longer than launching it, so plans are kept for a next batch of the same configurations.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsweep.backends.device.layout import BatchLayout
from opsweep.backends.device.planner import GENERAL_OPS, PLAN_BYTES, Launch, broadcast_options, kernel_for
from opsweep.backends.device.tensor import Tensor
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array, numpy_dtype

# Gives None for a case that needs no launch.
Planner = Callable[[Case, Sequence[Tensor], Tensor, int], Launch | None]


class Launches(NamedTuple):
    """Launches of one kernel. Each array has an element or a row for each; tensors start with the output."""

    kernel: str
    dtypes: tuple[str, ...]
    buffers: Sequence[Any]
    offsets: Array
    widths: Array
    items: Array
    leap_items: Array
    plans: Array


def lone(launch: Launch) -> Launches:
    buffers, offsets, _, _, dtypes = zip(*launch.tensors, strict=True)
    widths, items, leap_items = np.array([[launch.width], [launch.items], [launch.leap_items]])
    plans = np.frombuffer(launch.plan, np.uint8)[None]
    return Launches(launch.kernel, dtypes, buffers, np.array([offsets]), widths, items, leap_items, plans)


def can_pack(cases: Sequence[Case], layout: BatchLayout) -> bool:
    """Whether one kernel serves them all, with an argument for each tensor."""
    return cases[0].op != "laplacian_reconstruct" and len(set(layout.output_dtypes)) == 1


def pack(
    cases: Sequence[Case], layout: BatchLayout, buffer: Any, plan: Planner, vector_width: int
) -> Launches:
    if vector_width not in layout.memo:
        layout.memo[vector_width] = _plan_each(cases, layout, plan, vector_width)
    (numbers, first_elements, widths, items, leap_items), plans = layout.memo[vector_width]
    first, starts = cases[0], layout.arena.starts
    offsets = np.vstack((starts[layout.outputs], starts[: layout.input_count].reshape(-1, len(cases))))
    offsets = offsets[:, numbers].T
    offsets[:, 1] += first_elements * numpy_dtype(first.dtypes[0]).itemsize
    if first.op in GENERAL_OPS:
        # The plans may be those of another operator that is configured alike.
        options = np.frombuffer(broadcast_options(first), np.uint8)
        plans[:, -len(options) :] = options
    dtypes = (layout.output_dtypes[0], *first.dtypes)
    return Launches(
        kernel_for(first), dtypes, [buffer] * len(dtypes), offsets, widths, items, leap_items, plans
    )


def _plan_each(
    cases: Sequence[Case], layout: BatchLayout, plan: Planner, vector_width: int
) -> tuple[Array, Array]:
    """Five rows of facts, the second of which is where each slice starts in its input; and the plans."""
    itemsize = numpy_dtype(cases[0].dtypes[0]).itemsize
    facts: list[int] = []
    plans = bytearray()
    for number, (inputs, output) in enumerate(layout.tensors(None)):
        if launch := plan(cases[number], inputs, output, vector_width):
            _, width, items, leap_items, tensors, packed = launch
            facts += number, (tensors[1].offset - inputs[0].offset) // itemsize, width, items, leap_items
            plans += packed
    return np.array(facts, np.int64).reshape(-1, 5).T, np.frombuffer(plans, np.uint8).reshape(-1, PLAN_BYTES)
