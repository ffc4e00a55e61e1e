"""The part of LiteRT's table for pools, convolutions and resize. Its images have their channels last."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import tflite

from opsweep.backend import Unsupported
from opsweep_cases.case import Case, CaseError
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import output_shape
from opsweep_cases.operators.conv import conv_windows
from opsweep_cases.operators.pool import pool_windows
from opsweep_cases.operators.resize import COORDINATES, scales_of
from opsweep_cases.windows import Window, slid, spread_out

CHANNELS_LAST, CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


class ImageNode(NamedTuple):
    name: str
    options: str
    fields: Mapping[str, int]
    # From the tensors of the case's inputs and of `sizes`, the node's inputs.
    inputs: Callable[[Sequence[int]], Sequence[int]] = tuple
    weight_axes: tuple[int, ...] = CHANNELS_LAST
    sizes: Sequence[Array] = ()


def _sliding(
    case: Case, windows: Sequence[Window], place: Callable[[Window, str], Window] = slid
) -> dict[str, int]:
    fields = {"StrideH": windows[0].stride, "StrideW": windows[1].stride}
    stated = case.params.get("auto_pad")
    is_padded = any(each.before or each.after or (place is slid and each.overhang) for each in windows)
    may_be_padded = case.variant.after and (stated == "SAME_LOWER" or case.params.get("ceil_mode"))
    if not (stated == "SAME_UPPER" or is_padded or may_be_padded):
        return {**fields, "Padding": tflite.Padding.VALID}
    with suppress(CaseError):
        is_same = all(each == place(Window(*each[:4]), "SAME_UPPER") for each in windows)
        if is_same and (stated == "SAME_UPPER" or not case.variant.after):
            return {**fields, "Padding": tflite.Padding.SAME}
    raise Unsupported("LiteRT's padding is VALID or SAME_UPPER")


def _pool(case: Case) -> ImageNode:
    [x], params = case.shapes, case.params
    windows = pool_windows(x, params) if params else [Window(extent, extent, outputs=1) for extent in x[2:]]
    if params.get("dilations") or params.get("with_indices"):
        raise Unsupported("LiteRT's pools have no dilation and no indices")
    if case.variant.after and not params:
        raise Unsupported("a pool's kernel cannot follow its input's shape")
    fields = {"FilterHeight": windows[0].kernel, "FilterWidth": windows[1].kernel, **_sliding(case, windows)}
    if params.get("count_include_pad") and fields["Padding"] == tflite.Padding.SAME:
        raise Unsupported("AVERAGE_POOL_2D does not count the padding")
    return ImageNode("MAX_POOL_2D" if "max" in case.op else "AVERAGE_POOL_2D", "Pool2DOptions", fields)


def _conv(case: Case) -> ImageNode:
    windows, (x, w, *_) = conv_windows(case.op, case.shapes, case.params), case.shapes
    dilations = {"DilationHFactor": windows[0].dilation, "DilationWFactor": windows[1].dilation}
    fields = _sliding(case, windows) | dilations
    if 1 < case.params["group"] == x[1]:
        fields["DepthMultiplier"] = w[0] // x[1]
        return ImageNode("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions", fields, weight_axes=(1, 2, 3, 0))
    if len(case.shapes) < 3:
        raise Unsupported("CONV_2D needs a bias")
    return ImageNode("CONV_2D", "Conv2DOptions", fields)


def _conv_transpose(case: Case) -> ImageNode:
    if case.params["dilations"] or case.params["group"] > 1 or case.variant.after:
        raise Unsupported("TRANSPOSE_CONV has no dilation and no groups, and is given its output's shape")
    windows = conv_windows(case.op, case.shapes, case.params)
    return ImageNode(
        "TRANSPOSE_CONV",
        "TransposeConvOptions",
        _sliding(case, windows, spread_out),
        lambda tensors: (tensors[-1], tensors[1], tensors[0], *tensors[2:-1]),
        (1, 2, 3, 0),
        [np.array(output_shape(case), np.int32)[[*CHANNELS_LAST]]],
    )


def _resize(case: Case) -> ImageNode:
    [x], params, sizes = case.shapes, case.params, output_shape(case)[2:]
    scales, coordinates = scales_of(x, params), params[COORDINATES]
    is_sized = params["sizes"] and params["keep_aspect_ratio_policy"] == "stretch"
    is_whole = tuple(extent * scale for extent, scale in zip(x[2:], scales[2:], strict=True)) == sizes
    if (
        scales[:2] != [1, 1]
        or not is_whole
        or (case.variant.after and not (is_sized and x[0] == case.variant.after[0][0]))
    ):
        raise Unsupported("LiteRT resizes the two spatial axes, to given sizes")
    if (
        params["mode"] == "cubic"
        or params["antialias"]
        or coordinates not in ("half_pixel", "asymmetric", "align_corners")
    ):
        raise Unsupported("LiteRT has no cubic mode, no antialias and three coordinate modes")
    is_nearest = params["mode"] == "nearest"
    if not is_nearest and case.dtypes[0] not in _BYTES_TOO:
        raise Unsupported(f"RESIZE_BILINEAR has no {case.dtypes[0]}")
    if is_nearest and params["nearest_mode"] != (
        "floor" if coordinates == "asymmetric" else "round_prefer_ceil"
    ):
        raise Unsupported("RESIZE_NEAREST_NEIGHBOR floors an asymmetric coordinate, and rounds the others")
    name = "ResizeNearestNeighbor" if is_nearest else "ResizeBilinear"
    return ImageNode(
        "RESIZE_NEAREST_NEIGHBOR" if is_nearest else "RESIZE_BILINEAR",
        f"{name}Options",
        {"AlignCorners": coordinates == "align_corners", "HalfPixelCenters": coordinates == "half_pixel"},
        sizes=[np.array(sizes, np.int32)],
    )


_BYTES_TOO = ("float32", "int8", "uint8")
# Each with the dtypes that the built-in kernels take.
WINDOWS: dict[str, tuple[Callable[[Case], ImageNode], Sequence[str]]] = {
    "max_pool": (_pool, _BYTES_TOO),
    **dict.fromkeys(("average_pool", "global_max_pool", "global_average_pool"), (_pool, ("float32",))),
    "conv": (_conv, ("float32",)),
    "conv_transpose": (_conv_transpose, ("float32",)),
    "resize": (_resize, (*_BYTES_TOO, "int32", "bfloat16")),
}


def image_node(case: Case) -> ImageNode:
    """Raises Unsupported."""
    if len(case.shapes[0]) != 4:
        raise Unsupported("this backend gives LiteRT images with two spatial axes only")
    return WINDOWS[case.op][0](case)
