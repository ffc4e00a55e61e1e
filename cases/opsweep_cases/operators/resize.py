"""`resize`, in each of its modes."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import product
from math import floor
from typing import Any

import numpy as np

from opsweep_cases.axes import checked_axis, without_axis
from opsweep_cases.case import Params, Shape, Signature, require
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import OnnxNode, Shapes, Values, alike
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Choice, Extents, Flag, Float, Floats, Integers, float32
from opsweep_cases.traits.general import Traits, present
from opsweep_cases.window_cases import CHANNELS, OfImages, images_of, side_by_side, those_that_suit

COORDINATES = "coordinate_transformation_mode"
CROPPING = "tf_crop_and_resize"
_COORDINATE_MODES = (
    "half_pixel",
    "asymmetric",
    "align_corners",
    "pytorch_half_pixel",
    "half_pixel_symmetric",
)
_ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
_POLICIES = ("stretch", "not_larger", "not_smaller")

_WORDS = {"mode": "the mode", COORDINATES: "the coordinate mode", "nearest_mode": "nearest_mode"}
_FLAGS = {
    "by_sizes": ("sizes are given", "scales are given"),
    "enlarges": ("an axis grows", "no axis grows"),
    "shrinks": ("an axis shrinks", "no axis shrinks"),
    "to_one": ("an axis shrinks to one element", "no axis shrinks to one element"),
    "from_one": ("an axis grows from one element", "no axis grows from one element"),
    "fractional_size": ("a scaled extent is no whole number", "each scaled extent is a whole number"),
    "axes_given": ("axes is given", "axes is left out"),
    "keeps_aspect": ("the aspect ratio is kept", "the aspect ratio is free"),
    "antialias": ("antialias is set", "antialias is not set"),
    "exclude_outside": ("exclude_outside is set", "exclude_outside is not set"),
}
_NUMBERS = {"resized_axes": "the number of resized axes", "first_resized": "the first resized axis"}

# An axis's extent, and its scale or its new size.
_Change = tuple[int, float]


def listed_axes(rank: int, params: Values) -> list[int]:
    """Those for which scales, sizes and roi have a number. Raises CaseError."""
    axes = [checked_axis(axis, rank) for axis in params["axes"] or range(rank)]
    require(params["axes"] != () and len(set(axes)) == len(axes), "axes names one axis or more, each once")
    return axes


def scales_of(x: Shape, params: Values) -> list[Fraction]:
    """For each axis. Raises CaseError."""
    axes, scales, sizes = listed_axes(len(x), params), params["scales"], params["sizes"]
    require((scales is None) != (sizes is None), "resize needs either scales or sizes")
    require(
        len(given := scales or sizes or ()) == len(axes) > 0,
        f"scales or sizes needs {len(axes)} numbers, and x an axis",
    )
    require(min(given) > 0, "each scale or size is above 0")
    require(scales or all(x[axis] for axis in axes), "an empty axis cannot be given a size")
    own = [Fraction(each) / (1 if scales else x[axis]) for axis, each in zip(axes, given, strict=True)]
    if (policy := params["keep_aspect_ratio_policy"]) != "stretch":
        require(sizes, "keep_aspect_ratio_policy goes with sizes")
        own = [min(own) if policy == "not_larger" else max(own)] * len(own)
    return [own[axes.index(axis)] if axis in axes else Fraction(1) for axis in range(len(x))]


def _new_extent(extent: int, scale: Fraction, params: Values) -> int:
    size = floor(extent * scale + Fraction(1, 2) * (params["sizes"] is not None))
    is_settled = params["sizes"] or size == floor(np.float32(extent) * np.float32(scale))
    require(is_settled, "an extent times its scale is too near a whole number for float32 to tell")
    require(
        scale == 1 or 0 < size != extent, "ONNX does not define a scale that leaves no element, or as many"
    )
    require(
        size > 1 or scale == 1 or params[COORDINATES] != "align_corners",
        "one element has no corners to align",
    )
    return size


class _Resize(OfImages):
    name = "resize"
    signatures = alike((*FLOATS, "int8", "uint8", "int32"), 1)
    parameters = (
        Floats("scales", default=None),
        Extents("sizes", default=None),
        Integers("axes", default=None),
        Choice("mode", ("nearest", "linear", "cubic"), default="nearest"),
        Choice(COORDINATES, (*_COORDINATE_MODES, CROPPING), default="half_pixel"),
        Choice("nearest_mode", _ROUNDINGS, default=_ROUNDINGS[0]),
        Float("cubic_coeff_a", default=-0.75),
        Flag("exclude_outside", default=0),
        Flag("antialias", default=0),
        Choice("keep_aspect_ratio_policy", _POLICIES, default="stretch"),
        Floats("roi", default=None),
        Float("extrapolation_value", default=0.0),
    )
    onnx = ("Resize",)
    opsets = (11, 13, 19)
    flags, numbers, words = _FLAGS, _NUMBERS, _WORDS

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [x], scales = shapes, scales_of(shapes[0], params)
        if params[COORDINATES] == CROPPING:
            count = 2 * len(listed_axes(len(x), params))
            require(len(params["roi"] or ()) == count, f"{CROPPING} needs a roi of {count} numbers")
            require(params["sizes"], f"ONNX's text and its evaluator differ on {CROPPING} with scales")
        else:
            require(
                params["roi"] is None and not params["extrapolation_value"],
                f"roi and its value go with {CROPPING}",
            )
        require(params["mode"] != "nearest" or not params["antialias"], "antialias is for linear and cubic")
        require(
            params["mode"] != "nearest" or not params["exclude_outside"], "nearest has no weights to exclude"
        )
        require(-1 <= params["cubic_coeff_a"] <= 0, "cubic_coeff_a is from -1 to 0")
        return tuple(_new_extent(extent, scale, params) for extent, scale in zip(x, scales, strict=True))

    def check_dtypes(self, dtypes: Signature, params: Values) -> None:
        can_overflow = params["mode"] == "cubic" or params["extrapolation_value"]
        require(
            dtypes[0] in FLOATS or not can_overflow, "ONNX does not say what an integer makes of an overshoot"
        )

    def can_feed(self, params: Values) -> bool:
        return True

    def read_onnx(self, node: OnnxNode) -> Params:
        """Exporters give a roi and a cubic coefficient whatever the mode, and they then mean nothing."""
        require(node.opset >= 11, "before opset 11, ONNX does not say where its coordinates lie")
        params = super().read_onnx(node)
        return Params(
            params,
            roi=params["roi"] if params[COORDINATES] == "tf_crop_and_resize" else None,
            sizes=params["sizes"] or None,
        )

    def onnx_values(self, params: Values) -> Values:
        """Exporters always state the mode. An importer that needs it would hide all of nearest."""
        values = super().onnx_values(params)
        return (
            values if {COORDINATES, "nearest_mode"}.isdisjoint(values) else {**values, "mode": params["mode"]}
        )

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        """10 has no coordinate modes, and does not say which it means."""
        if params[COORDINATES] == "half_pixel_symmetric":
            return 19
        return (
            18
            if params["axes"] or params["antialias"] or params["keep_aspect_ratio_policy"] != "stretch"
            else 11
        )

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        [x], output, scales = shapes, self.output_shape(shapes, params), scales_of(shapes[0], params)
        resized = [axis for axis, scale in enumerate(scales) if scale != 1]
        own = {
            "by_sizes": params["sizes"] is not None,
            "enlarges": max(scales) > 1,
            "shrinks": min(scales) < 1,
            "to_one": any(output[axis] == 1 for axis in resized),
            "from_one": any(x[axis] == 1 for axis in resized),
            "fractional_size": any(x[axis] * scales[axis] != output[axis] for axis in resized),
            "axes_given": params["axes"] is not None,
            "negative_axes": min(params["axes"] or [0]) < 0,
            "keeps_aspect": params["keep_aspect_ratio_policy"] != "stretch",
            "antialias": bool(params["antialias"]),
            "exclude_outside": bool(params["exclude_outside"]),
            "resized_axes": len(resized),
            "first_resized": min(resized, default=len(x)),
        }
        return super().traits(shapes, params) | present(own.items())

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        [x], key = shapes, "scales" if params["scales"] else "sizes"
        for axis in range(len(x)) if params["axes"] is None else ():
            given, roi = params[key], params["roi"]
            rest = roi and tuple(each for at, each in enumerate(roi) if at % len(x) != axis)
            yield (without_axis(x, axis),), Params({**params, key: without_axis(given, axis), "roi": rest})
            for extent in (1, 2, x[axis] // 2):
                same = (*given[:axis], extent if key == "sizes" else 1.0, *given[axis + 1 :])
                yield ((*x[:axis], extent or 1, *x[axis + 1 :]),), Params({**params, key: same})
        yield from super().simpler(shapes, params)

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        for x, mode in product(images_of(shape), ("nearest", "linear")):
            yield (x,), self.params(scales=(1.0, 1.0, *(2.0 for _ in x[2:])), mode=mode)
            if 0 < max(x) < 100 and all(x):
                yield (x,), self.params(sizes=(*x[:2], *(extent * 2 // 3 + 2 for extent in x[2:])), mode=mode)

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Catches a wrong coordinate, rounding or edge, and a scale that is taken for another axis's."""
        counts = {"one axis": (40, 2000), "two axes": (60, ALL), "axes": (48, ALL), "channels": (12, ALL)}
        for dtypes, (name, (quick, standard)) in product(self.signatures, counts.items()):
            main = dtypes == self.main_signature
            count = by_depth(depth, quick=quick if main else 1, standard=standard if main else 30)
            yield CaseSet(self.name, dtypes, partial(_configurations, name, dtypes[0] in FLOATS), count)


