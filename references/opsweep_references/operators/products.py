"""MatMul and Gemm, as ONNX's Operators.md defines them. An output is a sum of products, in any order."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Interval, flushed
from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.computed import Computed
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.operators.reduce import most_telling
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes
from opsweep_references.sums import Sums, product_intervals, widened


class _Product(Computed):
    def _factors(self, inputs: Sequence[Array], params: Params) -> tuple[Array, Array]:
        """By batch: a's rows, and b's columns as rows."""
        raise NotImplementedError

    def _bias(self, inputs: Sequence[Array], params: Params) -> list[Array]:
        """If there is one, an element for each output."""
        return []

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        wide = list(map(widened, inputs))
        rows, columns = self._factors(wide, params)
        sums = (rows @ columns.swapaxes(1, 2)).ravel()
        if "alpha" in params:
            sums = sum((params["beta"] * each for each in self._bias(wide, params)), params["alpha"] * sums)
        return np.asarray(sums).astype(inputs[0].dtype)

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        if not ulp.is_float(dtype := inputs[0].dtype):
            return
        alpha, beta = params.get("alpha", 1), params.get("beta", 1)
        is_whole = all((widened(each) == np.rint(widened(each))).all() for each in inputs)
        # A sum of whole numbers and halves is exact if twice each term would be.
        unit = 0.5 if is_whole and 0.5 in (abs(alpha), abs(beta)) else 1
        for a in (inputs[0], flushed(inputs[0], dtype)) if FLUSHING in conventions else inputs[:1]:
            wide = list(map(widened, (a, *inputs[1:])))
            rows, columns = self._factors(wide, params)
            bias = (beta / unit * each for each in self._bias(wide, params))
            sums = Sums.of_products(alpha / unit * rows, columns, *bias)
            # A factor that is no power of two costs a rounding, before the sum or after it.
            roundings = 2 * any(abs(np.frexp(each)[0]) not in (0, 0.5) for each in (alpha, beta))
            slack = roundings * ulp.unit_roundoff(dtype) * sums.magnitude
            for low, high in product_intervals(sums, dtype, conventions, slack):
                yield low * unit, high * unit

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        places = [np.arange(each.size).reshape(each.shape) for each in inputs]
        rows, columns = self._factors(places, params)
        batch, row, column = np.unravel_index(at, (*rows.shape[:2], columns.shape[1]))
        bias = [list(each[at, None]) for each in self._bias(places, params)]
        return [list(rows[batch, row]), list(columns[batch, column]), *bias]

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        rows, columns = self._factors(inputs, params)
        return [most_telling(rows.reshape(-1, rows.shape[2])).repeat(columns.shape[1])] if rows.size else []

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        def short_by_one(a: Array, *others: Array) -> Array:
            cut = a.copy()
            (cut.T if params.get("transA") else cut)[..., -1:] = 0
            return self.result([cut, *others], params, conventions)

        yield self.gave_instead("the last term of each sum was dropped", params, conventions, short_by_one)
        if len(dtypes) == 3:
            yield self.as_mistake("the bias was left out", {**params, "beta": 0.0}, conventions)


def _broadcast(shapes: Shapes) -> Sequence[Array]:
    """By BroadcastUnroll, the element of each shape that each output reads."""
    reads = broadcast_reads(shapes)
    return reads.between(0, reads.size) if reads.size else [np.zeros(0, np.intp)] * len(shapes)


class _MatMul(_Product):
    """A vector counts as one row on the left, or one column on the right, whose axis the output lacks."""

    name = "matmul"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        a, b = shapes
        return (*broadcast_reads((a[:-2], b[:-2])).shape, *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))

    def _factors(self, inputs: Sequence[Array], params: Params) -> tuple[Array, Array]:
        a, b = inputs
        stacks = np.atleast_2d(a), b[None] if b.ndim == 1 else b.swapaxes(-1, -2)
        batches = _broadcast(tuple(each.shape[:-2] for each in stacks))
        rows, columns = (
            each.reshape(prod(each.shape[:-2]), *each.shape[-2:])[own]
            for each, own in zip(stacks, batches, strict=True)
        )
        return rows, columns


class _Gemm(_Product):
    name = "gemm"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return shapes[0][params["transA"]], shapes[1][1 - params["transB"]]

    def _factors(self, inputs: Sequence[Array], params: Params) -> tuple[Array, Array]:
        a, b = inputs[:2]
        return (a.T if params["transA"] else a)[None], (b if params["transB"] else b.T)[None]

    def _bias(self, inputs: Sequence[Array], params: Params) -> list[Array]:
        output = self.output_shape(tuple(each.shape for each in inputs), params, {})
        return [c.ravel()[_broadcast((c.shape, output))[0]] for c in inputs[2:]]


BY_NAME = by_name(_MatMul(), _Gemm())
