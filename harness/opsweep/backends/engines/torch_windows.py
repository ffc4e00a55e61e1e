"""The part of torch's table for pools, convolutions and resize."""

from collections.abc import Sequence

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.engines.expressions import Table
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import dtype_of, output_shape
from opsweep_cases.operators.conv import conv_windows
from opsweep_cases.operators.pool import pool_windows
from opsweep_cases.operators.resize import COORDINATES, scales_of
from opsweep_cases.windows import Window

_F = "torch.nn.functional"
_NEAREST = {("asymmetric", "floor"): "nearest", ("half_pixel", "round_prefer_ceil"): "nearest-exact"}


def _settings(case: Case, windows: Sequence[Window]) -> str:
    if any(each.before != each.after for each in windows):
        raise Unsupported("torch pads both ends of an axis alike")
    if case.variant.after and case.params["auto_pad"].startswith("SAME"):
        raise Unsupported("torch's pads cannot follow the input's shape")
    return f"stride={[each.stride for each in windows]}, padding={[each.before for each in windows]}"


def _dilation(windows: Sequence[Window]) -> str:
    return f"dilation={[each.dilation for each in windows]}"


def _pool(case: Case, name: str) -> tuple[str, list[Window]]:
    windows = pool_windows(case.shapes[0], case.params)
    if any(2 * each.before > each.kernel for each in windows):
        raise Unsupported("torch pads a pool by half of its kernel at most")
    settings = f"{{kernel_shape}}, {_settings(case, windows)}, ceil_mode={bool(case.params['ceil_mode'])}"
    return f"{_F}.{name}{len(windows)}d({{0}}, {settings}", windows


def _max_pool(case: Case) -> str:
    if dtype_of(case) not in FLOATS:
        raise UnsupportedTypes("torch pools integers only on the CPU, and only on some numbers of axes")
    start, windows = _pool(case, "max_pool")
    if case.params["output"] and (case.shapes[0][:2] != (1, 1) or case.params["storage_order"]):
        raise Unsupported("torch's indices count from the start of each channel, in row-major order")
    indices = ", return_indices=True)[{output}]" if case.params["with_indices"] else ")"
    return f"{start}, {_dilation(windows)}{indices}"


def _average_pool(case: Case) -> str:
    start, _ = _pool(case, "avg_pool")
    if case.params["dilations"]:
        raise Unsupported("torch's average pools have no dilation")
    return f"{start}, count_include_pad={bool(case.params['count_include_pad'])})"


def _conv(case: Case) -> str:
    windows, operands = (
        conv_windows(case.op, case.shapes, case.params),
        "{0}, {1}" + ", {2}" * len(case.shapes[2:]),
    )
    if case.op == "conv_transpose":
        settings = f"{_settings(case, windows)}, output_padding={case.params['output_padding'] or 0}"
    elif case.params["auto_pad"] == "SAME_UPPER" and not case.params["strides"]:
        settings = 'padding="same"'
    else:
        settings = _settings(case, windows)
    return f"{_F}.{case.op}{len(windows)}d({operands}, {settings}, {_dilation(windows)}, groups={{group}})"


def _method(case: Case, axis_count: int) -> str:
    params, coordinates = case.params, case.params[COORDINATES]
    if params["mode"] == "nearest":
        if (name := _NEAREST.get((coordinates, params["nearest_mode"]))) is None:
            raise Unsupported("torch's nearest floors an asymmetric coordinate, or rounds a half pixel up")
        return f"mode={name!r}"
    if coordinates not in ("half_pixel", "align_corners"):
        raise Unsupported("torch interpolates between half pixels or aligned corners")
    smooths, is_cubic = params["antialias"], params["mode"] == "cubic"
    if axis_count != 2 and (smooths or is_cubic):
        raise Unsupported("torch's cubic mode and its antialias are for two spatial axes")
    # With antialias it follows Pillow.
    if params["exclude_outside"] != smooths or (
        is_cubic and params["cubic_coeff_a"] != (-0.75, -0.5)[smooths]
    ):
        raise Unsupported("torch's antialias settles its cubic coefficient and what lies outside")
    if smooths and (coordinates == "align_corners" or dtype_of(case) in ("float16", "bfloat16")):
        raise Unsupported("torch's antialias follows Pillow's half pixels, in float32 and float64")
    name = ("", "bi", "tri")[axis_count - 1] + params["mode"]
    return f"mode={name!r}, align_corners={coordinates == 'align_corners'}, antialias={bool(smooths)}"


def _resize(case: Case) -> str:
    [x], scales = case.shapes, scales_of(case.shapes[0], case.params)
    if dtype_of(case) not in FLOATS and (dtype_of(case), case.params["mode"]) != ("uint8", "nearest"):
        raise Unsupported("torch interpolates floats, and picks the nearest of uint8")
    if not 3 <= len(x) <= 5 or scales[:2] != [1, 1]:
        raise Unsupported("torch resizes one to three spatial axes")
    if case.params["keep_aspect_ratio_policy"] != "stretch":
        raise Unsupported("torch has no policy for the aspect ratio")
    by_scale = f"scale_factor={list(map(float, scales[2:]))}"
    target = f"size={output_shape(case)[2:]}" if case.params["sizes"] else by_scale
    return f"{_F}.interpolate({{0}}, {target}, {_method(case, len(x) - 2)})"


WINDOWS: Table = {
    "max_pool": _max_pool,
    "average_pool": _average_pool,
    "global_max_pool": lambda case: f"{_F}.adaptive_max_pool{len(case.shapes[0]) - 2}d({{0}}, 1)",
    "global_average_pool": lambda case: f"{_F}.adaptive_avg_pool{len(case.shapes[0]) - 2}d({{0}}, 1)",
    "conv": _conv,
    "conv_transpose": _conv,
    "resize": _resize,
}
