"""The arguments of a whole batch's launches, packed at once. Needs no GPU.

Planning each case by itself would take longer than the driver takes to launch it.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from opsweep.backends.device.layout import BatchLayout
from opsweep.backends.device.planner import broadcast_options, dense_geometry
from opsweep_cases.case import PLAIN, Case, Shape
from opsweep_cases.dtypes import Array


def can_pack(cases: Sequence[Case]) -> bool:
    """Whether these broadcast dense inputs, and differ in nothing but their shapes."""
    first = cases[0]
    broadcasts = len(first.shapes) > 1 and first.op != "laplacian_reconstruct"
    return broadcasts and all(case.variant is PLAIN and case.params == first.params for case in cases)


def pack_arguments(
    case: Case, layout: BatchLayout, buffer: int, vector_width: int
) -> tuple[Array, Array, Array]:
    """For each case with an output: its width, its leap_items, and a row of its pointers and its plan."""
    numbers, widths, leap_items, geometries = _geometries(layout.inputs.shapes_by_case, vector_width)
    # The layout has the outputs last, and a kernel takes the output first.
    offsets = np.roll(layout.arena.starts.reshape(-1, len(layout.outputs)), 1, axis=0).T[numbers]
    pointers = np.ascontiguousarray(offsets.astype(np.uint64) + np.uint64(buffer)).view(np.uint8)
    options = np.frombuffer(broadcast_options(case), np.uint8)
    rows = np.hstack((pointers, geometries, np.tile(options, (len(numbers), 1))))
    return widths, leap_items, np.ascontiguousarray(rows)


# One for each vector width.
@lru_cache(maxsize=4)
def _geometries(
    shapes_by_case: tuple[tuple[Shape, ...], ...], vector_width: int
) -> tuple[Array, Array, Array, Array]:
    numbers = [n for n, shapes in enumerate(shapes_by_case) if not any(0 in shape for shape in shapes)]
    planned = [dense_geometry(shapes_by_case[number], vector_width) for number in numbers]
    widths, _, leap_items, packed = zip(*planned, strict=True) if planned else ((),) * 4
    rows = np.frombuffer(b"".join(packed), np.uint8).reshape(len(numbers), -1 if numbers else 0)
    return np.array(numbers, np.intp), np.array(widths, np.int64), np.array(leap_items, np.int64), rows
