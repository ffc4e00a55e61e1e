"""Where the windows of a pool or a convolution lie. A tensor is N x C x spatial axes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from opsweep_cases.case import Params, Shape, require
from opsweep_cases.definition import Values
from opsweep_cases.parameters import Choice, Integers
from opsweep_cases.traits.general import Traits, present

AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
WINDOW_PARAMETERS = (
    Integers("strides", default=None),
    Integers("dilations", default=None),
    Integers("pads", default=None),
    Choice("auto_pad", AUTO_PADS, default="NOTSET"),
)
# What each list holds for an axis where it is left out.
_FILLERS = {"strides": 1, "dilations": 1, "pads": 0, "output_padding": 0}
_PER_AXIS = (*_FILLERS, "kernel_shape", "output_shape")
_MAX_SETTING = 2**20

IMAGE_NUMBERS = {
    "spatial_axes": "the number of spatial axes",
    "batch": "the batch size",
    "channels": "the number of input channels",
}
WINDOW_NUMBERS = {
    **IMAGE_NUMBERS,
    "kernel": "the kernel's largest extent",
    "window_stride": "the stride",
    "dilation": "the dilation",
}
WINDOW_FLAGS = {
    "same_padding": ("the padding is SAME", "the padding is not SAME"),
    "padded": ("there is padding", "there is no padding"),
    "uneven_pads": ("an axis's two pads differ", "each axis's two pads are equal"),
    "wide_pad": ("a pad is as wide as the kernel", "each pad is narrower than the kernel"),
    "long_window": ("a window is longer than its axis", "no window is longer than its axis"),
    "stride_past_window": ("the stride is longer than the window", "the stride is no longer than the window"),
}
WINDOW_WORDS = {"auto_pad": "auto_pad"}


class Window(NamedTuple):
    """On one axis. A transposed convolution's pads are cut from its output."""

    extent: int
    kernel: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    outputs: int = 0

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def overhang(self) -> int:
        """How far `ceil_mode` lets the last window reach past the padding."""
        return max((self.outputs - 1) * self.stride + self.span - self.before - self.extent - self.after, 0)

    def _padded_by(self, total: int, auto_pad: str) -> "Window":
        require(total >= 0, "these parameters ask for a negative pad, which ONNX does not define")
        before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        return self._replace(before=before, after=total - before)


@lru_cache(maxsize=1 << 14)
def slid(window: Window, auto_pad: str, ceil_mode: int = 0) -> Window:
    """With its pads and its number of outputs. Raises CaseError."""
    extent, stride = window.extent, window.stride
    if auto_pad.startswith("SAME"):
        window = window._padded_by((extent - 1) // stride * stride + window.span - extent, auto_pad)
    room = extent + window.before + window.after - window.span
    require(room >= 0, "a window is longer than its padded axis")
    require(
        not (ceil_mode and auto_pad == "VALID" and room % stride),
        "ONNX's text and its shape inference differ on VALID with ceil_mode",
    )
    outputs = 1 + (-(-room // stride) if ceil_mode else room // stride)
    starts_in_padding = ceil_mode and (outputs - 1) * stride >= extent + window.before
    return window._replace(outputs=outputs - bool(starts_in_padding))


@lru_cache(maxsize=1 << 14)
def spread_out(window: Window, auto_pad: str, output_padding: int = 0, size: int = 0) -> Window:
    """The same, for a transposed convolution. `size` is from `output_shape`."""
    is_same = auto_pad.startswith("SAME")
    require(output_padding < window.stride, "output_padding must be below the stride")
    require(
        not (is_same and output_padding),
        "ONNX's text and its shape inference differ on SAME with output_padding",
    )
    require(not 0 < size < window.extent, "ONNX's shape inference refuses an output_shape below the input's")
    whole = (window.extent - 1) * window.stride + window.span + output_padding
    if size or is_same:
        window = window._padded_by(whole - (size or window.extent * window.stride), auto_pad)
    require(whole > window.before + window.after, "the pads leave no output")
    return window._replace(outputs=whole - window.before - window.after)


def per_axis(params: Values, name: str, count: int) -> Sequence[int]:
    """Raises CaseError."""
    least, values = _FILLERS.get(name, 1), params.get(name)
    if values is None:
        return (_FILLERS.get(name, 0),) * count
    require(len(values) == count, f"{name} needs {count} numbers for these spatial axes")
    require(all(least <= each <= _MAX_SETTING for each in values), f"each of {name} is from {least} to 2^20")
    return values


def spatial_extents(x: Shape) -> Shape:
    require(3 <= len(x) <= 5, "x needs a batch axis, a channel axis, and one to three spatial axes")
    require(all(x[1:]), "only the batch axis may be empty")
    return x[2:]


def stated_windows(x: Shape, kernel: Sequence[int], params: Values) -> list[Window]:
    """As the params state them, before `slid` or `spread_out`. Raises CaseError."""
    count = len(spatial_extents(x))
    require(len(kernel) == count and all(kernel), f"the kernel needs {count} extents above 0")
    require(params["pads"] is None or params["auto_pad"] == "NOTSET", "pads cannot go with auto_pad")
    strides, dilations = (per_axis(params, name, count) for name in ("strides", "dilations"))
    pads = per_axis(params, "pads", 2 * count)
    return list(map(Window, x[2:], kernel, strides, dilations, pads[:count], pads[count:]))


def stating(windows: Sequence[Window], **lists: Sequence[int]) -> dict[str, tuple[int, ...]]:
    """The params that state these windows, less the lists that say nothing."""
    _, _, strides, dilations, before, after, _ = zip(*windows, strict=True)
    lists = {"strides": strides, "dilations": dilations, "pads": before + after, **lists}
    return {name: tuple(own) for name, own in lists.items() if {*own} != {_FILLERS.get(name, 0)}}


def image_traits(x: Shape) -> Traits:
    return {"spatial_axes": len(x) - 2, "batch": x[0], "channels": x[1]}


def window_traits(windows: Sequence[Window], params: Values) -> Traits:
    own = {
        "kernel": max(each.kernel for each in windows),
        "window_stride": max(each.stride for each in windows),
        "dilation": max(each.dilation for each in windows),
        "same_padding": params["auto_pad"].startswith("SAME"),
        "padded": any(each.before or each.after for each in windows),
        "uneven_pads": any(each.before != each.after for each in windows),
        "wide_pad": any(max(each.before, each.after) >= each.kernel for each in windows),
        "long_window": any(each.span > each.extent for each in windows),
        "stride_past_window": any(each.stride > each.span for each in windows),
    }
    return present(own.items())


def without_spatial_axis(params: Values, axis: int, count: int) -> Params:
    def rest(values: Sequence[int]) -> tuple[int, ...]:
        return tuple(each for at, each in enumerate(values) if at % count != axis)

    return Params({name: rest(own) if own and name in _PER_AXIS else own for name, own in params.items()})


def with_smaller_settings(params: Values) -> Iterator[Params]:
    """Each number of each list in turn, one lower."""
    for name in _PER_AXIS:
        for at, number in enumerate(values := params.get(name) or ()):
            yield Params({**params, name: (*values[:at], number - 1, *values[at + 1 :])})
