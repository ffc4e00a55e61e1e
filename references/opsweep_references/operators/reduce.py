"""Reductions, as ONNX's Operators.md defines them. The terms of a sum may be added in any order."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Absolute, Interval, replaced
from opsweep_references.computed import Computed
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.integers import narrow
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes


def _is_reduced(rank: int, params: Params) -> list[bool]:
    if not params["axes"]:
        return [not params["noop_with_empty_axes"]] * rank
    return [axis in params["axes"] or axis - rank in params["axes"] for axis in range(rank)]


def _rows(x: Array, params: Params) -> Array:
    """A row for each output element, of the elements that it reduces."""
    is_reduced = _is_reduced(x.ndim, params)
    kept, reduced = ([axis for axis in range(x.ndim) if is_reduced[axis] == side] for side in (False, True))
    return x.transpose(kept + reduced).reshape(
        [prod(x.shape[axis] for axis in own) for own in (kept, reduced)]
    )


def _totals(rows: Array) -> Array:
    """Integers wrap."""
    wide = ulp.wider_dtype(rows.dtype) if ulp.is_float(rows.dtype) else np.uint64
    return rows.astype(wide).sum(axis=1).astype(rows.dtype)


class _ReduceSum(Computed):
    name = "reduce_sum"

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        axes = zip(shapes[0], _is_reduced(len(shapes[0]), params), strict=True)
        return tuple(1 if is_reduced else n for n, is_reduced in axes if params["keepdims"] or not is_reduced)

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        return _totals(_rows(inputs[0], params))

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterator[Interval]:
        rows = _rows(inputs[0], params)
        if ulp.is_float(rows.dtype):
            yield from _float_intervals(rows, conventions)
        elif rows.size and np.abs(rows.astype(np.float64)).sum(axis=1).max() >= np.iinfo(rows.dtype).max:
            # ONNX does not say what overflow gives.
            clamped = narrow(rows.astype(object).sum(axis=1), rows.dtype, saturate=True)
            yield clamped, clamped

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        [x] = inputs
        return [list(_rows(np.arange(x.size).reshape(x.shape), params)[at])]

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        """The largest term, or a NaN."""
        rows = _rows(inputs[0], params)
        if not rows.size:
            return []
        return [rows[np.arange(len(rows)), np.abs(rows.astype(np.float64)).argmax(axis=1)]]

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        def of_some(x: Array, start: int = 0, short: int = 0, lanes: int = 1) -> Array:
            rows = _rows(x, params)
            return _totals(rows[:, start : rows.shape[1] // lanes * lanes - short])

        mistakes = {
            "the last term of each sum was dropped": partial(of_some, short=1),
            "the first term of each sum was dropped": partial(of_some, start=1),
            **{
                f"the terms after the last whole {n} were dropped": partial(of_some, lanes=n)
                for n in (4, 8, 16, 32)
            },
        }
        return (self.gave_instead(text, params, conventions, compute) for text, compute in mistakes.items())


def _float_intervals(rows: Array, conventions: InForce) -> Iterator[Interval]:
    """In any order, the error is at most (n - 1) unit roundoffs of the sum of the magnitudes.

    That is Rump's bound, from "Error estimation of floating-point summation and dot product" (BIT 52, 2012).
    """
    dtype, terms = rows.dtype, rows.astype(ulp.wider_dtype(rows.dtype))
    finite = np.where(np.isfinite(terms), terms, 0)
    count, magnitude = np.count_nonzero(finite, axis=1), np.abs(finite).sum(axis=1)
    roundoff = ulp.unit_roundoff(dtype)
    # Our own sum is rounded too, in the wider type.
    bound = np.maximum(count - 1, 0) * (roundoff + np.finfo(terms.dtype).epsneg) * magnitude
    if FLUSHING in conventions:
        bound += 2 * count * ulp.smallest_normal(dtype)
    is_exact = (finite == np.rint(finite)).all(axis=1) & (magnitude <= 1 / roundoff)
    interval = Absolute(np.where(is_exact, 0, bound)).under(conventions).around(terms.sum(axis=1), dtype)
    yield interval

    # Terms of one sign may overflow before the others are added.
    ups, downs = (
        np.isinf((np.maximum(sign * finite, 0).sum(axis=1) + bound).astype(dtype)) for sign in (1, -1)
    )
    has_up, has_down, has_nan = (
        np.any(each, axis=1) for each in (terms == np.inf, terms == -np.inf, terms != terms)
    )
    yield replaced(interval, ups & ~has_down & ~has_nan, np.inf)
    yield replaced(interval, downs & ~has_up & ~has_nan, -np.inf)
    yield replaced(interval, (ups | has_up) & (downs | has_down), np.nan)


BY_NAME = by_name(_ReduceSum())
