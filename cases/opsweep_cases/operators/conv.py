"""Convolutions, plain and transposed."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product
from math import prod
from typing import NamedTuple

from opsweep_cases.axes import without_axis
from opsweep_cases.case import PLAIN, Params, Shape, Signature, Variant, require
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.rows import Rows, small_whole_numbers
from opsweep_cases.definition import Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, Array
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Integer, Integers, Parameter
from opsweep_cases.row_cases import DATA_WORDS
from opsweep_cases.traits.general import Traits, present
from opsweep_cases.window_cases import (
    CHANNELS,
    USUAL_WINDOWS,
    WIDER_WINDOWS,
    OfImages,
    images_of,
    lopsided_windows,
    side_by_side,
    small_windows,
    those_that_suit,
    usual_windows,
)
from opsweep_cases.windows import (
    AUTO_PADS,
    WINDOW_FLAGS,
    WINDOW_NUMBERS,
    WINDOW_PARAMETERS,
    WINDOW_WORDS,
    Window,
    image_traits,
    per_axis,
    slid,
    spread_out,
    stated_windows,
    stating,
    window_traits,
    with_smaller_settings,
    without_spatial_axis,
)

_PARAMETERS = (*WINDOW_PARAMETERS, Integer("group", default=1), Integers("kernel_shape", default=None))
_FLAGS = {
    **WINDOW_FLAGS,
    "has_bias": ("there is a bias", "there is no bias"),
    "depthwise": ("each input channel is a group", "it is not depthwise"),
    "kernel_stated": ("kernel_shape is given", "kernel_shape is left out"),
}
_NUMBERS = {
    **WINDOW_NUMBERS,
    "groups": "the number of groups",
    "output_channels": "the number of output channels",
}
# The largest element of x, and the most that one output's weights add up to: any sum is then exact.
_ROOM = {"bfloat16": (3, 64), "float16": (7, 128), "float32": (31, 2048), "float64": (31, 2048)}
_LARGEST_WEIGHT, _LARGEST_BIAS = 7, 31


class _Axis(NamedTuple):
    window: Window
    output_padding: int = 0
    size: int = 0  # in output_shape


class _Layer(NamedTuple):
    axes: Sequence[_Axis]
    batch: int = 1
    groups: int = 1
    ins: int = 1  # the channels of one group
    outs: int = 1
    auto_pad: str = "NOTSET"
    states_kernel: bool = True  # as exporters do


class _Conv(OfImages):
    name = "conv"
    inputs = ("x", "w", "bias")
    signatures = alike(FLOATS, 3, 2)
    parameters: Sequence[Parameter] = _PARAMETERS
    onnx: Sequence[str] = ("Conv",)
    opsets = (9, 22)
    has_weights = True
    operand_phrases = ("x", "the weight tensor", "the bias")
    flags, numbers, words, data_words = _FLAGS, _NUMBERS, WINDOW_WORDS, DATA_WORDS
    _input_channel_axis = 1  # of w
    _extents = range(1, 7)

    def windows(self, shapes: Shapes, params: Values) -> list[Window]:
        """Raises CaseError."""
        x, w = shapes[:2]
        stated = stated_windows(x, w[2:], params)
        lists = (per_axis(params, name, len(stated)) for name in ("output_padding", "output_shape"))
        return [self._placed(axis, params["auto_pad"]) for axis in map(_Axis, stated, *lists)]

    def _placed(self, axis: _Axis, auto_pad: str) -> Window:
        return slid(axis.window, auto_pad)

    def _channels(self, w: Shape, groups: int) -> tuple[int, int]:
        """Of the input and of the output."""
        return w[1] * groups, w[0]

    def _weights(self, groups: int, ins: int, outs: int) -> Shape:
        return outs * groups, ins

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        (x, w, *bias), windows, groups = shapes, self.windows(shapes, params), params["group"]
        require(groups > 0 and all(w) and w[0] % groups == 0, "group must divide w's first extent")
        ins, outs = self._channels(w, groups)
        require(x[1] == ins, f"these weights and groups are for {ins} input channels")
        require(bias in ([], [(outs,)]), f"the bias has the shape {outs}")
        require(params["kernel_shape"] in (None, w[2:]), "kernel_shape must be that of w")
        return (x[0], outs, *(each.outputs for each in windows))

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        """Before 11, SAME was to keep the input's size, whatever the stride."""
        return 11 * bool(params["auto_pad"].startswith("SAME") and params["strides"])

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return {"ordinary": self._exact, "fractions": ordinary.floats, "special": _special_image}

    def _exact(self, draw: Draw) -> Array:
        largest, total = _ROOM[draw.dtype]
        if draw.operand == 0:
            return small_whole_numbers(draw, largest)
        if draw.operand == 2:
            # From 2, so that an output of the bias alone is well above the absolute bound.
            return small_whole_numbers(draw, _LARGEST_BIAS // 2) * 2
        rows = Rows(lambda each: (self._input_channel_axis, *range(2, len(each.shapes[1]))), operand=1)
        return rows.exact_terms(draw, total, cap=_LARGEST_WEIGHT)

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        own = {
            "has_bias": len(shapes) == 3,
            "groups": params["group"],
            "depthwise": 1 < params["group"] == shapes[0][1],
            "output_channels": self._channels(shapes[1], params["group"])[1],
            "kernel_stated": params["kernel_shape"] is not None,
        }
        general = super().traits(shapes, params) | image_traits(shapes[0])
        return general | window_traits(self.windows(shapes, params), params) | present(own.items())

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        (x, w, *bias), groups = shapes, params["group"]
        for axis in range(2, len(x)):
            fewer = without_spatial_axis(params, axis - 2, len(x) - 2)
            yield (without_axis(x, axis), without_axis(w, axis), *bias), fewer
        ins, outs = (each // groups for each in self._channels(w, groups))
        for own in product(*(sorted({1, (n + 1) // 2, max(n - 1, 1), n}) for n in (groups, ins, outs))):
            image, weights = (x[0], own[0] * own[1], *x[2:]), (*self._weights(*own), *w[2:])
            yield (image, weights, *[(own[0] * own[2],)] * len(bias)), Params({**params, "group": own[0]})
        for axis in (0, *range(2, len(x))):
            for extent in sorted({1, x[axis] // 2 + 1, x[axis] - 1} - {0, -1}):
                yield (_with(x, axis, extent), w, *bias), params
        for axis in range(2, len(x)):
            smaller = _with(w, axis, w[axis] - 1)
            yield (
                (x, smaller, *bias),
                Params({**params, "kernel_shape": params["kernel_shape"] and smaller[2:]}),
            )
        for parameter in self.parameters:
            for value in parameter.simpler(params[parameter.name]):
                yield shapes, Params({**params, parameter.name: value})
                if params.get("output_shape"):  # the old one may be out of reach
                    yield shapes, Params({**params, "output_shape": x[2:], parameter.name: value})
        for lower, axis in product(with_smaller_settings(params), range(2, len(x))):
            yield (_with(x, axis, x[axis] - 1), w, *bias), lower

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        for x, has_bias in product(images_of(shape), (True, False)):
            # No kernel of 3 x 3, with which Winograd's method would spread a special value to other outputs.
            axes = [_Axis(Window(extent, 2, 1 + has_bias, 1, 0, int(extent == 1))) for extent in x[2:]]
            is_big = prod(x) > 2**16
            yield self._case(_Layer(axes, x[0], x[1]) if is_big else _Layer(axes, x[0], 1, x[1], 2), has_bias)
            if x[2:] == (4, 4):
                for auto_pad in ("SAME_UPPER", "SAME_LOWER"):
                    yield self._case(_Layer([_Axis(Window(4, 2))] * 2, auto_pad=auto_pad), has_bias)

    def _case(self, layer: _Layer, has_bias: bool) -> tuple[Shapes, Params]:
        windows, paddings, sizes = zip(*layer.axes, strict=True)
        extents, kernel = zip(*(each[:2] for each in windows), strict=True)
        x = (layer.batch, layer.groups * layer.ins, *extents)
        w = (*self._weights(layer.groups, layer.ins, layer.outs), *kernel)
        lists = stating(windows, output_padding=paddings, output_shape=sizes)
        params = self.params(
            **lists,
            auto_pad=layer.auto_pad,
            group=layer.groups,
            kernel_shape=kernel if layer.states_kernel else None,
        )
        return (x, w, *[(layer.groups * layer.outs,)] * has_bias), params

    def _small_axes(self, auto_pad: str) -> list[list[_Axis]]:
        """Lists whose items can stand side by side."""
        return [list(map(_Axis, small_windows(self._extents, auto_pad)))]

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a wrong pad or shape, a flipped or transposed kernel, and a wrong block of channels."""
        for dtypes, is_baked in product(self.signatures, (False, True)):
            has_bias, is_float32 = len(dtypes) == 3, dtypes[0] == "float32"
            # Engines pack constant weights when they load, and have their fast kernels for those.
            variant = Variant(constants=tuple(range(1, len(dtypes)))) if is_baked else PLAIN
            sets = {
                "1": (20, ALL if has_bias != is_baked else 100),
                "2": (16, ALL if has_bias == is_baked else 100),
                "3": (2, 80),
                "channels": (40, ALL if has_bias else 200),
                "fractions": (1, 20),
            }
            for name, (quick, standard) in sets.items():
                count = by_depth(
                    depth,
                    quick=quick if is_float32 else int(name == "2"),
                    standard=standard if is_float32 else 16,
                )
                yield CaseSet(
                    self.name, dtypes, partial(_configurations, self, name, has_bias, variant), count
                )


class _ConvTranspose(_Conv):
    name = "conv_transpose"
    parameters = (
        *_PARAMETERS,
        Integers("output_padding", default=None),
        Integers("output_shape", default=None),
    )
    onnx = ("ConvTranspose",)
    flags = _FLAGS | {
        "output_padding": ("there is output padding", "there is no output padding"),
        "output_shape": ("output_shape is given", "output_shape is left out"),
    }
    _input_channel_axis = 0
    _extents = range(1, 4)

    def _placed(self, axis: _Axis, auto_pad: str) -> Window:
        require(not axis.size or auto_pad != "VALID", "ONNX does not say how VALID goes with output_shape")
        return spread_out(axis.window, auto_pad, axis.output_padding, axis.size)

    def _channels(self, w: Shape, groups: int) -> tuple[int, int]:
        return w[0], w[1] * groups

    def _weights(self, groups: int, ins: int, outs: int) -> Shape:
        return ins * groups, outs

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        """Before 11, an odd pad was split the other way round."""
        return 11 * bool(params["auto_pad"].startswith("SAME") or params["output_shape"])

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        own = present((name, any(params[name] or ())) for name in ("output_padding", "output_shape"))
        return super().traits(shapes, params) | own

    def _small_axes(self, auto_pad: str) -> list[list[_Axis]]:
        windows = list(small_windows(self._extents, auto_pad))
        sized = [
            _Axis(each, size=size)
            for each, cut in product(windows, (0, 1, 2))
            if not (each.before or each.after)
            and (size := (each.extent - 1) * each.stride + each.span - cut) > 0
        ]
        return [[_Axis(each, padding) for each in windows for padding in range(each.stride)], sized]


def _with(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], max(extent, 1), *shape[axis + 1 :])


def _special_image(draw: Draw) -> Array:
    """A weight that is not finite would make NaN of the padding, in some methods and not in others."""
    return ordinary.floats(draw) if draw.operand else awkward.special(draw)


def _every_window(conv: _Conv, axis_count: int) -> Iterator[_Layer]:
    for auto_pad in AUTO_PADS:
        for alike_axes in conv._small_axes(auto_pad):
            suited = those_that_suit(iter(alike_axes), partial(conv._placed, auto_pad=auto_pad))
            for at, axes in enumerate(side_by_side(suited, axis_count)):
                # The batch, the groups, and a group's input and output channels.
                sizes = [(1, 1, 1, 1), (1, 1, 2, 3), (2, 2, 1, 1), (1, 2, 2, 1)][at % 4 * (axis_count > 1)]
                yield _Layer(axes, *sizes, auto_pad, states_kernel=at % 5 > 0)


def _every_channel_count() -> Iterator[_Layer]:
    groupings = [(1, ins, outs) for ins, outs in side_by_side(CHANNELS, 2)]
    groupings += [(1, n, n) for n in (4, 8, 16, 32)] + [(1, 3, 16), (1, 16, 8), (1, 8, 17)]
    groupings += [(channels, 1, 1) for channels in CHANNELS[1:]]
    groupings += [
        (3, 1, 2),
        (8, 1, 2),
        (16, 1, 3),
        (2, 3, 5),
        (2, 4, 4),
        (2, 8, 8),
        (4, 4, 8),
        (2, 16, 16),
        (3, 8, 1),
    ]
    for at, (groups, ins, outs) in enumerate(groupings):
        images = [*usual_windows((6, 9), USUAL_WINDOWS), *usual_windows((7, 5), WIDER_WINDOWS)]
        images += lopsided_windows((6, 9))
        images += usual_windows((11,) if at % 2 else (3, 4, 5), USUAL_WINDOWS[4:6])
        for windows in images:
            yield _Layer(list(map(_Axis, windows)), 1 + at % 3 // 2, groups, ins, outs)


def _few_terms() -> Iterator[_Layer]:
    for (groups, ins, outs), kernel in product(
        [(1, 1, 3), (1, 4, 8), (1, 8, 16), (8, 1, 1), (2, 2, 2)], (1, 2)
    ):
        for extents in ((9,), (4, 5)):
            yield _Layer([_Axis(Window(extent, kernel)) for extent in extents], 1, groups, ins, outs)


@cache
def _layers(conv: _Conv, name: str) -> list[_Layer]:
    if name.isdigit():
        return list(_every_window(conv, int(name)))
    return list(_every_channel_count() if name == "channels" else _few_terms())


@cache
def _configurations(conv: _Conv, name: str, has_bias: bool, variant: Variant) -> Sequence[Configuration]:
    def make(layer: _Layer) -> Configuration:
        shapes, params = conv._case(layer, has_bias)
        data = "fractions" if name == "fractions" else "ordinary"
        return conv.configuration(*shapes, params=params, data=data, variant=variant)

    return LazyConfigurations(_layers(conv, name), make)


BY_NAME = by_name(_Conv(), _ConvTranspose())


def conv_windows(op: str, shapes: Shapes, params: Values) -> list[Window]:
    windows: list[Window] = BY_NAME[op].windows(shapes, params)
    return windows
