"""ArgMax, ArgMin and CumSum, as ONNX's Operators.md defines them."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import CORRECTLY_ROUNDED, Interval, flushed
from opsweep_references.computed import Computed
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes
from opsweep_references.sums import saturated, sum_intervals, widened


def _split_shape(shape: Shape, params: Params) -> tuple[Shape, int, Shape]:
    axis = params["axis"] + len(shape) * (params["axis"] < 0)
    return shape[:axis], shape[axis], shape[axis + 1 :]


def _blocks(x: Array, params: Params) -> Array:
    """Of rank 3, with the axis in the middle."""
    outer, extent, inner = _split_shape(x.shape, params)
    return x.reshape(prod(outer), extent, prod(inner))


class _ArgExtreme(Computed):
    def __init__(self, name: str, function: np.ufunc) -> None:
        self.name, self._function = name, function

    def gives_indices(self, params: Params) -> bool:
        return True

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return "int64"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        outer, _, inner = _split_shape(shapes[0], params)
        return (*outer, *[1] * params["keepdims"], *inner)

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        blocks = self._comparable(inputs[0], params)
        wins = (blocks == self._function.reduce(blocks, axis=1, keepdims=True)) | (blocks != blocks)
        places = np.arange(blocks.shape[1])[:, None]
        if params["select_last_index"]:
            return np.where(wins, places, 0).max(axis=1)
        return np.where(wins, places, blocks.shape[1]).min(axis=1)

    def _comparable(self, x: Array, params: Params) -> Array:
        return _blocks(widened(x) if ulp.is_float(x.dtype) else x, params)

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        [x] = inputs
        if ulp.is_float(x.dtype):
            # ONNX does not say where a NaN stands in the order.
            blocks, due = self._comparable(x, params), self.result(inputs, params, conventions)
            has_nan = np.isnan(blocks).any(axis=1)
            yield np.where(has_nan, 0, due), np.where(has_nan, blocks.shape[1] - 1, due)
            if FLUSHING in conventions:
                other = self.result([flushed(x, x.dtype)], params, conventions)
                yield other, other

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        blocks = _blocks(np.arange(inputs[0].size).reshape(inputs[0].shape), params)
        outer, inner = np.divmod(at, max(blocks.shape[2], 1))
        return [list(blocks[outer, :, inner])]

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        """The extreme itself."""
        places = self.result(inputs, params, conventions)[:, None]
        return [np.take_along_axis(_blocks(inputs[0], params), places, 1)]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        last = params["select_last_index"]
        text = f"a tie went to the {'first' if last else 'last'} element"
        yield self.as_mistake(text, {**params, "select_last_index": 1 - last}, conventions, is_plain=True)


def _running(params: Params, blocks: Array, combine: np.ufunc = np.add) -> Array:
    ahead = blocks[:, ::-1] if params["reverse"] else blocks
    totals = combine.accumulate(ahead, axis=1, dtype=np.int64 if blocks.dtype == bool else blocks.dtype)
    if params["exclusive"]:
        totals = np.concatenate((np.zeros_like(totals[:, :1]), totals[:, :-1]), axis=1)
    return totals[:, ::-1] if params["reverse"] else totals


class _CumSum(Computed):
    name = "cumsum"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return shapes[0]

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        return _running(params, widened(_blocks(inputs[0], params))).astype(inputs[0].dtype)

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        blocks, add_up = _blocks(inputs[0], params), partial(_running, params)
        if not ulp.is_float(dtype := blocks.dtype):
            yield from saturated(blocks, add_up)
            return
        accuracy = CORRECTLY_ROUNDED.under(conventions)
        for ends in sum_intervals(widened(blocks), dtype, conventions, add_up):
            yield accuracy.between(ends, dtype)

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        blocks = _blocks(np.arange(inputs[0].size).reshape(inputs[0].shape), params)
        reads = []
        for outer, place, inner in zip(*np.unravel_index(at, blocks.shape), strict=True):
            row, own = blocks[outer, :, inner], 1 - params["exclusive"]
            reads.append(row[place + 1 - own :] if params["reverse"] else row[: place + own])
        return [reads]

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        """The largest magnitude so far, its own element's included, or a NaN."""
        blocks = _blocks(inputs[0], params)
        sizes = np.abs(blocks.astype(np.float64))
        largest = _running({**params, "exclusive": 0}, sizes, np.maximum)
        return [largest.astype(blocks.dtype) if ulp.is_float(blocks.dtype) else largest]


BY_NAME = by_name(_ArgExtreme("argmax", np.maximum), _ArgExtreme("argmin", np.minimum), _CumSum())
