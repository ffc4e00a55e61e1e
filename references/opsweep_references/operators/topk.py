"""TopK, as ONNX's Operators.md defines it: of equal elements, the one with the lower index comes first."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Interval, anything_where, flushed
from opsweep_references.computed import Computed
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes


def _blocks(x: Array, params: Params) -> Array:
    """Of rank 3, with the axis in the middle."""
    axis = params["axis"] % x.ndim
    return x.reshape(prod(x.shape[:axis]), x.shape[axis], prod(x.shape[axis + 1 :]))


def _ranked(blocks: Array, params: Params) -> Array:
    """The first k places of each row."""
    keys: Array = blocks.astype(np.float64) if ulp.is_float(blocks.dtype) else blocks
    if params["largest"]:
        keys = -keys if ulp.is_float(blocks.dtype) else ~keys
    return np.argsort(keys, axis=1, kind="stable")[:, : params["k"]].astype(np.int64)


class _TopK(Computed):
    name = "topk"

    def gives_indices(self, params: Params) -> bool:
        return bool(params["output"])

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return "int64" if params["output"] else dtypes[0]

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        extents = list(shapes[0])
        extents[params["axis"]] = params["k"]
        return tuple(extents)

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        places = _ranked(blocks := _blocks(inputs[0], params), params)
        return places if params["output"] else np.take_along_axis(blocks, places, 1)

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        blocks, due = _blocks(inputs[0], params), self.result(inputs, params, conventions)
        if not ulp.is_float(blocks.dtype):
            return
        # ONNX does not say where a NaN stands in the order. Flushing makes ties of subnormals.
        is_unordered = blocks != (flushed(blocks, blocks.dtype) if FLUSHING in conventions else blocks)
        is_open = is_unordered.any(axis=1, keepdims=True)
        if params["output"]:
            yield np.where(is_open, 0, due), np.where(is_open, blocks.shape[1] - 1, due)
        else:
            yield from anything_where(is_open, (due.astype(np.float64),) * 2)

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        blocks = _blocks(np.arange(inputs[0].size).reshape(inputs[0].shape), params)
        outer, _, inner = np.unravel_index(at, (len(blocks), params["k"], blocks.shape[2]))
        return [list(blocks[outer, :, inner])]

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        return [self.result(inputs, {**params, "output": 0}, conventions)]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        def from_the_end(x: Array) -> Array:
            places = self.result([np.flip(x, params["axis"])], params, conventions)
            return x.shape[params["axis"]] - 1 - places

        yield self.as_mistake(
            "largest was inverted", {**params, "largest": 1 - params["largest"]}, conventions
        )
        if params["output"]:
            yield self.gave_instead("a tie went to the later element", params, conventions, from_the_end)


BY_NAME = by_name(_TopK())
