"""OneHot, as ONNX's Operators.md defines it. An index outside [-depth, depth - 1] turns nothing on."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.computed import Computed
from opsweep_references.conventions import InForce
from opsweep_references.indexing import wrapped
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes


def _outer_and_inner(shape: Shape, params: Params) -> tuple[Shape, Shape]:
    axis = params["axis"] + (len(shape) + 1) * (params["axis"] < 0)
    return shape[:axis], shape[axis:]


def _reads(indices: Array, params: Params) -> tuple[Array, Array]:
    """For each output, the index that it reads, and the value: 0 for off and 1 for on."""
    outer, inner = map(prod, _outer_and_inner(indices.shape, params))
    read = np.arange(indices.size).reshape(outer, 1, inner).repeat(params["depth"], axis=1)
    is_on = wrapped(indices.ravel(), params["depth"])[read] == np.arange(params["depth"])[:, None]
    return read.ravel(), is_on.ravel().astype(np.intp)


class _OneHot(Computed):
    name = "one_hot"
    is_copy = True

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return dtypes[1]

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        outer, inner = _outer_and_inner(shapes[0], params)
        return (*outer, params["depth"], *inner)

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        indices, values = inputs
        return values[_reads(indices, params)[1]]

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        return [list(index_map[at, None]) for index_map in _reads(inputs[0], params)]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        def all_off(indices: Array, values: Array) -> Array:
            return self.result((np.where(indices < 0, params["depth"], indices), values), params, conventions)

        yield self.gave_instead("a negative index turned nothing on", params, conventions, all_off)


BY_NAME = by_name(_OneHot())
