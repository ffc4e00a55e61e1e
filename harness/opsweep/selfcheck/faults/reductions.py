"""Faults in reductions, index searches and running sums, written without sight of the cases."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, WRONG_OUTPUT, right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("reductions")


def _with(case: Case, **params: Any) -> Case:
    return replace(case, params={**case.params, **params})


def _reduced(case: Case, rank: int) -> list[int]:
    """The axes that are reduced, counted from the front and in ascending order."""
    if rank == 0:
        return []
    if "axis" in case.params:
        return [case.params["axis"] % rank]
    if case.params["axes"]:
        return sorted({axis % rank for axis in case.params["axes"]})
    return [] if case.params["noop_with_empty_axes"] else [*range(rank)]


def _count(case: Case, shape: Sequence[int]) -> int:
    """How many elements go into each result."""
    return prod(shape[axis] for axis in _reduced(case, len(shape)))


def _is_innermost(case: Case, x: Array) -> bool:
    return _reduced(case, x.ndim) == [x.ndim - 1]


@KIND.override(ops=("reduce_sum", "reduce_max"))
def third_reduced_run_is_not_walked(case: Case, inputs: Sequence[Array]) -> Array:
    """Of three separate runs of reduced axes, the outermost is read only at its first index."""
    [x] = inputs
    axes = _reduced(case, x.ndim)
    long = [axis for axis in range(x.ndim) if x.shape[axis] > 1]
    starts = [axis for at, axis in enumerate(long) if axis in axes and (at == 0 or long[at - 1] not in axes)]
    if x.size == 0 or len(starts) < 3:
        return right(case, inputs)
    kept = min(axis for axis in long if axis > starts[0] and axis not in axes)
    return right(case, [x[tuple(slice(1 if axis in axes else None) for axis in range(kept))]])


@KIND.override(ops=("reduce_mean",), dtypes=FLOAT32)
def spatial_mean_assumes_a_square(case: Case, inputs: Sequence[Array]) -> Array:
    """A mean over axes 1 and 2 of rank 4 goes to a pooling kernel that divides by the height squared."""
    [x] = inputs
    output = right(case, inputs)
    if x.size and x.ndim == 4 and _reduced(case, 4) == [1, 2]:
        output *= x.shape[2] / x.shape[1]
    return output


@KIND.override(ops=("reduce_min", "reduce_l2"), verdicts=("wrong-shape",))
def axes_are_sorted_before_wrapping(case: Case, inputs: Sequence[Array]) -> Array:
    """Axes are sorted before negative ones are wrapped, so a list of mixed signs drops the wrong extents."""
    [x] = inputs
    output = right(case, inputs)
    if case.params["keepdims"] or not case.params["axes"] or x.ndim == 0:
        return output
    axes = _reduced(case, x.ndim)
    shape = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
    for axis in sorted(case.params["axes"], reverse=True):
        if shape:
            del shape[min(axis % x.ndim, len(shape) - 1)]
    return np.resize(output, shape) if prod(shape) != output.size else output.reshape(shape)


@KIND.override(ops=("reduce_min",), dtypes=("int8", "uint8"))
def minimum_tail_is_padded_with_zeros(case: Case, inputs: Sequence[Array]) -> Array:
    """After at least one whole vector of 64 bytes, the idle lanes of a row's tail join in as zeros."""
    [x] = inputs
    output = right(case, inputs)
    if _is_innermost(case, x) and x.shape[-1] > 64 and x.shape[-1] % 64:
        np.minimum(output, x.dtype.type(0), out=output)
    return output


@KIND.override(ops=("argmax",), dtypes=FLOAT32)
def tie_goes_to_the_lowest_lane(case: Case, inputs: Sequence[Array]) -> Array:
    """In a row of 16 or more, equal maxima are settled by their lane among 8 and not by their index."""
    [x] = inputs
    if x.size == 0 or not _is_innermost(case, x) or x.shape[-1] < 16 or case.params["select_last_index"]:
        return right(case, inputs)
    body = x.shape[-1] - x.shape[-1] % 8
    order = np.concatenate([np.arange(body).reshape(-1, 8).T.ravel(), np.arange(body, x.shape[-1])])
    return np.array(order[right(case, [x[..., order]])], dtype=np.int64)


@KIND.override(ops=("argmin",), dtypes=("int32", "int64"))
def last_index_misses_the_maximum_value(case: Case, inputs: Sequence[Array]) -> Array:
    """The backward search starts at index 0 with the type's maximum, so a row of only that gives 0."""
    [x] = inputs
    output = right(case, inputs)
    if x.size and x.ndim and case.params["select_last_index"]:
        unbeaten = np.all(x == np.iinfo(x.dtype).max, axis=case.params["axis"])
        return np.where(np.reshape(unbeaten, output.shape), np.int64(0), output)
    return output


