"""The part of ncnn's table for layers that take an image. The ids are those of its operators.md."""

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from opsweep.backend import Unsupported
from opsweep.backends.engines.ncnn_network import FLOAT32_FOLLOWS, LayerParams
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import output_shape
from opsweep_cases.operators.conv import conv_windows
from opsweep_cases.operators.pool import pool_windows
from opsweep_cases.operators.resize import COORDINATES, scales_of
from opsweep_cases.windows import Window

# Of a window's fields, for w, h and d.
_POOL_IDS = {"kernel": (1, 11, 21), "stride": (2, 12, 22), "before": (3, 13, 23), "after": (14, 15, 16)}
_CONV_IDS = {
    "kernel": (1, 11, 21),
    "dilation": (2, 12, 22),
    "stride": (3, 13, 23),
    "before": (4, 14, 24),
    "after": (15, 16, 17),
}
_OUTPUT_PAD_IDS = (18, 19, 20)
_POOL_PAD_MODES = {"SAME_UPPER": 2, "SAME_LOWER": 3}
_CONV_PADS = {"SAME_UPPER": -233, "SAME_LOWER": -234}


class ImageLayer(NamedTuple):
    kind: str
    params: LayerParams
    # From the inputs after x, what the model file holds.
    weights: Callable[..., Sequence[Array]] = lambda *given: given


def _by_axis(windows: Sequence[Window], ids: dict[str, tuple[int, int, int]]) -> dict[int, int]:
    return {
        own[at]: getattr(each, name) for at, each in enumerate(reversed(windows)) for name, own in ids.items()
    }


def _for_rank(kind: str, case: Case) -> str:
    return kind + {3: "1D", 4: "", 5: "3D"}[len(case.shapes[0])]


def _pool(case: Case) -> ImageLayer:
    kind, params, is_average = _for_rank("Pooling", case), case.params, int("average" in case.op)
    if not params:
        return ImageLayer(kind, {0: is_average, 4: 1})
    if params["dilations"] or params.get("with_indices"):
        raise Unsupported("Pooling has no dilation and no indices")
    windows = pool_windows(case.shapes[0], params)
    if mode := _POOL_PAD_MODES.get(params["auto_pad"]):
        windows = [each._replace(before=0, after=0) for each in windows]
    own = {0: is_average, 5: mode or 1 - params["ceil_mode"], 6: params.get("count_include_pad", 0)}
    return ImageLayer(kind, own | _by_axis(windows, _POOL_IDS))


def _conv(case: Case) -> ImageLayer:
    windows, groups = conv_windows(case.op, case.shapes, case.params), case.params["group"]
    own = {0: output_shape(case)[1], 5: len(case.shapes) - 2, 6: prod(case.shapes[1])}
    own |= {7: groups} if groups > 1 else {}
    if case.op == "conv_transpose":
        if case.variant.after and case.params["output_shape"]:
            raise Unsupported("Deconvolution's pads are given here, and cannot follow its input's shape")
        own |= dict(zip(_OUTPUT_PAD_IDS, reversed(case.params["output_padding"] or ()), strict=False))
    elif pad := _CONV_PADS.get(case.params["auto_pad"]):
        windows = [each._replace(before=pad, after=pad) for each in windows]
    kind = ("Convolution" if case.op == "conv" else "Deconvolution") + "DepthWise" * (groups > 1)

    def weights(w: Array, *bias: Array) -> Sequence[Array]:
        if case.op == "conv_transpose":  # ncnn has each group's output channels first
            w = w.reshape(groups, -1, *w.shape[1:]).swapaxes(1, 2).copy()
        return FLOAT32_FOLLOWS, w, *bias

    return ImageLayer(_for_rank(kind, case), own | _by_axis(windows, _CONV_IDS), weights)


def _resize(case: Case) -> ImageLayer:
    [x], params = case.shapes, case.params
    scales, coordinates = scales_of(x, params), params[COORDINATES]
    if len(x) != 4 or scales[:2] != [1, 1] or params["keep_aspect_ratio_policy"] != "stretch":
        raise Unsupported("Interp resizes two spatial axes, each as it is told")
    if params["mode"] == "nearest" and (coordinates, params["nearest_mode"]) != ("asymmetric", "floor"):
        raise Unsupported("Interp's nearest mode floors an asymmetric coordinate")
    is_plain = not params["antialias"] and not params["exclude_outside"] and params["cubic_coeff_a"] == -0.75
    if params["mode"] != "nearest" and not (is_plain and coordinates in ("half_pixel", "align_corners")):
        raise Unsupported("Interp goes by half pixels or aligned corners, with a = -0.75 and no antialias")
    own = {
        0: 1 + ("nearest", "linear", "cubic").index(params["mode"]),
        6: int(coordinates == "align_corners"),
    }
    if params["sizes"]:
        return ImageLayer("Interp", own | dict(zip((3, 4), output_shape(case)[2:], strict=True)))
    return ImageLayer(
        "Interp", {**own, 1: np.float32(scales[2]).tobytes(), 2: np.float32(scales[3]).tobytes()}
    )


def _blocks(case: Case) -> ImageLayer:
    # In mode 1 the place within a block varies more slowly than the channel.
    params = {0: case.params["blocksize"], 1: int(case.params.get("mode") != "CRD")}
    return ImageLayer(WINDOWS[case.op][1], params)


def _by_channel(case: Case) -> LayerParams:
    return {0: case.shapes[0][1], 1: np.float32(case.params["epsilon"]).tobytes()}


def _batch_norm(case: Case) -> ImageLayer:
    return ImageLayer(
        "BatchNorm", _by_channel(case), lambda scale, bias, mean, variance: (scale, mean, variance, bias)
    )


def _instance_norm(case: Case) -> ImageLayer:
    if len(case.shapes[0]) < 4:
        raise Unsupported("InstanceNorm needs channels, which a Mat has from rank 3")
    return ImageLayer("InstanceNorm", _by_channel(case))


# Each with the layer that must have a path for the case's dtype.
WINDOWS: dict[str, tuple[Callable[[Case], ImageLayer], str]] = {
    **dict.fromkeys(
        ("max_pool", "average_pool", "global_max_pool", "global_average_pool"), (_pool, "Pooling")
    ),
    "conv": (_conv, "Convolution"),
    "conv_transpose": (_conv, "Deconvolution"),
    "resize": (_resize, "Interp"),
    "depth_to_space": (_blocks, "PixelShuffle"),
    "space_to_depth": (_blocks, "Reorg"),
    "batch_normalization": (_batch_norm, "BatchNorm"),
    "instance_normalization": (_instance_norm, "InstanceNorm"),
}


def image_layer(case: Case) -> ImageLayer:
    """Raises Unsupported."""
    if len(case.shapes[0]) < 5 and {
        shapes[0][0] for shapes in (case.shapes, case.variant.after or case.shapes)
    } != {1}:
        raise Unsupported("only an input of rank 5 brings a batch axis")
    return WINDOWS[case.op][0](case)


def reshapes(case: Case) -> tuple[LayerParams, LayerParams]:
    """For the layers that drop a batch axis of 1, and bring it back. In them 0 keeps an extent."""
    rank, is_global = len(case.shapes[0]), not case.params
    if rank == 5:
        return {}, {0: 1, 1: 1, 11: 1, 2: -1} if is_global else {}
    kept = int(is_global)
    if rank == 2:
        return {0: -1}, {0: -1, 1: 1}
    if rank == 3:
        return {0: 0, 1: -1}, {0: kept, 1: -1, 2: 1}
    return {0: 0, 1: 0, 2: -1}, {0: kept, 1: kept, 11: -1, 2: 1}
