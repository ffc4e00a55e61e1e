"""Resize, as ONNX's Operators.md defines it, with the cubic kernel of Keys that it cites.

Where the text is silent, ONNX's node cases settle it: the edge is repeated beyond the input. ONNX names no
accuracy, so the bound is that of a weighted sum in any order, with coordinates in float32, as scales are.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Absolute, Interval, anything_where, with_flushing
from opsweep_references.computed import Computed
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes
from opsweep_references.sums import widened
from opsweep_references.windows import joined

_COORDINATES = "coordinate_transformation_mode"
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda place: np.ceil(place - 0.5),
    "round_prefer_ceil": lambda place: np.floor(place + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
# Of a coordinate in float32 after a few operations, as a share of its axis's extent.
_COORDINATE_ERROR = 2.0**-21
# A kernel may keep a coordinate this far inside the last element, so that it always has two neighbours.
_EDGE_MARGIN = 1e-6


class _Axis(NamedTuple):
    number: int
    extent: int
    size: int
    scale: Fraction
    length: Fraction  # the size, as align_corners sees it
    roi: tuple[float, float]


def _axes(x: Shape, params: Params) -> list[_Axis]:
    """Those that change."""
    numbers = [axis % len(x) for axis in params["axes"] or range(len(x))]
    if params["scales"]:
        scales, half = list(map(Fraction, params["scales"])), Fraction(0)
    else:
        scales, half = (
            [Fraction(size, x[at]) for at, size in zip(numbers, params["sizes"], strict=True)],
            Fraction(1, 2),
        )
    if choose := {"not_larger": min, "not_smaller": max}.get(params["keep_aspect_ratio_policy"]):
        scales = [choose(scales)] * len(scales)
    roi = params["roi"] or [0] * len(numbers) + [1] * len(numbers)
    axes = [
        _Axis(at, x[at], size := floor(x[at] * scale + half), scale, Fraction(size), (start, end))
        for at, scale, start, end in zip(numbers, scales, roi, roi[len(numbers) :], strict=False)
    ]
    return [axis for axis in axes if axis.scale != 1 or axis.roi != (0, 1)]


def _readings(axes: Sequence[_Axis]) -> Iterator[Sequence[_Axis]]:
    """Where a scaled extent is no whole number, the text can be read with it or with the size."""
    yield axes
    if any(axis.extent * axis.scale != axis.size for axis in axes):
        yield [axis._replace(length=axis.extent * axis.scale) for axis in axes]
        yield [axis._replace(scale=Fraction(axis.size, axis.extent)) for axis in axes]


def _line(axis: _Axis, mode: str) -> tuple[Fraction, Fraction]:
    """The first output's coordinate in the input, and the step to the next."""
    step, last = 1 / axis.scale, axis.extent - 1
    if mode == "asymmetric" or (mode == "pytorch_half_pixel" and axis.length == 1):
        return Fraction(0), step
    if mode == "align_corners":
        return Fraction(0), last / (axis.length - 1)
    if mode == "tf_crop_and_resize":
        start, end = (Fraction(each) * last for each in axis.roi)
        return (start, (end - start) / (axis.size - 1)) if axis.size > 1 else ((start + end) / 2, step)
    offset = (axis.extent - axis.size * step) / 2 if mode == "half_pixel_symmetric" else 0
    return offset + (step - 1) / 2, step


def _places(axis: _Axis, params: Params) -> tuple[Array, float]:
    """Each output's coordinate, and how far float32 arithmetic can be from it."""
    first, step = _line(axis, params[_COORDINATES])
    numerator = first.numerator * step.denominator + np.arange(axis.size, dtype=np.longdouble) * float(
        step.numerator * first.denominator
    )
    # Only by a power of two is dividing as exact as multiplying.
    is_exact = (step.numerator * step.denominator).bit_count() < 2 and first.denominator.bit_count() == 1
    return numerator / (
        first.denominator * step.denominator
    ), 0 if is_exact else axis.extent * _COORDINATE_ERROR


def _cubic(distance: Array, a: float) -> Array:
    near, far = ((a + 2) * distance - (a + 3)) * distance**2 + 1, a * (distance - 1) * (distance - 2) ** 2
    return np.where(distance < 1, near, np.where(distance < 2, far, 0))


def _taps(axis: _Axis, params: Params, nudge: int = 0) -> tuple[Array, Array]:
    """For each output, the indices that it reads and their weights. Some neighbours have a weight of 0."""
    places, error = _places(axis, params)
    if params["mode"] == "nearest":
        chosen = _ROUNDINGS[params["nearest_mode"]](places + nudge * error)
        return chosen.clip(0, axis.extent - 1).astype(np.intp)[:, None], np.ones((axis.size, 1))
    width = max(float(1 / axis.scale), 1) if params["antialias"] else 1
    reach = ceil(width * (2 if params["mode"] == "cubic" else 1))
    indices = np.floor(places).astype(np.intp)[:, None] + np.arange(-reach, reach + 2)
    distance = np.abs(indices - places[:, None]) / width
    weights = (
        _cubic(distance, params["cubic_coeff_a"])
        if params["mode"] == "cubic"
        else np.maximum(1 - distance, 0)
    )
    inside = indices.clip(0, axis.extent - 1)
    if params["exclude_outside"]:
        weights = weights * (inside == indices)
    return inside, weights / weights.sum(axis=1, keepdims=True)


