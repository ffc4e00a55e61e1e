"""MaxPool, AveragePool and their global forms, as ONNX's Operators.md defines them.

Each is a reduction of its windows, and has that reduction's bounds.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Interval, flushed
from opsweep_references.computed import Computed
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.operators.reduce import MAX, most_telling
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes
from opsweep_references.sums import mean_intervals, row_totals, widened
from opsweep_references.windows import NOTHING, channels_of, joined, sliding_taps


class _Pool(Computed):
    def __init__(self, name: str) -> None:
        self.name = name

    def _taps(self, extents: Shape, params: Params) -> list[Array]:
        if not params:
            return [np.arange(extent)[None] for extent in extents]
        return sliding_taps(extents, params["kernel_shape"], params)

    def _reads(self, x: Array, params: Params) -> Array:
        """A row of flat indices for each output element. Those outside x are negative."""
        places = joined(self._taps(x.shape[2:], params), x.shape[2:])
        count, size = channels_of(x).shape
        starts = np.arange(count)[:, None, None] * size
        return np.where(places < 0, places, starts + places).reshape(-1, places.shape[1])

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return (*shapes[0][:2], *map(len, self._taps(shapes[0][2:], params)))

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        return [[row[row >= 0] for row in self._reads(inputs[0], params)[at]]]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        other = {"SAME_UPPER": "SAME_LOWER", "SAME_LOWER": "SAME_UPPER"}.get(params.get("auto_pad", ""))
        if other:
            yield self.as_mistake(f"it was padded as for {other}", {**params, "auto_pad": other}, conventions)


class _MaxPool(_Pool):
    def _windows(self, x: Array, params: Params) -> tuple[Array, Array]:
        """Their indices and their values. An element of the window stands in for its padding."""
        reads = self._reads(x, params)
        reads = np.where(reads < 0, reads.max(axis=1, keepdims=True), reads)
        return reads, x.ravel()[reads]

    def _spelt(self, indices: Array, x: Array, params: Params) -> Array:
        if not params["storage_order"]:
            return indices.astype(np.int64)
        return np.ravel_multi_index(np.unravel_index(indices, x.shape), x.shape, order="F").astype(np.int64)

    def gives_indices(self, params: Params) -> bool:
        return bool(params.get("output"))

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return "int64" if self.gives_indices(params) else dtypes[0]

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        [x] = inputs
        reads, values = self._windows(x, params)
        winners = np.take_along_axis(reads, values.astype(np.float64).argmax(axis=1)[:, None], 1).ravel()
        return self._spelt(winners, x, params) if self.gives_indices(params) else x.ravel()[winners]

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        [x] = inputs
        reads, values = self._windows(x, params)
        if not self.gives_indices(params):
            yield from MAX.of_floats(values, conventions) if ulp.is_float(x.dtype) else ()
            return
        # ONNX does not say which of equal elements wins, nor where a NaN stands.
        seen = (
            flushed(values, x.dtype) if FLUSHING in conventions and ulp.is_float(x.dtype) else values
        ).astype(float)
        may_win = ~(seen < seen.max(axis=1, keepdims=True))
        nominal = self.result(inputs, params, conventions)
        for column, wins in zip(reads.T, may_win.T, strict=True):
            yield (np.where(wins, self._spelt(column, x, params), nominal),) * 2

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        return [self.result(inputs, {**params, "output": 0} if params else params, conventions)]


class _AveragePool(_Pool):
    def _windows(self, x: Array, params: Params) -> tuple[Array, Array]:
        """Their values and their divisors. What `ceil_mode` adds past the padding never counts."""
        reads = self._reads(x, params)
        values = np.where(reads < 0, x.dtype.type(0), x.ravel()[np.maximum(reads, 0)])
        return values, row_totals(reads != NOTHING if params.get("count_include_pad") else reads >= 0)

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        values, counts = self._windows(inputs[0], params)
        return (row_totals(widened(values)) / counts).astype(values.dtype)

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        return mean_intervals(*self._windows(inputs[0], params), conventions)

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        return [most_telling(self._windows(inputs[0], params)[0])]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        yield from super().mistakes(dtypes, params, conventions)
        if params:
            counts = params["count_include_pad"]
            text = f"the padding was {'left out of' if counts else 'counted in'} the divisor"
            yield self.as_mistake(text, {**params, "count_include_pad": 1 - counts}, conventions)
            yield self.gave_instead(
                "each sum was divided by the size of the whole kernel",
                params,
                conventions,
                lambda x: widened(self._windows(x, params)[0]).mean(axis=1),
            )


BY_NAME = by_name(
    _MaxPool("max_pool"),
    _AveragePool("average_pool"),
    _MaxPool("global_max_pool"),
    _AveragePool("global_average_pool"),
)