_RESIZE = _Resize()
_Try = tuple[Shape, dict[str, Any]]


def _methods(is_float: bool) -> list[dict[str, Any]]:
    methods: list[dict[str, Any]] = [{"nearest_mode": each} for each in _ROUNDINGS]
    methods += [{"mode": "linear"}, {"mode": "linear", "antialias": 1, "exclude_outside": 1}]
    cubics: Sequence[Values] = (
        {},
        {"cubic_coeff_a": -0.5},
        {"cubic_coeff_a": -0.5, "exclude_outside": 1},
        {"antialias": 1},
    )
    return methods + [{"mode": "cubic", **each} for each in cubics] * is_float


@cache
def _changes(key: str, coordinates: str) -> list[_Change]:
    targets = range(1, 9) if key == "sizes" else map(float32, (0.25, 0.5, 0.6, 0.75, 1, 1.5, 2, 2.5, 3, 4))
    return those_that_suit(
        product((1, 2, 3, 4, 6), targets),
        lambda each: _RESIZE.output_shape(
            ((each[0],),), _RESIZE.params(**{key: each[1:], COORDINATES: coordinates})
        ),
    )


def _of_image(outer: Shape, key: str, changes: Sequence[_Change], others: Values) -> _Try:
    extents, targets = zip(*changes, strict=True)
    return (*outer, *extents), {key: (*(outer if key == "sizes" else [1.0] * len(outer)), *targets), **others}


