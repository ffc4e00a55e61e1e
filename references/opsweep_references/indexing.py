"""Gathers and scatters, given the element of x that each result or update goes with."""

from collections.abc import Iterator, Sequence

import numpy as np

from opsweep_references.accuracy import Interval
from opsweep_references.computed import Computed
from opsweep_references.conventions import InForce
from opsweep_references.operators import reduce
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes

# Each with the reduction that it is, and the value that changes nothing, if there is one.
_REDUCTIONS = {
    "add": ("reduce_sum", 0),
    "mul": ("reduce_prod", 1),
    "max": ("reduce_max", None),
    "min": ("reduce_min", None),
}


def wrapped(indices: Array, extents: Array | int) -> Array:
    return np.where(indices < 0, indices.astype(np.int64) + extents, indices)


class Indexing(Computed):
    def _places(self, x: Shape, indices: Array, params: Params) -> tuple[Array, Array]:
        """For each element that is gathered or scattered: its flat place in x, and the indices it reads."""
        raise NotImplementedError

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        def clamped(x: Array, indices: Array, *updates: Array) -> Array:
            return self.result((x, np.maximum(indices, 0), *updates), params, conventions)

        yield self.gave_instead("negative indices were taken for 0", params, conventions, clamped)


class Gathering(Indexing):
    is_copy = True

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        x, indices = inputs
        return x.ravel()[self._places(x.shape, indices, params)[0]]

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        places, read = self._places(inputs[0].shape, inputs[1], params)
        return [list(places[at, None]), list(read[at])]


class Scattering(Indexing):
    """With a reduction, an element is that reduction of x's own and of its updates, in any order."""

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return shapes[0]

    def _arrivals(self, x: Array, indices: Array, params: Params) -> Array:
        """A row for each element of x, of the numbers of its updates, and then -1s."""
        places = self._places(x.shape, indices, params)[0]
        order = np.argsort(places, kind="stable")
        turns = np.arange(len(order)) - np.searchsorted(places[order], places[order])
        arrivals = np.full((x.size, turns.max(initial=0) + 1), -1)
        arrivals[places[order], turns] = order
        return arrivals

    def _rows(self, inputs: Sequence[Array], params: Params) -> Array:
        """x's element, and then its updates."""
        x, indices, updates = inputs
        column, arrivals = x.reshape(-1, 1), self._arrivals(x, indices, params)
        _, neutral = _REDUCTIONS.get(params["reduction"], ("", None))
        given = np.append(updates.ravel(), np.zeros(1, x.dtype))[arrivals]
        return np.hstack(
            (column, np.where(arrivals < 0, column if neutral is None else x.dtype.type(neutral), given))
        )

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        rows = self._rows(inputs, params)
        if params["reduction"] == "none":
            return rows[:, 1]
        return reduce.BY_NAME[_REDUCTIONS[params["reduction"]][0]].result(
            [rows], reduce.ALONG_ROWS, conventions
        )

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        if params["reduction"] != "none":
            reduction = reduce.BY_NAME[_REDUCTIONS[params["reduction"]][0]]
            yield from reduction.intervals([self._rows(inputs, params)], reduce.ALONG_ROWS, conventions)

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        if params["reduction"] == "none":
            return super().operands(inputs, params, conventions)
        return [reduce.most_telling(self._rows(inputs, params))]

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        x, indices, _ = inputs
        read = self._places(x.shape, indices, params)[1]
        updates = [row[row >= 0] for row in self._arrivals(x, indices, params)[at]]
        keeps = [params["reduction"] != "none" or not own.size for own in updates]
        of_x = [np.array([place][:is_kept], np.intp) for place, is_kept in zip(at, keeps, strict=True)]
        return [of_x, [read[own].ravel() for own in updates], updates]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        yield from super().mistakes(dtypes, params, conventions)
        yield self.gave_instead("no update was made", params, conventions, lambda x, *_: x)
        if params["reduction"] != "none":

            def overwritten(x: Array, indices: Array, updates: Array) -> Array:
                last = self._arrivals(x, indices, params).max(axis=1)
                return np.where(last < 0, x.ravel(), np.append(updates.ravel(), np.zeros(1, x.dtype))[last])

            yield self.gave_instead("the reduction was ignored", params, conventions, overwritten)
