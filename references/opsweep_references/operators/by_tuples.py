"""GatherND and ScatterND, as ONNX's Operators.md defines them."""

from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.conventions import InForce
from opsweep_references.indexing import Gathering, Indexing, Scattering, wrapped
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Params, Shapes
from opsweep_references.walks import dense_axes


class _ByTuples(Indexing):
    def _places(self, x: Shape, indices: Array, params: Params) -> tuple[Array, Array]:
        """The tuple at p names x[p[:batch_dims] + indices[p]]."""
        first, length = params.get("batch_dims", 0), indices.shape[-1]
        extents, steps = np.transpose(dense_axes(x)[first : first + length])
        starts = (wrapped(indices.reshape(-1, length), extents) * steps).sum(axis=1)
        batches = np.arange(len(starts)) // max(prod(indices.shape[first:-1]), 1)
        block = prod(x[first + length :])
        places = (batches * prod(x[first:]) + starts)[:, None] + np.arange(block)
        return places.ravel(), np.arange(indices.size).reshape(-1, length).repeat(block, axis=0)


class _GatherND(_ByTuples, Gathering):
    name = "gather_nd"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        x, (*listing, length) = shapes
        return (*listing, *x[params["batch_dims"] + length :])


class _ScatterND(_ByTuples, Scattering):
    name = "scatter_nd"


BY_NAME = by_name(_GatherND(), _ScatterND())