def _on_spatial_axes(axis_count: int, is_float: bool) -> Iterator[_Try]:
    for key, coordinates, method in product(("scales", "sizes"), _COORDINATE_MODES, _methods(is_float)):
        for at, changes in enumerate(side_by_side(_changes(key, coordinates), axis_count)):
            if axis_count == 1 or at % 2:
                # Engines have cubic kernels for images, and for nothing else.
                still = [(1, 1.0 if key == "scales" else 1)] * (axis_count == 1 and at % 3 > 0)
                yield _of_image(
                    (1, axis_count), key, [*still, *changes], {COORDINATES: coordinates, **method}
                )


def _on_any_axes(is_float: bool) -> Iterator[_Try]:
    for method in _methods(is_float)[:7:2]:
        for x in ((4,), (4, 3), (2, 4, 3), (2, 3, 4, 2), (2, 2, 2, 3, 4)):
            for mask in product((0, 1), repeat=len(x)):
                if len(x) < 5 or not any(mask[:2]):
                    yield (
                        x,
                        {
                            "scales": tuple(1.0 + each * (1 + at % 2) for at, each in enumerate(mask)),
                            **method,
                        },
                    )
        for axes in ((2, 3), (3, 2), (-2, -1), (3,), (-2,)):
            yield (1, 2, 4, 6), {"axes": axes, "scales": (2.0, 0.5)[: len(axes)], **method}
            for policy, sizes in product(_POLICIES, ((3, 3), (8, 9), (2, 12))):
                yield (
                    (1, 2, 4, 6),
                    {"axes": axes, "sizes": sizes[: len(axes)], "keep_aspect_ratio_policy": policy, **method},
                )
        boxes = ((0, 0, 1, 1), (0.25, 0.5, 0.75, 1), (0.5, -0.5, 1.5, 0.75), (1, 0, 0, 1))
        for (top, left, bottom, right), sizes in product(boxes, ((3, 5), (1, 3), (9, 2))):
            roi = tuple(map(float, (0, 0, top, left, 1, 1, bottom, right)))
            own = {COORDINATES: CROPPING, "roi": roi, "extrapolation_value": 10.0 * is_float}
            yield (1, 2, 5, 9), {"sizes": (1, 2, *sizes), **own, **method}


def _every_channel_count(is_float: bool) -> Iterator[_Try]:
    usual = [{"nearest_mode": "floor", COORDINATES: "asymmetric"}, {"mode": "linear"}]
    usual += [{"mode": "linear", COORDINATES: "align_corners"}, *[{"mode": "cubic"}] * is_float]
    for channels, method in product(CHANNELS, usual):
        yield _of_image((1, channels), "scales", [(5, 2.0), (9, 2.0)], method)
        yield _of_image((2, channels), "sizes", [(8, 5), (7, 17)], method)


@cache
def _configurations(name: str, is_float: bool) -> Sequence[Configuration]:
    tries: dict[str, Callable[[bool], Iterator[_Try]]] = {
        "one axis": partial(_on_spatial_axes, 1),
        "two axes": partial(_on_spatial_axes, 2),
        "axes": _on_any_axes,
        "channels": _every_channel_count,
    }
    return LazyConfigurations(
        list(tries[name](is_float)),
        lambda each: _RESIZE.configuration(each[0], params=_RESIZE.params(**each[1])),
    )


BY_NAME = by_name(_RESIZE)
