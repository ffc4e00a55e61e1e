"""Which input elements each window reads, from the formulas in ONNX's Operators.md."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Params

# In place of an index.
PADDING, NOTHING = -1, -2


class _Setting(NamedTuple):
    extent: int
    offsets: Array  # of a window's elements from its first
    stride: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return int(self.offsets[-1]) + 1


def _settings(extents: Shape, kernel: Sequence[int], params: Params) -> list[_Setting]:
    count = len(extents)
    strides, dilations = (params[name] or [1] * count for name in ("strides", "dilations"))
    pads = params["pads"] or [0] * 2 * count
    return [
        _Setting(extents[at], np.arange(kernel[at]) * dilations[at], strides[at], pads[at], pads[at + count])
        for at in range(count)
    ]


def _split(total: int, params: Params) -> tuple[int, int]:
    less, more = total // 2, (total + 1) // 2
    return (less, more) if params["auto_pad"] == "SAME_UPPER" else (more, less)


def sliding_taps(extents: Shape, kernel: Sequence[int], params: Params) -> list[Array]:
    """For each axis, a row for each output: where its window's elements lie."""
    taps = []
    for axis in _settings(extents, kernel, params):
        before, after = axis.before, axis.after
        if params["auto_pad"] in ("SAME_UPPER", "SAME_LOWER"):
            outputs = -(-axis.extent // axis.stride)
            before, after = _split((outputs - 1) * axis.stride + axis.span - axis.extent, params)
        last_start = axis.extent + after - axis.span
        if params.get("ceil_mode"):
            last_start = min(last_start + axis.stride - 1, axis.extent - 1)
        places = np.arange(-before, last_start + 1, axis.stride)[:, None] + axis.offsets
        outside = np.where(places < axis.extent + after, PADDING, NOTHING)
        taps.append(np.where((places >= 0) & (places < axis.extent), places, outside))
    return taps


def spreading_taps(extents: Shape, kernel: Sequence[int], params: Params) -> list[Array]:
    """The same for ConvTranspose: input i and weight k add to output i * stride + k * dilation."""
    taps = []
    for at, axis in enumerate(_settings(extents, kernel, params)):
        whole = axis.stride * (axis.extent - 1) + axis.span + (params["output_padding"] or [0] * 3)[at]
        before, after = axis.before, axis.after
        if params["output_shape"]:
            before, after = _split(whole - params["output_shape"][at], params)
        elif params["auto_pad"] in ("SAME_UPPER", "SAME_LOWER"):
            before, after = _split(whole - axis.extent * axis.stride, params)
        places, rest = np.divmod(np.arange(before, whole - after)[:, None] - axis.offsets, axis.stride)
        taps.append(np.where((rest == 0) & (places >= 0) & (places < axis.extent), places, PADDING))
    return taps


def joined(taps: Sequence[Array], extents: Shape) -> Array:
    """Over all spatial axes at once: for each output place, the flat indices in one channel that it reads."""
    flat = np.zeros((1, 1), np.intp)
    for own, extent in zip(taps, extents, strict=True):
        outer, inner = flat[:, None, :, None], own[None, :, None, :]
        both = np.where((outer < 0) | (inner < 0), np.minimum(outer, inner), outer * extent + inner)
        flat = both.reshape(len(flat) * len(own), -1)
    return flat


def channels_of(x: Array) -> Array:
    """A row for each channel of each image."""
    return x.reshape(prod(x.shape[:2]), prod(x.shape[2:]))
