"""Pools: the maximum or the mean of each window, or of each whole channel."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import product

import numpy as np

from opsweep_cases.axes import without_axis
from opsweep_cases.case import Params, Shape, Signature, require
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.data.rows import Rows, small_whole_numbers
from opsweep_cases.definition import OnnxNode, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS, Array
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Flag, Integer, Integers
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
    IMAGE_NUMBERS,
    WINDOW_FLAGS,
    WINDOW_NUMBERS,
    WINDOW_PARAMETERS,
    WINDOW_WORDS,
    Window,
    image_traits,
    per_axis,
    slid,
    spatial_extents,
    stated_windows,
    stating,
    window_traits,
    with_smaller_settings,
    without_spatial_axis,
)

_PARAMETERS = (Integers("kernel_shape"), *WINDOW_PARAMETERS, Flag("ceil_mode", default=0))
_FLAGS = {
    **WINDOW_FLAGS,
    "ceil_mode": ("ceil_mode is set", "ceil_mode is not set"),
    "overhang": ("the last window overhangs the padding", "no window overhangs the padding"),
    "dropped_window": ("a window would start in the padding", "no window would start in the padding"),
}
_Recipe = tuple[Shape, Sequence[Window], Values]  # the batch and channels, the windows, and other params


@lru_cache(maxsize=1 << 14)
def _pooled(stated: Window, auto_pad: str, ceil_mode: int) -> Window:
    window = slid(stated, auto_pad, ceil_mode)
    starts = np.arange(window.outputs) * window.stride - window.before
    # The first element at or after 0 that each window has.
    firsts = np.where(starts < 0, starts % window.dilation, starts)
    is_filled = (firsts < window.extent) & (firsts < starts + window.span)
    require(window.outputs and bool(is_filled.all()), "a window of padding alone is undefined")
    return window


def pool_windows(x: Shape, params: Values) -> list[Window]:
    """Raises CaseError."""
    stated = stated_windows(x, per_axis(params, "kernel_shape", len(spatial_extents(x))), params)
    return [_pooled(each, params["auto_pad"], params["ceil_mode"]) for each in stated]


def _drops_a_window(windows: Sequence[Window], params: Values) -> bool:
    return bool(params["ceil_mode"]) and any(
        (each.outputs - 1) * each.stride + each.span < each.before + each.extent + each.after
        for each in windows
    )


class _Pool(OfImages):
    numbers, words, data_words = WINDOW_NUMBERS, WINDOW_WORDS, DATA_WORDS
    _dilations_since: int
    _readings: Sequence[Values]  # the values of its own parameters that each window is tried with

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        return (*shapes[0][:2], *(each.outputs for each in pool_windows(shapes[0], params)))

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        if _drops_a_window(pool_windows(shapes[0], params), params):
            return 22
        return self._dilations_since if params["dilations"] else 10 * params["ceil_mode"]

    def check_rerun(self, shapes: Shapes, earlier: Shapes, params: Values) -> None:
        is_settled = self.least_opset(earlier, params) <= self.least_opset(shapes, params)
        require(is_settled, "on the shape in after, the last window would start in the padding")

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        windows = pool_windows(shapes[0], params)
        own = {
            "overhang": any(each.overhang for each in windows),
            "dropped_window": _drops_a_window(windows, params),
            **{each.name: bool(params[each.name]) for each in self.parameters if isinstance(each, Flag)},
        }
        general = super().traits(shapes, params) | image_traits(shapes[0])
        return general | window_traits(windows, params) | present(own.items())

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        [x] = shapes
        for axis in range(len(x) - 2):
            yield (without_axis(x, axis + 2),), without_spatial_axis(params, axis, len(x) - 2)
        yield from super().simpler(shapes, params)
        for smaller in with_smaller_settings(params):
            for axis in range(2, len(x)):
                yield ((*x[:axis], x[axis] - 1, *x[axis + 1 :]),), smaller

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        for x in images_of(shape):
            for windows in usual_windows(x[2:], [(2, 1, 1, 0), (3, 2, 1, 1)]):
                if all(each.extent + each.before >= each.kernel for each in windows):
                    yield self._case(x[:2], windows, self._readings[sum(shape) % 2])
            if x[2:] == (4, 4):
                for extra in ({"ceil_mode": 1}, {"auto_pad": "SAME_UPPER"}, {"auto_pad": "SAME_LOWER"}):
                    yield self._case(x[:2], [Window(4, 3, 2)] * 2, extra)

    def _case(self, outer: Shape, windows: Sequence[Window], others: Values) -> tuple[Shapes, Params]:
        x = (*outer, *(each.extent for each in windows))
        return (x,), self.params(**stating(windows, kernel_shape=[each.kernel for each in windows]), **others)

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a wrong pad, shape or divisor, an axis taken for another, and a channel left out."""
        for dtypes in self.signatures:
            main = dtypes == self.main_signature
            for axes, quick, standard in ((1, 60, ALL), (2, 60, ALL), (3, 8, 300)):
                count = by_depth(depth, quick=quick if main else 2, standard=standard if main else 40)
                yield CaseSet(self.name, dtypes, partial(_every_window, self, axes), count)
            for data in ("ordinary", "fractions", "infinities"):
                if data in self.recipes(dtypes):
                    standard = (ALL if main else 40) if data == "ordinary" else 20
                    count = by_depth(depth, quick=(24 if data == "ordinary" else 4) * main, standard=standard)
                    yield CaseSet(self.name, dtypes, partial(_every_channel_count, self, data), count)


