"""Plans a launch on the host: drops axes of extent 1, merges the rest where it can, and packs a Plan."""

import struct
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from opsweep.backend import Unsupported
from opsweep.backends.device.base import Tensor
from opsweep.backends.geometry import View, sliced
from opsweep_cases.case import Case, Shape
from opsweep_cases.dtypes import numpy_dtype
from opsweep_cases.operators.arm import MAX_PYRAMID_LEVELS, ROUNDINGS
from opsweep_cases.operators.chain import slices_of
from opsweep_cases.operators.movement import permutation
from opsweep_cases.operators.reduce import reduced_axes

PLAN_HEADER = Path(__file__).with_name("plan.h")

# In the order of plan.h's enum.
GENERAL_OPS = (
    *("add", "sub", "mul", "min", "max", "div", "pow", "squared_diff", "prelu"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "equal", "greater", "less"),
)

_MAX_RANK = 8
_MAX_INPUTS = 3
_GEOMETRY = struct.Struct(f"={5 + _MAX_RANK * (1 + _MAX_INPUTS) + _MAX_INPUTS}q")
_OPTIONS = struct.Struct("=4q4f")
PLAN_BYTES = _GEOMETRY.size + _OPTIONS.size
# plan.h's TERM_EXTENT and TERM_STRIDE.
_TERM_AXES, _TERM_AXES_OFFSET = struct.Struct(f"={2 * _MAX_RANK}q"), 8 * (3 + 2 * _MAX_RANK)
_OFFSETS = itemgetter("x_offset", "slope_offset", "out_offset")
_SCALES = itemgetter("x_scale", "slope_scale", "out_scale")

Layout = tuple[Shape, tuple[int, ...]]  # a shape and its strides
# A Launch's width, items and leap_items, and its plan up to the options.
Geometry = tuple[int, int, int, bytes]


class Axis(NamedTuple):
    extent: int
    strides: tuple[int, ...]  # one for each input


class Launch(NamedTuple):
    kernel: str
    width: int  # elements for each work item
    items: int
    leap_items: int  # see plan.h
    tensors: Sequence[Tensor]  # the output, then the inputs
    plan: bytes


def broadcast_axes(output: Shape, views: Sequence[Layout]) -> list[Axis]:
    """The output's axes, innermost first. An input that lacks one, or has extent 1, stays put on it."""
    return [
        Axis(
            output[-at],
            tuple([strides[-at] if at <= len(shape) and shape[-at] != 1 else 0 for shape, strides in views]),
        )
        for at in range(1, len(output) + 1)
    ]


def squeeze(axes: list[Axis]) -> list[Axis]:
    return [axis for axis in axes if axis.extent != 1]


def merge(axes: list[Axis]) -> list[Axis]:
    """Joins neighbours along which every input just carries on."""
    merged = axes[:1]
    for outer in axes[1:]:
        inner = merged[-1]
        if outer.strides == tuple([stride * inner.extent for stride in inner.strides]):
            merged[-1] = Axis(inner.extent * outer.extent, inner.strides)
        else:
            merged.append(outer)
    return merged


def _items_per_thread(items: int, width: int) -> int:
    """Enough to repay the divisions that locate the first, while 2^18 threads remain to fill the GPU.

    Even a small case gets a few, so that the sweep's cases take the path that large ones do.
    """
    return min(max(items >> 18, 4), 8 if width > 1 else 32)


