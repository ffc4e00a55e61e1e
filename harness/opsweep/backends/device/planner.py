"""Plans a launch on the host: drops axes of extent 1, merges the rest where it can, and packs a Plan."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import NamedTuple

from opsweep.backends.device.base import Tensor
from opsweep.backends.geometry import View, sliced, slices_of
from opsweep_cases.case import Case, Shape
from opsweep_cases.dtypes import numpy_dtype
from opsweep_cases.operators import FLOAT_CHAIN_OPS, MAX_PYRAMID_LEVELS, ROUNDINGS

PLAN_HEADER = Path(__file__).with_name("plan.h")

_MAX_RANK = 8
_MAX_INPUTS = 3
_GEOMETRY = struct.Struct(f"={3 + _MAX_RANK * (1 + _MAX_INPUTS)}q")
_OPTIONS = struct.Struct("=4q4f")
PLAN_BYTES = _GEOMETRY.size + _OPTIONS.size


class Axis(NamedTuple):
    extent: int
    strides: tuple[int, ...]  # one for each input


class Launch(NamedTuple):
    kernel: str
    width: int  # elements for each work item
    items: int
    tensors: Sequence[Tensor]  # the output, then the inputs
    plan: bytes


def broadcast_axes(output: Shape, views: Sequence[tuple[Shape, tuple[int, ...]]]) -> list[Axis]:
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


def _pack(axes: Sequence[Axis], vector_width: int) -> tuple[int, int, bytes]:
    extents = [axis.extent for axis in axes]
    width = vector_width if extents[0] >= vector_width else 1
    items_per_row = (extents[0] + width - 1) // width
    items = items_per_row * prod(extents[1:])
    padding = [0] * (_MAX_RANK - len(axes))
    numbers = [items, items_per_row, len(axes), *extents, *padding]
    for strides in zip(*[axis.strides for axis in axes], strict=True):
        numbers += [*strides, *padding]
    numbers += [0] * (_MAX_RANK * (_MAX_INPUTS - len(axes[0].strides)))
    return width, items, _GEOMETRY.pack(*numbers)


@lru_cache(maxsize=1 << 15)
def _geometry(
    output: Shape, views: tuple[tuple[Shape, tuple[int, ...]], ...], vector_width: int
) -> tuple[int, int, bytes]:
    axes = merge(squeeze(broadcast_axes(output, views)))
    return _pack(axes or [Axis(1, (0,) * len(views))], vector_width)


def _options(options: Sequence[int] = (), scales: Sequence[float] = ()) -> bytes:
    return _OPTIONS.pack(*[*options, 0, 0, 0, 0][:4], *[*scales, 0, 0, 0, 0][:4])


_NO_OPTIONS = _options()


def _operator_options(case: Case) -> bytes:
    params = case.params
    if not params:
        return _NO_OPTIONS
    if case.op == "chain":
        return _options([FLOAT_CHAIN_OPS.index(step["op"]) for step in params["steps"]])
    if case.op == "quantized_prelu":
        names = ("x", "slope", "out")
        return _options(
            [params[f"{name}_offset"] for name in names], [params[f"{name}_scale"] for name in names]
        )
    saturate = params["overflow"] == "saturate"
    if case.op == "arithmetic_add":
        return _options([saturate])
    # As a whole number over a power of two, the scale needs no doubles on the device.
    multiplier, divisor = params["scale"].as_integer_ratio()
    rounding = ROUNDINGS.index(params["rounding"])
    return _options([saturate, rounding, multiplier, divisor.bit_length() - 1], [params["scale"]])


def plan_launch(case: Case, inputs: Sequence[Tensor], output: Tensor, vector_width: int) -> Launch:
    """For an output that is not empty."""
    if slices := slices_of(case):
        [source] = inputs
        view = View(source.shape, source.strides)
        for params in slices:
            view = sliced(view, params)
        source = source._replace(offset=source.offset + view.start * numpy_dtype(source.dtype).itemsize)
        width, items, geometry = _geometry(output.shape, ((view.shape, view.strides),), vector_width)
        return Launch("strided_copy", width, items, (output, source), geometry + _NO_OPTIONS)
    if case.op == "laplacian_reconstruct":
        rows, columns = output.shape
        width, items, geometry = _pack([Axis(columns, (0,)), Axis(rows, (0,))], 1)
        unused = [inputs[-1]] * (1 + MAX_PYRAMID_LEVELS - len(inputs))
        return Launch(
            case.op, width, items, (output, *inputs, *unused), geometry + _options([len(inputs) - 1])
        )
    views = tuple([(tensor.shape, tensor.strides) for tensor in inputs])
    width, items, geometry = _geometry(output.shape, views, vector_width)
    return Launch(case.op, width, items, (output, *inputs), geometry + _operator_options(case))