def _configurations(pool: _Pool, recipes: Sequence[_Recipe], data: str) -> Sequence[Configuration]:
    def make(recipe: _Recipe) -> Configuration:
        shapes, params = pool._case(*recipe)
        return pool.configuration(*shapes, params=params, data=data)

    return LazyConfigurations(recipes, make)


@cache
def _small_windows(auto_pad: str, ceil_mode: int) -> list[Window]:
    # A pad as long as a window is of use only where no window reaches it.
    stated = (
        each for each in small_windows(range(1, 7), auto_pad) if max(each.before, each.after) < each.span
    )
    return those_that_suit(stated, lambda each: _pooled(each, auto_pad, ceil_mode))


@cache
def _every_window(pool: _Pool, axes: int) -> Sequence[Configuration]:
    recipes: list[_Recipe] = []
    for auto_pad, ceil_mode in product(AUTO_PADS, (0, 1)):
        for number, windows in enumerate(side_by_side(_small_windows(auto_pad, ceil_mode), axes)):
            readings = pool._readings if axes == 1 else [pool._readings[number % len(pool._readings)]]
            for own in readings:
                outer = (1, 1) if axes == 1 or own.get("storage_order") else (1 + number % 3 // 2, 2)
                recipes.append((outer, windows, {"auto_pad": auto_pad, "ceil_mode": ceil_mode, **own}))
    return _configurations(pool, recipes, "ordinary")


@cache
def _every_channel_count(pool: _Pool, data: str) -> Sequence[Configuration]:
    recipes: list[_Recipe] = [
        ((1 + channels % 2, channels), windows, own)
        for channels in CHANNELS
        for windows in (
            *usual_windows((6, 9), (*USUAL_WINDOWS[2:6], *WIDER_WINDOWS)),
            *lopsided_windows((6, 9)),
        )
        for own in pool._readings[:2]
    ]
    return _configurations(pool, recipes, data)


def _mostly_negative(draw: Draw) -> Array:
    """So that padding which counts as 0 wins."""
    values = ordinary.plain(draw)
    return np.where((draw.case_noise(0) & 1) * (draw.dtype != "uint8"), -np.abs(values), values)


def _mostly_infinite(draw: Draw) -> Array:
    values = ordinary.floats(draw)
    return np.where(draw.noise(0) % 8, values.dtype.type(-np.inf), values)


class _MaxPool(_Pool):
    name = "max_pool"
    signatures = alike((*FLOATS, "int8", "uint8"), 1)
    parameters = (
        *_PARAMETERS,
        Flag("with_indices", default=0),
        Flag("storage_order", default=0),
        Integer("output", default=0, is_shared=True),
    )
    onnx = ("MaxPool",)
    opsets = (9, 10, 11, 22)
    flags = _FLAGS | {
        "with_indices": ("the model has the indices output", "the model has no indices output"),
        "storage_order": (
            "the indices are in column-major order",
            "the indices are not in column-major order",
        ),
    }
    numbers = WINDOW_NUMBERS | {"output": "the output's number"}
    _dilations_since = 10
    _readings = (
        {},
        {"with_indices": 1, "output": 1},
        {"with_indices": 1},
    )

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        require(0 <= params["output"] <= params["with_indices"], "output is 0, or 1 with with_indices=1")
        shape = super().output_shape(shapes, params)
        is_settled = not params["storage_order"] or shape[:2] == (1, 1)
        require(is_settled, "ONNX does not say where the batch and the channels go in column-major order")
        return shape

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return "int64" if params["output"] else dtypes[0]

    def output_count(self, params: Values) -> int:
        return 1 + int(params["with_indices"])

    def read_onnx(self, node: OnnxNode) -> Params:
        return Params(super().read_onnx(node), with_indices=node.outputs - 1)

    def onnx_values(self, params: Values) -> Values:
        return {name: each for name, each in super().onnx_values(params).items() if name != "with_indices"}

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | {"output": params["output"]}

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        infinities = {"infinities": _mostly_infinite} if dtypes[0] in FLOATS else {}
        return super().recipes(dtypes) | {"ordinary": _mostly_negative} | infinities

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        yield from super().case_sets(depth)
        yield CaseSet(self.name, self.main_signature, _column_major, by_depth(depth, quick=4))


@cache
def _column_major() -> Sequence[Configuration]:
    own = {"with_indices": 1, "storage_order": 1, "output": 1}
    images = ((7,), (4, 5), (5, 5), (3, 4, 5))
    recipes: list[_Recipe] = [
        ((1, 1), each, own) for x in images for each in usual_windows(x, USUAL_WINDOWS[:6])
    ]
    return _configurations(_MAX_POOL, recipes, "ordinary")


class _AveragePool(_Pool):
    name = "average_pool"
    signatures = alike(FLOATS, 1)
    parameters = (*_PARAMETERS, Flag("count_include_pad", default=0))
    onnx = ("AveragePool",)
    opsets = (9, 10, 19, 22)
    flags = _FLAGS | {"count_include_pad": ("the padding counts", "the padding does not count")}
    _dilations_since = 19
    _readings = ({}, {"count_include_pad": 1})

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        largest = {"bfloat16": 3, "float16": 15}.get(dtypes[0], 99)
        whole = partial(small_whole_numbers, largest=largest)
        return {"ordinary": whole, "fractions": ordinary.floats, "special": awkward.special}


_CHANNELS = Rows(lambda configuration: range(2, len(configuration.shapes[0])))


class _GlobalPool(OfImages):
    signatures = alike(FLOATS, 1)
    opsets = (22,)
    numbers, data_words = IMAGE_NUMBERS, DATA_WORDS

    def __init__(self, name: str, **recipes: Recipe) -> None:
        self.name, self.onnx = name, (name.title().replace("_", ""),)
        self._recipes = recipes | {"special": awkward.special, "infinities": _CHANNELS.infinities}

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        return (*shapes[0][:2], *(1 for _ in spatial_extents(shapes[0])))

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return self._recipes

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return super().traits(shapes, params) | image_traits(shapes[0])

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        return (((x,), self.params()) for x in images_of(shape))

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        for dtypes, data in product(self.signatures, sorted(self._recipes.keys() - {"special"})):
            is_whole = dtypes == self.main_signature and data == "ordinary"
            count = by_depth(depth, quick=16 if is_whole else 1, standard=ALL if is_whole else 24)
            yield CaseSet(self.name, dtypes, partial(_every_image, self, data), count)


@cache
def _every_image(pool: _GlobalPool, data: str) -> Sequence[Configuration]:
    images: list[Shape] = [(1,), (5,), (1, 1), (1, 4), (3, 1), (2, 3), (3, 3), (2, 1, 2), (2, 3, 4)]
    # The bound for any order of adding soon exceeds a term.
    images += [(7, 7), (8, 8), (5, 13), (16, 17), (33, 31)] if data != "fractions" else []
    shapes = [(batch, channels, *image) for batch, channels, image in product((1, 2), CHANNELS, images)]
    return LazyConfigurations(shapes, lambda x: pool.configuration(x, data=data))


_MAX_POOL = _MaxPool()
BY_NAME = by_name(
    _MAX_POOL,
    _AveragePool(),
    _GlobalPool("global_max_pool", ordinary=partial(_CHANNELS.winners, is_least=False)),
    _GlobalPool("global_average_pool", ordinary=_CHANNELS.averaged_terms, fractions=ordinary.floats),
)
