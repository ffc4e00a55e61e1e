"""Concat, Pad and Trilu, as ONNX's Operators.md defines them."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references.computed import Computed
from opsweep_references.conventions import InForce
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes
from opsweep_references.walks import dense_axes

_ZERO = -1  # in place of an index


class _Assembled(Computed):
    is_copy = True

    def _places(self, shapes: Shapes, params: Params) -> Array:
        """In the output's shape: where each element lies among all of the inputs, end to end."""
        raise NotImplementedError

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        pool = np.concatenate([*(each.ravel() for each in inputs), np.zeros(1, inputs[0].dtype)])
        return pool[self._places(tuple(each.shape for each in inputs), params).ravel()]

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        places = self._places(tuple(each.shape for each in inputs), params).ravel()[at, None]
        starts = accumulate((each.size for each in inputs), initial=0)
        return [
            [own[(own >= 0) & (own < each.size)] for own in places - start]
            for each, start in zip(inputs, starts, strict=False)
        ]


class _Concat(_Assembled):
    name = "concat"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        extents = list(shapes[0])
        extents[params["axis"]] = sum(shape[params["axis"]] for shape in shapes)
        return tuple(extents)

    def _places(self, shapes: Shapes, params: Params) -> Array:
        """For each index of the outer axes, one input's block follows another's."""
        axis, output = params["axis"] % len(shapes[0]), self.output_shape(shapes, params, {})
        places, start, column = np.empty((prod(output[:axis]), prod(output[axis:])), np.intp), 0, 0
        for shape in shapes:
            block = prod(shape[axis:])
            places[:, column : column + block] = start + np.arange(prod(shape)).reshape(len(places), block)
            start, column = start + prod(shape), column + block
        return places


class _Pad(_Assembled):
    name = "pad"

    def _coordinates(self, x: Shape, params: Params) -> list[Array]:
        """For each axis, those of x that the output's stand at."""
        axes, pads = [axis % len(x) for axis in params["axes"] or range(len(x))], params["pads"]
        before, after = (dict(zip(axes, own, strict=True)) for own in (pads[: len(axes)], pads[len(axes) :]))
        return [np.arange(-before.get(axis, 0), extent + after.get(axis, 0)) for axis, extent in enumerate(x)]

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return tuple(map(len, self._coordinates(shapes[0], params)))

    def _places(self, shapes: Shapes, params: Params) -> Array:
        places, is_outside = np.zeros((), np.intp), np.zeros((), bool)
        for own, (extent, step) in zip(
            self._coordinates(shapes[0], params), dense_axes(shapes[0]), strict=True
        ):
            inside = {
                "constant": own,
                "edge": np.maximum(np.minimum(own, extent - 1), 0),
                "reflect": extent - 1 - np.abs(extent - 1 - np.abs(own)),
                "wrap": own % max(extent, 1),
            }[params["mode"]]
            places = places[..., None] + inside * step
            is_outside = is_outside[..., None] | (inside < 0) | (inside >= extent)
        # The constant value, or else the zero, comes right after x.
        return np.where(is_outside, prod(shapes[0]), places)

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        if len(dtypes) > 1:
            text = "the constant value was ignored"
            yield self.gave_instead(
                text, params, conventions, lambda x, _: self.result([x], params, conventions)
            )


class _Trilu(_Assembled):
    name = "trilu"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return shapes[0]

    def _places(self, shapes: Shapes, params: Params) -> Array:
        [x] = shapes
        diagonals = np.arange(x[-1]) - np.arange(x[-2])[:, None]
        is_kept = diagonals >= params["k"] if params["upper"] else diagonals <= params["k"]
        return np.where(is_kept, np.arange(prod(x)).reshape(x), _ZERO)

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        k = params["k"]
        others = {"ignored": 0, "negated": -k, "one too high": k + 1, "one too low": k - 1}
        for text, other in (each for each in others.items() if each[1] != k):
            yield self.as_mistake(f"k was {text}", {**params, "k": other}, conventions)


BY_NAME = by_name(_Concat(), _Pad(), _Trilu())
