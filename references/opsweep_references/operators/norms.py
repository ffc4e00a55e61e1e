"""LayerNormalization, InstanceNormalization and BatchNormalization, as ONNX's Operators.md defines them.

Each is (x - mean) / sqrt(variance + epsilon) * scale + bias, and its bound is inherited from that. As in the
first one's function body, the statistics may be float32, and the variance a difference of two means.
"""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Absolute, Interval, anything_where, with_flushing
from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.computed import Computed
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes
from opsweep_references.sums import widened

_SINGLE = 2.0**-24


class _Parts(NamedTuple):
    """Each has a row for each mean, or broadcasts to that."""

    x: Array
    scale: Array
    bias: Array
    mean: Array
    variance: Array

    def normalised(self, epsilon: float) -> Array:
        return np.asarray((self.x - self.mean) / np.sqrt(self.variance + epsilon) * self.scale + self.bias)


class Norm(Computed):
    def __init__(self, name: str) -> None:
        self.name = name

    def _in_rows(self, inputs: Sequence[Array], params: Params) -> list[Array]:
        """Each input, spread to x's elements, with a row for each set of them that is normalised together."""
        shape = inputs[0].shape
        first = params["axis"] % len(shape) if "axis" in params else 2
        inner = () if "axis" in params else (1,) * (len(shape) - 2)
        reads = broadcast_reads((shape, *((*each.shape, *inner) for each in inputs[1:])))
        maps = reads.between(0, reads.size) if reads.size else [np.zeros(0, np.intp)] * len(inputs)
        rows = prod(shape[:first]), prod(shape[first:])
        return [each.ravel()[own].reshape(rows) for each, own in zip(inputs, maps, strict=True)]

    def _parts(self, inputs: Sequence[Array], params: Params) -> _Parts:
        x, scale, *others = map(widened, self._in_rows(inputs, params))
        if len(others) == 3:
            return _Parts(x, scale, *others)
        mean = x.mean(axis=1, keepdims=True)
        return _Parts(
            x, scale, sum(others, np.zeros_like(mean)), mean, np.square(x - mean).mean(axis=1, keepdims=True)
        )

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return shapes[0]

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        return self._parts(inputs, params).normalised(params["epsilon"]).astype(inputs[0].dtype)

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        dtype, parts = inputs[0].dtype, self._parts(inputs, params)
        x, scale, bias, mean, variance = parts
        spread, own = variance + params["epsilon"], ulp.unit_roundoff(dtype)
        gain, is_given = np.abs(scale) / np.sqrt(spread), len(inputs) == 5
        centred = np.abs(x - mean) * gain
        # A kernel may fold the mean into the bias, so that two large terms cancel.
        error = 6 * own * (centred + np.abs(bias)) + 8 * min(own, _SINGLE) * np.abs(mean) * gain
        # Only layer normalisation names a type for its statistics. The others may hold a mean in x's.
        error += ("axis" not in params) * 2 * own * np.abs(mean) * gain
        error += (
            4 * (1 if FLUSHING in conventions else own) * ulp.smallest_normal(dtype) * (gain + np.abs(scale))
        )
        is_open = np.isinf((np.abs(x) * np.maximum(gain, 1) * 2).astype(dtype)) & np.isfinite(x)
        if not is_given:
            of_sums, squares = (8 + x.shape[1]) * _SINGLE, np.square(x).mean(axis=1, keepdims=True)
            error += of_sums * (np.sqrt(squares) * gain + centred * squares / spread)
            is_open = ~np.isfinite((squares * x.shape[1]).astype(np.float32)) | (
                of_sums * squares > spread / 4
            )
        interval = (
            Absolute(np.nan_to_num(error))
            .under(conventions)
            .around(parts.normalised(params["epsilon"]), dtype)
        )
        for each in with_flushing(interval, dtype, FLUSHING in conventions):
            yield from anything_where(is_open, each)

    def sensitivity(self, inputs: Sequence[Array], radii: Sequence[Array], params: Params) -> Array:
        """Where it takes its own statistics: how far an output can move, if each input can by its radius."""
        parts, (of_x, of_scale, *of_bias) = self._parts(inputs, params), self._in_rows(radii, params)
        deviation, moved = (
            np.sqrt(parts.variance + params["epsilon"]),
            of_x.max(axis=1, keepdims=True, initial=0),
        )
        standard = np.abs(parts.x - parts.mean) / deviation
        # An element and the mean each move that far at most, and so does the deviation.
        drift = (2 + standard) * moved / np.where(deviation > moved, deviation - moved, np.nan)
        return sum(of_bias, drift * np.abs(parts.scale) + (standard + drift) * of_scale)

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        x, *others = self._in_rows([np.arange(each.size).reshape(each.shape) for each in inputs], params)
        of_x = at[:, None] if len(inputs) == 5 else x[at // max(x.shape[1], 1)]
        return [list(of_x), *(list(each.ravel()[at, None]) for each in others)]

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        return [inputs[0]]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        for text, epsilon in (("epsilon was ignored", 1e-5), ("epsilon was left out", 0)):
            if abs(epsilon - params["epsilon"]) > 1e-9:
                yield self.as_mistake(text, {**params, "epsilon": epsilon}, conventions)


BY_NAME = by_name(*map(Norm, ("layer_normalization", "batch_normalization", "instance_normalization")))
