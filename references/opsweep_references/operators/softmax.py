"""Softmax, LogSoftmax and Hardmax, as ONNX's Operators.md and its Changelog.md define them.

The bound is inherited from the function body, with the 3 + 2|x| ULP that the WebGPU Shading Language's
"Floating Point Accuracy" gives exp. The 16-bit types round at each step, but add up in float32.
"""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Absolute, Interval, anything_where, flushed
from opsweep_references.computed import Computed
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes
from opsweep_references.sums import widened


def _blocks(x: Array, params: Params) -> Array:
    """Of rank 3, with a row along the middle axis."""
    axis = params["axis"] % x.ndim
    end = axis + 1 if params["opset"] >= 13 else x.ndim
    return x.reshape(prod(x.shape[:axis]), prod(x.shape[axis:end]), prod(x.shape[end:]))


def _largest(blocks: Array) -> Array:
    return blocks.max(axis=1, keepdims=True, initial=-np.inf)


class _OfRows(Computed):
    def __init__(self, name: str) -> None:
        self.name = name

    def _exact(self, blocks: Array) -> Array:
        raise NotImplementedError

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return shapes[0]

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        return self._exact(widened(_blocks(inputs[0], params))).astype(inputs[0].dtype)

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        blocks = _blocks(np.arange(inputs[0].size).reshape(inputs[0].shape), params)
        outer, _, inner = np.unravel_index(at, blocks.shape)
        return [list(blocks[outer, :, inner])]

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        return [inputs[0]]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        opset, meaning = (11, "before opset 13") if params["opset"] >= 13 else (13, "from opset 13")
        yield self.as_mistake(f"it took its axis as {meaning}", {**params, "opset": opset}, conventions)
        if params["axis"] != -1:
            yield self.as_mistake("it worked along the last axis", {**params, "axis": -1}, conventions)


class _Softmax(_OfRows):
    def _exact(self, blocks: Array) -> Array:
        terms = np.exp(blocks - _largest(blocks))
        return terms / terms.sum(axis=1, keepdims=True)

    def _bound(self, exact: Array, error: Array, roundoff: float) -> Array:
        """From the relative error of a share. Far in the tail, an exponential may be cut off."""
        return exact * error + roundoff

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        dtype, blocks = inputs[0].dtype, widened(_blocks(inputs[0], params))
        own, exact, largest = ulp.unit_roundoff(dtype), self._exact(blocks), _largest(blocks)
        inner, gaps = min(own, 2.0**-24), np.nan_to_num(largest - blocks, posinf=0)
        error = own * (8 + 2 * gaps) + inner * (16 + blocks.shape[1] + 4 * (gaps + np.abs(largest)))
        interval = (
            Absolute(np.nan_to_num(self._bound(exact, error, inner))).under(conventions).around(exact, dtype)
        )
        # The function body makes NaN of these rows, and the text says nothing.
        yield from anything_where(~np.isfinite(largest), interval)


class _LogSoftmax(_Softmax):
    def _exact(self, blocks: Array) -> Array:
        shifted = blocks - _largest(blocks)
        return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))

    def _bound(self, exact: Array, error: Array, roundoff: float) -> Array:
        size = np.log(max(exact.shape[1], 1))  # of the logarithm of the sum, at most
        return error * (min(size, 1) + size / 8) + 16 * roundoff


class _Hardmax(_OfRows):
    def _exact(self, blocks: Array) -> Array:
        is_largest = (blocks == _largest(blocks)) | (blocks != blocks)
        return np.asarray(is_largest & (is_largest.cumsum(axis=1) == 1), np.float64)

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        x = _blocks(inputs[0], params)
        # ONNX does not say where a NaN stands in the order.
        has_nan = np.isnan(x).any(axis=1, keepdims=True)
        for blocks in (x, flushed(x, x.dtype)) if FLUSHING in conventions else (x,):
            exact = self._exact(widened(blocks))
            yield from ((np.where(has_nan, each, exact),) * 2 for each in (0, 1))


BY_NAME = by_name(_Softmax("softmax"), _LogSoftmax("log_softmax"), _Hardmax("hardmax"))
