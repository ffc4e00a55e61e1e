"""Range, as ONNX's Operators.md defines it: output[i] is start + i * delta.

Its function body adds delta again and again, so a float has the bound of a sum of that many terms.
"""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Absolute, Interval
from opsweep_references.computed import Computed
from opsweep_references.conventions import InForce
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Params, Shapes
from opsweep_references.sums import widened


class _Range(Computed):
    name = "range"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return (max(ceil((params["limit"] - params["start"]) / params["delta"]), 0),)

    def _exact(self, inputs: Sequence[Array], params: Params) -> tuple[Array, Array]:
        """Each element's number, and its value."""
        start, _, delta = map(widened, inputs)
        steps = np.arange(*self.output_shape((), params, {}), dtype=start.dtype)
        return steps, start + steps * delta

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        return self._exact(inputs, params)[1].astype(inputs[0].dtype)

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        if ulp.is_float(dtype := inputs[0].dtype):
            (steps, exact), roundoff = self._exact(inputs, params), ulp.unit_roundoff(dtype)
            sizes = np.maximum(np.abs(exact), abs(params["start"]))
            is_exact = (np.abs(exact) * roundoff <= 1) & all(each % 1 == 0 for each in params.values())
            yield Absolute(~is_exact * 2 * steps * roundoff * sizes).under(conventions).around(exact, dtype)

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        return [[np.zeros(count, np.intp)] * len(at) for count in (1, 0, 1)]


BY_NAME = by_name(_Range())