def _along(values: Array, axis: _Axis, x: Array) -> Array:
    return values.reshape(*values.shape, *[1] * (x.ndim - 1 - axis.number))


def _resampled(x: Array, axes: Sequence[_Axis], params: Params, nudges: Sequence[int] = ()) -> Array:
    """Unrounded, unless the mode is nearest."""
    is_nearest = params["mode"] == "nearest"
    if not is_nearest:
        x = widened(x) if ulp.is_float(x.dtype) else x.astype(np.float64)
    for axis, nudge in zip(axes, nudges or [0] * len(axes), strict=True):
        indices, weights = _taps(axis, params, nudge)
        if is_nearest:
            x = x.take(indices[:, 0], axis.number)
        else:
            weights = _along(weights.astype(x.dtype), axis, x)
            x = (np.where(weights == 0, 0, x.take(indices, axis.number)) * weights).sum(axis=axis.number + 1)
    for axis, nudge in zip(axes, nudges or [0] * len(axes), strict=True) if params["roi"] else ():
        places, error = _places(axis, params)
        is_outside = (places + nudge * error < 0) | (places + nudge * error > axis.extent - 1)
        x = np.where(_along(is_outside, axis, x), x.dtype.type(params["extrapolation_value"]), x)
    return x


def _largest_near(x: Array, axes: Sequence[_Axis], params: Params) -> Array:
    """For each output, the largest magnitude around where it reads, or NaN."""
    sizes = np.abs(x.astype(np.float64))
    for axis in axes:
        sizes = sizes.take(_taps(axis, params)[0], axis.number).max(axis=axis.number + 1)
    return sizes


class _Resize(Computed):
    name = "resize"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        sizes = {axis.number: axis.size for axis in _axes(shapes[0], params)}
        return tuple(sizes.get(number, extent) for number, extent in enumerate(shapes[0]))

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        [x] = inputs
        exact = _resampled(x, _axes(x.shape, params), params)
        return (exact if ulp.is_float(x.dtype) else np.rint(exact.astype(np.float64))).astype(x.dtype)

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        [x] = inputs
        for axes in _readings(_axes(x.shape, params)):
            errors = [_places(axis, params)[1] for axis in axes]
            # A coordinate at the very edge between two elements may fall on either side.
            has_edges = params["mode"] == "nearest" or params["roi"]
            for nudges in product(*((0, -1, 1) if error and has_edges else (0,) for error in errors)):
                exact = _resampled(x, axes, params, nudges)
                if params["mode"] != "nearest":
                    drift = sum(errors) + len(axes) * _EDGE_MARGIN
                    yield from self._around(exact, x, axes, params, conventions, drift)
                elif ulp.is_float(x.dtype):
                    yield from with_flushing((widened(exact),) * 2, x.dtype, FLUSHING in conventions)
                else:
                    yield exact, exact

    def _around(
        self,
        exact: Array,
        x: Array,
        axes: Sequence[_Axis],
        params: Params,
        conventions: InForce,
        drift: float,
    ) -> Iterator[Interval]:
        is_float = ulp.is_float(x.dtype)
        # Even for float64 and for integers, weights may be float32.
        roundoff = max(ulp.unit_roundoff(x.dtype) if is_float else 0, 2.0**-24)
        roundings = (8 if params["mode"] == "cubic" else 4) * max(len(axes), 1)
        largest = _largest_near(x, axes, params)
        bound = largest * (3 * drift + min(roundings * roundoff, 2**-20 * roundings + 4 * roundoff))
        if not is_float:
            # ONNX does not say how an integer is rounded, and 8-bit kernels have weights in fixed point.
            info, bound = np.iinfo(x.dtype), bound + (x.itemsize == 1) / 2
            yield (
                np.floor(exact - bound).clip(info.min, info.max),
                np.ceil(exact + bound).clip(info.min, info.max),
            )
            return
        tiny = ulp.smallest_normal(x.dtype) * (1 if FLUSHING in conventions else roundoff) * roundings
        interval = Absolute(np.nan_to_num(bound) + tiny).under(conventions).around(exact, x.dtype)
        # A method may multiply a neighbour by 0, or subtract two of them, even along an axis that stays.
        first = exact.ndim - (2 if exact.ndim == 4 else 3)
        everywhere = [
            _Axis(at, n, n, Fraction(1), Fraction(n), (0, 1))
            for at, n in enumerate(exact.shape)
            if at >= first
        ]
        around = (
            _largest_near(largest, everywhere, {**params, _COORDINATES: "asymmetric"})
            if exact.size
            else largest
        )
        yield from anything_where(~np.isfinite((4 * around).astype(x.dtype)), interval)

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        [x] = inputs
        taps = [np.arange(extent)[:, None] for extent in x.shape]
        for axis in _axes(x.shape, params):
            indices, weights = _taps(axis, params)
            taps[axis.number] = np.where(weights == 0, -1, indices)
        places = np.transpose(np.unravel_index(at, tuple(map(len, taps))))
        rows = (
            joined([own[[n]] for own, n in zip(taps, place, strict=True)], x.shape)[0] for place in places
        )
        return [[np.unique(row[row >= 0]) for row in rows]]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        # The diagnosis tries the default by itself, and this is the other usual value.
        if params["mode"] == "cubic" and params["cubic_coeff_a"] != -0.5:
            text = "it ran as with cubic_coeff_a=-0.5"
            yield self.as_mistake(text, {**params, "cubic_coeff_a": -0.5}, conventions)


BY_NAME = by_name(_Resize())
