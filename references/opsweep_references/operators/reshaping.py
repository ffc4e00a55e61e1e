"""Reshape, Flatten, Squeeze, Unsqueeze, Identity and Shape, as ONNX's Operators.md defines them."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.by_element import Moved
from opsweep_references.computed import Computed
from opsweep_references.conventions import InForce
from opsweep_references.reads import Array, Reads, Shape, reads_by_position
from opsweep_references.reference import Params, Shapes


class _InOrder(Moved):
    def __init__(self, name: str, shape_of: Callable[..., Shape]) -> None:
        self.name, self._shape_of = name, shape_of

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        return reads_by_position(self._shape_of(shapes[0], **params), lambda positions: (positions,))


def _reshaped(x: Shape, shape: Shape, allowzero: int) -> Shape:
    copied = shape if allowzero else [extent or x[axis] for axis, extent in enumerate(shape)]
    return tuple(prod(x) // -prod(copied) if extent < 0 else extent for extent in copied)


def _squeezed(x: Shape, axes: Sequence[int] | None) -> Shape:
    return tuple(
        n for at, n in enumerate(x) if (n != 1 if axes is None else {at, at - len(x)}.isdisjoint(axes))
    )


def _unsqueezed(x: Shape, axes: Sequence[int]) -> Shape:
    extents = list(x)
    for axis in sorted(each % (len(x) + len(axes)) for each in axes):
        extents.insert(axis, 1)
    return tuple(extents)


class _Shape(Computed):
    name = "shape"

    def _extents(self, x: Shape, params: Params) -> list[int]:
        """A negative bound counts from the end, and each is then clamped to the rank."""
        bounds = params["start"], len(x) if params["end"] is None else params["end"]
        start, end = (each + len(x) * (each < 0) for each in bounds)
        return [extent for axis, extent in enumerate(x) if start <= axis < end]

    def gives_indices(self, params: Params) -> bool:
        return True

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return "int64"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return (len(self._extents(shapes[0], params)),)

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        return np.array(self._extents(inputs[0].shape, params), np.int64)

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        return [[np.zeros(0, np.intp)] * len(at)]


BY_NAME = by_name(
    _InOrder("reshape", _reshaped),
    _InOrder("flatten", lambda x, axis: (prod(x[:axis]), prod(x[axis:]))),
    _InOrder("squeeze", _squeezed),
    _InOrder("unsqueeze", _unsqueezed),
    _Shape(),
    _InOrder("identity", lambda x: x),
)