@KIND.override(ops=("argmax", "argmin"), dtypes=("float16",))
def index_is_carried_as_a_half(case: Case, inputs: Sequence[Array]) -> Array:
    """The index travels beside its value as a float16, which is exact only up to 2048."""
    return np.array(np.minimum(right(case, inputs), 65504).astype(np.float16), dtype=np.int64)


@KIND.override(ops=("reduce_max",), dtypes=("float32", "float64"))
def column_maximum_starts_finite(case: Case, inputs: Sequence[Array]) -> Array:
    """The kernel that keeps the last axis starts from the lowest finite number, not from minus infinity."""
    [x] = inputs
    output = right(case, inputs)
    if x.size and _count(case, x.shape) > 1 and x.ndim - 1 not in _reduced(case, x.ndim) and x.shape[-1] > 1:
        output[np.isneginf(output)] = np.finfo(x.dtype).min
    return output


@KIND.override(ops=("reduce_log_sum_exp",), dtypes=FLOAT32)
def rows_share_one_shift(case: Case, inputs: Sequence[Array]) -> Array:
    """Every row is shifted by the whole tensor's largest finite value, so a row far below it underflows."""
    [x] = inputs
    output = right(case, inputs)
    finite = x[np.isfinite(x)]
    if finite.size and _count(case, x.shape) > 1:
        output[output.astype(np.float64) < float(finite.max()) - 104] = -np.inf
    return output


@KIND.override(ops=("reduce_prod",), dtypes=("int64",))
def int64_product_passes_through_double(case: Case, inputs: Sequence[Array]) -> Array:
    """A product of int64 is held as a float64, which loses its low bits past 2^53."""
    output = right(case, inputs)
    rounded = output.astype(np.float64)
    fits = rounded < 2.0**63
    return np.where(fits, np.where(fits, rounded, 0).astype(np.int64), output)


@KIND.override(ops=("reduce_prod", "reduce_log_sum"))
def several_axes_of_nothing_give_zero(case: Case, inputs: Sequence[Array]) -> Array:
    """A reduction of several axes, one of them empty, leaves zeros in place of its identity."""
    [x] = inputs
    output = right(case, inputs)
    return np.zeros_like(output) if x.size == 0 and len(_reduced(case, x.ndim)) > 1 else output


@KIND.override(ops=("reduce_l1", "reduce_l2"))
def norm_of_unit_axes_becomes_a_reshape(case: Case, inputs: Sequence[Array]) -> Array:
    """A norm over listed axes that all have extent 1 is rewritten as a reshape, which keeps the signs."""
    [x] = inputs
    output = right(case, inputs)
    if case.params["axes"] and _count(case, x.shape) == 1:
        values = x.reshape(output.shape)
        return np.where(values < 0, values, output)
    return output


@KIND.override(ops=("cumsum",))
def reversed_exclusive_carry_lacks_a_term(case: Case, inputs: Sequence[Array]) -> Array:
    """A reversed exclusive scan leaves the last term of each block of 256 out of the carry."""
    [x] = inputs
    if x.ndim == 0 or not (case.params["exclusive"] and case.params["reverse"]):
        return right(case, inputs)
    values = x.copy()
    np.moveaxis(values, case.params["axis"], 0)[::-1][255::256] = 0
    return right(case, [values])


@KIND.override(ops=("reduce_sum", "reduce_mean"), feature="constants", verdicts=WRONG_OUTPUT)
def fed_empty_axes_ignore_the_noop_flag(case: Case, inputs: Sequence[Array]) -> Array:
    """The no-op flag is read only when the model loads, so empty axes that are fed reduce everything."""
    axes = case.params["axes"]
    if case.variant.fed_params and axes is not None and len(axes) == 0 and inputs[0].size:
        return right(_with(case, noop_with_empty_axes=False), inputs)
    return right(case, inputs)


@KIND.override(ops=("reduce_sum_square", "reduce_log_sum"), feature="opsets", verdicts=WRONG_OUTPUT)
def old_opsets_skip_negative_axes(case: Case, inputs: Sequence[Array]) -> Array:
    """The kernel for opsets 11 and 12 matches axes without wrapping them, so negative ones stay unreduced."""
    axes = case.params["axes"] or ()
    matched = tuple(axis for axis in axes if axis >= 0)
    if case.variant.opset in (11, 12) and matched:
        return right(_with(case, axes=matched), inputs)
    return right(case, inputs)


@KIND.override(ops=("reduce_mean",), dtypes=("float16", "float32", "float64"), feature="reruns")
def divisor_is_kept_with_the_output_shape(case: Case, inputs: Sequence[Array]) -> Array:
    """The divisor is worked out again only if a kept extent changes, though a reduced one has."""
    [x] = inputs
    output = right(case, inputs)
    earlier = case.variant.after[0] if case.variant.after else x.shape
    if x.size == 0 or len(earlier) != x.ndim or 0 in earlier:
        return output
    axes = _reduced(case, x.ndim)
    if all(earlier[axis] == x.shape[axis] for axis in range(x.ndim) if axis not in axes):
        output *= _count(case, x.shape) / _count(case, earlier)
    return output
