"""Indexing, as ONNX's Operators.md defines it. A negative index counts from the end of its axis."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.computed import Computed
from opsweep_references.conventions import InForce
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes


def _around_axis(shape: Shape, params: Params) -> tuple[Shape, int, Shape]:
    axis = params["axis"] + len(shape) * (params["axis"] < 0)
    return shape[:axis], shape[axis], shape[axis + 1 :]


def _reads(x: Array, indices: Array, params: Params, positions: Array) -> tuple[Array, Array]:
    """output[i, j, k] is x[i, indices[j], k], where each letter stands for any number of axes."""
    _, extent, inner = _around_axis(x.shape, params)
    rest, k = np.divmod(positions, max(prod(inner), 1))
    i, j = np.divmod(rest, max(indices.size, 1))
    index = indices.ravel()[j].astype(np.int64)
    return (i * extent + index + extent * (index < 0)) * prod(inner) + k, j


class _Gather(Computed):
    name = "gather"
    is_copy = True

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        outer, _, inner = _around_axis(shapes[0], params)
        return (*outer, *shapes[1], *inner)

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        x, indices = inputs
        size = prod(self.output_shape((x.shape, indices.shape), params, conventions))
        return x.ravel()[_reads(x, indices, params, np.arange(size))[0]]

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        x, indices = inputs
        return [list(index_map[:, None]) for index_map in _reads(x, indices, params, at)]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        def clamped(x: Array, indices: Array) -> Array:
            return self.result((x, np.maximum(indices, 0)), params, conventions)

        yield self.gave_instead("negative indices were taken for 0", params, conventions, clamped)


BY_NAME = by_name(_Gather())
