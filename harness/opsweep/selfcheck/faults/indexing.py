"""Faults in gathers, scatters, one_hot and topk, written without sight of the cases."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("indexing")


@KIND.override(ops=("gather",), feature="constants")
def constant_indices_are_taken_for_a_run(case: Case, inputs: Sequence[Array]) -> Array:
    """Constant indices become a slice if their first and last fit one, whatever lies between them."""
    x, indices = inputs
    if 1 in case.variant.constants and indices.ndim == 1 and indices.size > 2:
        first, last = int(indices[0]), int(indices[-1])
        if first >= 0 and last - first == indices.size - 1:
            return right(case, [x, np.arange(first, last + 1, dtype=indices.dtype)])
    return right(case, inputs)


@KIND.override(ops=("gather_elements",))
def data_rows_take_the_length_of_index_rows(case: Case, inputs: Sequence[Array]) -> Array:
    """From rank 3, indices with shorter rows than the data lend it their row length, so reads drift."""
    x, indices = inputs
    if (
        x.ndim < 3
        or indices.size == 0
        or case.params["axis"] % x.ndim == x.ndim - 1
        or indices.shape[-1] >= x.shape[-1]
    ):
        return right(case, inputs)
    shape = (*x.shape[:-1], indices.shape[-1])
    return right(case, [x.ravel()[: prod(shape)].reshape(shape), indices])


@KIND.override(ops=("gather_nd",))
def batch_offset_counts_one_axis(case: Case, inputs: Sequence[Array]) -> Array:
    """With two or more batch axes, the offset into the data leaves out the outermost."""
    x, indices = inputs
    if case.params["batch_dims"] > 1 and x.size:
        return right(case, [np.broadcast_to(x[:1], x.shape), indices])
    return right(case, inputs)


@KIND.override(ops=("scatter_elements",))
def negative_twin_index_loses_an_update(case: Case, inputs: Sequence[Array]) -> Array:
    """Updates are added up by index before wrapping, so those at i overwrite those at i minus the extent."""
    x, indices, updates = inputs
    if case.params["reduction"] != "add" or indices.size == 0:
        return right(case, inputs)
    axis = case.params["axis"] % x.ndim
    kept = updates.copy()
    for at in np.argwhere(indices < 0).tolist():
        line = np.moveaxis(indices, axis, -1)[tuple(at[:axis] + at[axis + 1 :])]
        if int(indices[tuple(at)]) + x.shape[axis] in line:
            kept[tuple(at)] = 0
    return right(case, [x, indices, kept])


@KIND.override(ops=("scatter_nd",), dtypes=FLOAT32)
def scattered_extremes_compare_bit_patterns(case: Case, inputs: Sequence[Array]) -> Array:
    """Max and min use the integer atomic on a float's bits, which orders two negative numbers backwards."""
    x, indices, updates = inputs
    if case.params["reduction"] not in ("max", "min"):
        return right(case, inputs)
    as_integers = replace(case, dtypes=("int32", indices.dtype.name, "int32"))
    return right(as_integers, [x.view(np.int32), indices, updates.view(np.int32)]).view(np.float32)


@KIND.override(ops=("one_hot",))
def index_below_the_depth_wraps_again(case: Case, inputs: Sequence[Array]) -> Array:
    """Negative indices are wrapped with a remainder, so one below minus the depth still sets an element."""
    indices, values = inputs
    depth = case.params["depth"]
    if indices.dtype.kind != "i" or depth < 1:
        return right(case, inputs)
    wide = indices.astype(np.int64)
    return right(case, [np.where(wide < 0, wide % depth, wide), values])


@KIND.override(ops=("topk",))
def heap_of_smallest_prefers_later_ties(case: Case, inputs: Sequence[Array]) -> Array:
    """The heap that picks a few of the smallest from 32 or more gives equal values to the later index."""
    [x] = inputs
    params = case.params
    if x.size == 0 or params["largest"] or params["output"] != 1 or not params["sorted"]:
        return right(case, inputs)
    length = x.shape[params["axis"]]
    if length < 32 or not 1 < params["k"] <= length // 4:
        return right(case, inputs)
    return length - 1 - right(case, [np.flip(x, params["axis"])])
