"""GatherElements and ScatterElements, as ONNX's Operators.md defines them."""

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.conventions import InForce
from opsweep_references.indexing import Gathering, Indexing, Scattering, wrapped
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Params, Shapes
from opsweep_references.walks import dense_axes


class _ByElements(Indexing):
    def _places(self, x: Shape, indices: Array, params: Params) -> tuple[Array, Array]:
        """On axis 1, indices[i, j, k] goes with x[i, indices[i, j, k], k]."""
        coordinates: list[Array] = list(np.indices(indices.shape, sparse=True))
        coordinates[params["axis"]] = wrapped(indices, x[params["axis"]])
        places = sum(own * step for own, (_, step) in zip(coordinates, dense_axes(x), strict=True))
        return np.ravel(places), np.arange(indices.size)[:, None]


class _GatherElements(_ByElements, Gathering):
    name = "gather_elements"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return shapes[1]


class _ScatterElements(_ByElements, Scattering):
    name = "scatter_elements"


BY_NAME = by_name(_GatherElements(), _ScatterElements())
