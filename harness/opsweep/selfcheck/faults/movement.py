"""Faults in the operators that move data or describe its shape, written without sight of the cases."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, WRONG_OUTPUT, right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import INTEGERS, Array

KIND = Kind("movement")


@KIND.override(ops=("transpose",), dtypes=("int16", "uint16", "float16", "bfloat16"))
def corner_tile_is_not_transposed(case: Case, inputs: Sequence[Array]) -> Array:
    """Swapping the last two axes in 8x8 tiles of 2-byte elements leaves zeros where both tails meet."""
    [x] = inputs
    output = right(case, inputs)
    if x.ndim < 2 or min(x.shape[-2:]) < 8:
        return output
    perm = [axis % x.ndim for axis in case.params["perm"] or reversed(range(x.ndim))]
    if perm[-2:] == [x.ndim - 1, x.ndim - 2]:
        output[..., x.shape[-1] // 8 * 8 :, x.shape[-2] // 8 * 8 :] = 0
    return output


@KIND.override(ops=("flatten",), feature="reruns", verdicts=("wrong-shape",))
def flatten_keeps_its_first_row_count(case: Case, inputs: Sequence[Array]) -> Array:
    """Flatten becomes a reshape to the first run's number of rows and -1, which lasts as long as it fits."""
    [x] = inputs
    output = right(case, inputs)
    earlier = case.variant.after[0] if case.variant.after else x.shape
    rows = prod(earlier[: case.params["axis"]])
    return output.reshape(rows, -1) if rows and x.size and x.size % rows == 0 else output


@KIND.override(ops=("concat",))
def empty_middle_input_ends_the_copy(case: Case, inputs: Sequence[Array]) -> Array:
    """On an inner axis the copy stops at an empty second input, and leaves zeros for the third."""
    if len(inputs) == 3 and inputs[0].size and inputs[1].size == 0 and case.params["axis"] % inputs[0].ndim:
        return right(case, [*inputs[:2], np.zeros_like(inputs[2])])
    return right(case, inputs)


@KIND.override(ops=("pad",), feature="constants", verdicts=WRONG_OUTPUT)
def fed_pad_axes_are_sorted_alone(case: Case, inputs: Sequence[Array]) -> Array:
    """Axes that are fed are sorted, but their pads stay in the order given."""
    axes, rank = case.params["axes"], inputs[0].ndim
    # Cropping, or copying from an axis, might not fit the axis that the pads move to.
    if (
        case.variant.fed_params
        and axes
        and case.params["mode"] == "constant"
        and min(case.params["pads"]) >= 0
    ):
        in_order = tuple(sorted(axis % rank for axis in axes))
        return right(replace(case, params={**case.params, "axes": in_order}), inputs)
    return right(case, inputs)


@KIND.override(ops=("trilu",), dtypes=FLOAT32)
def lower_triangle_multiplies_by_a_mask(case: Case, inputs: Sequence[Array]) -> Array:
    """The lower triangle is a product with a mask, so an infinity or NaN above it leaves NaN and not 0."""
    [x] = inputs
    output = right(case, inputs)
    if not case.params["upper"]:
        output[(right(case, [np.ones_like(x)]) == 0) & ~np.isfinite(x)] = np.nan
    return output


@KIND.override(ops=("depth_to_space",), feature="opsets")
def old_depth_to_space_ignores_its_mode(case: Case, inputs: Sequence[Array]) -> Array:
    """Opsets 11 and 12 share the kernel from before there was a mode, so CRD is run as DCR."""
    if case.variant.opset in (11, 12):
        return right(replace(case, params={**case.params, "mode": "DCR"}), inputs)
    return right(case, inputs)


@KIND.override(ops=("range",), dtypes=INTEGERS, verdicts=("wrong-shape",))
def falling_range_rounds_its_count_down(case: Case, inputs: Sequence[Array]) -> Array:
    """The count of a falling integer range is rounded down, so a last partial step loses its element."""
    start, limit, delta = (int(values.flat[0]) for values in inputs)
    output = right(case, inputs)
    return output[:-1].copy() if delta < 0 and (limit - start) % delta else output