# Many shapes merge to the same axes.
@lru_cache(maxsize=1 << 13)
def _pack(axes: tuple[Axis, ...], vector_width: int) -> Geometry:
    extents = [axis.extent for axis in axes]
    width = vector_width if extents[0] >= vector_width else 1
    items_per_row = (extents[0] + width - 1) // width
    items = items_per_row * prod(extents[1:])
    padding = [0] * (_MAX_RANK - len(axes))
    numbers = [items, items_per_row, len(axes), *extents, *padding]
    for strides in zip(*[axis.strides for axis in axes], strict=True):
        numbers += [*strides, *padding]
    unused = [0] * (_MAX_INPUTS - len(axes[0].strides))
    numbers += unused * _MAX_RANK

    # A lone row is not leapt along, since its tail is shorter than its other items.
    leap = -(-extents[-1] // _items_per_thread(items, width))
    rows = leap * prod(extents[1:-1])
    leap_items = rows * items_per_row if len(axes) > 1 else items
    numbers += [leap_items, rows * extents[0], *[leap * stride for stride in axes[-1].strides], *unused]
    return width, items, leap_items, _GEOMETRY.pack(*numbers)


@lru_cache(maxsize=1 << 13)
def _merged_axes(output: Shape, views: tuple[Layout, ...]) -> tuple[Axis, ...]:
    axes = merge(squeeze(broadcast_axes(output, views)))
    return tuple(axes or [Axis(1, (0,) * len(views))])


@lru_cache(maxsize=1 << 15)
def _geometry(output: Shape, views: tuple[Layout, ...], vector_width: int) -> Geometry:
    return _pack(_merged_axes(output, views), vector_width)


@lru_cache(maxsize=1 << 10)
def _options(options: tuple[int, ...] = (), scales: tuple[float, ...] = ()) -> bytes:
    return _OPTIONS.pack(*[*options, 0, 0, 0, 0][:4], *[*scales, 0, 0, 0, 0][:4])


_NO_OPTIONS = _options()
_PLAIN_OPTIONS = {"where": _NO_OPTIONS} | {op: _options((code,)) for code, op in enumerate(GENERAL_OPS)}


def _operator_options(op: str, params: Mapping[str, Any]) -> bytes:
    if op == "chain":
        return _options(tuple([GENERAL_OPS.index(step["op"]) for step in params["steps"]]))
    if op == "quantized_prelu":
        return _options(_OFFSETS(params), _SCALES(params))
    saturate = params["overflow"] == "saturate"
    if op == "arithmetic_add":
        return _options((saturate,))
    # As a whole number over a power of two, the scale needs no doubles on the device.
    multiplier, divisor = params["scale"].as_integer_ratio()
    rounding = ROUNDINGS.index(params["rounding"])
    return _options((saturate, rounding, multiplier, divisor.bit_length() - 1), (params["scale"],))


def kernel_for(case: Case) -> str:
    return "strided_copy" if slices_of(case) or case.op == "transpose" else case.op


def _plan_slices(case: Case, inputs: Sequence[Tensor], output: Tensor, vector_width: int) -> Launch:
    [(buffer, offset, shape, strides, dtype)] = inputs
    view = View(shape, strides)
    for params in slices_of(case):
        view = sliced(view, params)
    first = Tensor(buffer, offset + view.start * numpy_dtype(dtype).itemsize, shape, strides, dtype)
    width, items, leap_items, geometry = _geometry(output.shape, (view[:2],), vector_width)
    return Launch(kernel_for(case), width, items, leap_items, (output, first), geometry + _NO_OPTIONS)


def _plan_pyramid(case: Case, inputs: Sequence[Tensor], output: Tensor, vector_width: int) -> Launch:
    rows, columns = output.shape
    width, items, _, geometry = _pack((Axis(columns, (0,)), Axis(rows, (0,))), 1)
    unused = [inputs[-1]] * (1 + MAX_PYRAMID_LEVELS - len(inputs))
    return Launch(
        case.op, width, items, items, (output, *inputs, *unused), geometry + _options((len(inputs) - 1,))
    )


def _plan_broadcast(case: Case, inputs: Sequence[Tensor], output: Tensor, vector_width: int) -> Launch:
    views = tuple([(tensor.shape, tensor.strides) for tensor in inputs])
    width, items, leap_items, geometry = _geometry(output.shape, views, vector_width)
    return Launch(case.op, width, items, leap_items, (output, *inputs), geometry + broadcast_options(case))


def broadcast_options(case: Case) -> bytes:
    """The end of the plan for an operator that broadcasts."""
    return _PLAIN_OPTIONS.get(case.op) or _operator_options(case.op, case.params)


def _plan_transpose(case: Case, inputs: Sequence[Tensor], output: Tensor, vector_width: int) -> Launch:
    """A copy that takes the input's strides in another order."""
    [source] = inputs
    strides = tuple([source.strides[axis] for axis in permutation(len(source.shape), case.params)])
    width, items, leap_items, geometry = _geometry(output.shape, ((output.shape, strides),), vector_width)
    return Launch(kernel_for(case), width, items, leap_items, (output, source), geometry + _NO_OPTIONS)


def _plan_sum(case: Case, inputs: Sequence[Tensor], output: Tensor, vector_width: int) -> Launch:
    """The kept axes lead to each output's first term, as in a copy, and the reduced ones to the rest."""
    [source] = inputs
    reduced = reduced_axes(len(source.shape), case.params)
    kept = [axis for axis in range(len(source.shape)) if axis not in reduced]
    outer, inner = (
        (tuple([source.shape[axis] for axis in axes]), tuple([source.strides[axis] for axis in axes]))
        for axes in (kept, reduced)
    )
    width, items, leap_items, geometry = _geometry(outer[0], (outer,), vector_width)
    terms, plan = _merged_axes(inner[0], (inner,)), bytearray(geometry)
    padding = [0] * (_MAX_RANK - len(terms))
    extents, strides = [axis.extent for axis in terms], [axis.strides[0] for axis in terms]
    _TERM_AXES.pack_into(plan, _TERM_AXES_OFFSET, *extents, *padding, *strides, *padding)
    options = _options((len(terms), prod(extents)))
    return Launch(case.op, width, items, leap_items, (output, source), bytes(plan) + options)


def _plan_chain(case: Case, inputs: Sequence[Tensor], output: Tensor, vector_width: int) -> Launch:
    """Both steps are one launch."""
    return (_plan_slices if slices_of(case) else _plan_broadcast)(case, inputs, output, vector_width)


PLANNERS = {
    **dict.fromkeys(
        (*GENERAL_OPS, "where", "pixelwise_mul", "arithmetic_add", "quantized_prelu"), _plan_broadcast
    ),
    "strided_slice": _plan_slices,
    "laplacian_reconstruct": _plan_pyramid,
    "chain": _plan_chain,
    "transpose": _plan_transpose,
    "reduce_sum": _plan_sum,
}


def plan_launch(case: Case, inputs: Sequence[Tensor], output: Tensor, vector_width: int) -> Launch:
    """For an output that is not empty."""
    if (planner := PLANNERS.get(case.op)) is None:
        raise Unsupported(f"there is no kernel for {case.op}")
    return planner(case, inputs, output, vector_width)
