"""Reductions, as ONNX's Operators.md defines them. The terms may be combined in any order.

Over no axis, an operator still squares, or takes its logarithm: see `noop_with_empty_axes` there. The bounds
of sqrt, log and exp are those of the WebGPU Shading Language's section "Floating Point Accuracy".
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from math import prod

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import (
    CORRECTLY_ROUNDED,
    Absolute,
    Accuracy,
    Interval,
    Ulps,
    anything_where,
    flushed,
    replaced,
)
from opsweep_references.computed import Computed
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Mistake, Params, Shapes
from opsweep_references.sums import mean_intervals, row_totals, saturated, sum_intervals, widened

ALONG_ROWS = {
    "axes": (1,),
    "keepdims": 0,
    "noop_with_empty_axes": 0,
}  # the params that reduce a matrix's rows
_THREE_ULPS = Ulps(3, float16=2, bfloat16=1)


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


def most_telling(rows: Array) -> Array:
    """Of each row: a NaN, or else the element of the largest magnitude."""
    return rows[np.arange(len(rows)), np.abs(rows.astype(np.float64)).argmax(axis=1)]


def _between(ends: Interval, accuracy: Accuracy, dtype: ulp.DType, conventions: InForce) -> Interval:
    return accuracy.under(conventions).between(ends, dtype)


class _Reduction(Computed):
    """Define `_of_rows`, and the intervals for floats and for integers."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _of_rows(self, rows: Array) -> Array:
        """In any type that holds the result."""
        raise NotImplementedError

    def of_floats(self, rows: Array, conventions: InForce) -> Iterable[Interval]:
        raise NotImplementedError

    def _of_integers(self, rows: Array) -> Iterable[Interval]:
        return ()

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        axes = zip(shapes[0], _is_reduced(len(shapes[0]), params), strict=True)
        return tuple(1 if is_reduced else n for n, is_reduced in axes if params["keepdims"] or not is_reduced)

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        return self._of_rows(_rows(inputs[0], params)).astype(inputs[0].dtype)

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterable[Interval]:
        rows = _rows(inputs[0], params)
        return self.of_floats(rows, conventions) if ulp.is_float(rows.dtype) else self._of_integers(rows)

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        [x] = inputs
        return [list(_rows(np.arange(x.size).reshape(x.shape), params)[at])]

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        rows = _rows(inputs[0], params)
        return [most_telling(rows)] if rows.size else []

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterator[Mistake]:
        def of_some(x: Array, start: int = 0, short: int = 0, lanes: int = 1) -> Array:
            rows = _rows(x, params)
            with np.errstate(all="ignore"):
                return self._of_rows(rows[:, start : rows.shape[1] // lanes * lanes - short]).astype(x.dtype)

        mistakes = {
            "the last term of each row was dropped": partial(of_some, short=1),
            "the first term of each row was dropped": partial(of_some, start=1),
            **{
                f"the terms after the last whole {n} were dropped": partial(of_some, lanes=n)
                for n in (4, 8, 16, 32)
            },
        }
        return (self.gave_instead(text, params, conventions, compute) for text, compute in mistakes.items())


def _magnitudes(values: Array) -> Array:
    """The lowest integer has none in its own type."""
    return np.abs(values.astype(np.int64) if values.dtype.kind == "i" else values)


class _Sum(_Reduction):
    """Of what `term` makes of each element."""

    def __init__(self, name: str, term: Callable[[Array], Array] = lambda values: values) -> None:
        super().__init__(name)
        self._term = term

    def _terms(self, rows: Array) -> Array:
        return self._term(widened(rows)) if self._term is np.square else widened(self._term(rows))

    def _finished(self, totals: Interval, rows: Array, conventions: InForce) -> Iterator[Interval]:
        """What becomes of sums that lie in one interval."""
        yield _between(totals, CORRECTLY_ROUNDED, rows.dtype, conventions)

    def _of_rows(self, rows: Array) -> Array:
        return row_totals(self._terms(rows))

    def of_floats(self, rows: Array, conventions: InForce) -> Iterator[Interval]:
        are_rounded = self._term is np.square
        for totals in sum_intervals(self._terms(rows), rows.dtype, conventions, are_rounded=are_rounded):
            yield from self._finished(totals, rows, conventions)

    def _of_integers(self, rows: Array) -> Iterable[Interval]:
        return saturated(rows, lambda own: row_totals(self._term(own)))


class _Mean(_Sum):
    def _of_rows(self, rows: Array) -> Array:
        """ONNX does not say how a mean of integers is rounded. This truncates."""
        count = max(rows.shape[1], 1)
        if ulp.is_float(rows.dtype):
            return super()._of_rows(rows) / count
        totals = _exact_totals(rows)
        return np.where(totals < 0, -(-totals // count), totals // count)

    def _of_integers(self, rows: Array) -> Iterator[Interval]:
        totals, count = _exact_totals(rows), max(rows.shape[1], 1)
        yield totals // count, -(-totals // count)

    def of_floats(self, rows: Array, conventions: InForce) -> Iterator[Interval]:
        return mean_intervals(rows, max(rows.shape[1], 1), conventions)


def _exact_totals(rows: Array) -> Array:
    return row_totals(rows.astype(object if rows.itemsize == 8 else np.int64))


class _L2(_Sum):
    def _of_rows(self, rows: Array) -> Array:
        return np.sqrt(row_totals(np.square(rows.astype(np.longdouble))))

    def _of_integers(self, rows: Array) -> Iterator[Interval]:
        """ONNX does not say how the root is rounded."""
        root = np.minimum(self._of_rows(rows), np.iinfo(rows.dtype).max)
        yield np.floor(root), np.ceil(root)

    def _finished(self, totals: Interval, rows: Array, conventions: InForce) -> Iterator[Interval]:
        low, high = np.sqrt(np.maximum(totals[0], 0)), np.sqrt(totals[1])
        yield _between((low, high), _THREE_ULPS, rows.dtype, conventions)
        if rows.itemsize == 8:
            # The operator's function body takes the root in float32.
            for end in totals:
                root = np.sqrt(np.maximum(end, 0).astype(np.float32))
                yield root, root


class _LogSum(_Sum):
    def _of_rows(self, rows: Array) -> Array:
        return np.log(super()._of_rows(rows))

    def _finished(self, totals: Interval, rows: Array, conventions: InForce) -> Iterator[Interval]:
        low, high = totals
        # Near a sum of 1 the bound is absolute. It also covers the sum's own last rounding.
        accuracy = _THREE_ULPS | Absolute(8 * ulp.unit_roundoff(rows.dtype))
        ends = np.log(np.where(high < 0, high, np.maximum(low, 0))), np.log(high)
        yield (interval := _between(ends, accuracy, rows.dtype, conventions))
        yield replaced(interval, low < 0, np.nan)


class _LogSumExp(_Reduction):
    def _of_rows(self, rows: Array) -> Array:
        shift, terms = self._shifted(rows)
        return shift + np.log(row_totals(terms))

    def _shifted(self, rows: Array) -> tuple[Array, Array]:
        """Each row's largest element if that is finite, and the exponentials of the differences from it."""
        wide = widened(rows)
        largest = wide.max(axis=1, initial=-np.inf)
        shift = np.where(np.isfinite(largest), largest, 0)
        return shift, np.exp(wide - shift[:, None])

    def of_floats(self, rows: Array, conventions: InForce) -> Iterator[Interval]:
        (shift, terms), exact, roundoff = (
            self._shifted(rows),
            self._of_rows(rows),
            ulp.unit_roundoff(rows.dtype),
        )
        shares = terms / row_totals(terms)[:, None]
        # An addition is off by a rounding at most, and by no more than its smaller operand.
        of_adding = row_totals(np.minimum(2 * shares, roundoff))
        # exp(x) is good to 3 + 2|x| ULP, with or without the shift, and so the logarithm's error is absolute.
        of_exp = 2 * roundoff * (3 + 2 * np.abs(shift) + 2 * np.log(max(rows.shape[1], 1)))
        bound = np.nan_to_num(of_adding + of_exp + 8 * roundoff)
        yield (interval := _between((exact, exact), _THREE_ULPS | Absolute(bound), rows.dtype, conventions))
        # The function body of opset 18 works in float64 without a shift, which can overflow and underflow.
        plain = np.log(row_totals(np.exp(rows.astype(np.float64))))
        yield replaced(interval, np.abs(shift) > 700, plain)
        # ONNX does not say whether the largest of a NaN and an infinity is the NaN.
        largest = np.fmax.reduce(widened(rows), axis=1, initial=-np.inf)
        yield replaced(interval, np.isinf(largest), largest)


class _Prod(_Reduction):
    def _of_rows(self, rows: Array) -> Array:
        return widened(rows).prod(axis=1)

    def _of_integers(self, rows: Array) -> Iterable[Interval]:
        return saturated(rows, lambda own: own.prod(axis=1))

    def of_floats(self, rows: Array, conventions: InForce) -> Iterator[Interval]:
        """Each multiplication is off by a unit roundoff, unless it overflows or underflows."""
        dtype, exact, wide = rows.dtype, self._of_rows(rows), widened(rows)
        sizes = np.where(np.isfinite(wide) & (wide != 0), np.abs(wide), 1)
        most, least = np.maximum(sizes, 1).prod(axis=1), np.minimum(sizes, 1).prod(axis=1)
        roundoff, steps = ulp.unit_roundoff(dtype), np.maximum(row_totals(sizes != 1) - 1, 0)
        error = np.expm1(steps * (roundoff + np.finfo(wide.dtype).epsneg))
        is_exact = (sizes == np.rint(sizes)).all(axis=1) & (most <= 1 / roundoff)
        interval = _between(
            (exact, exact), Absolute(np.where(is_exact, 0, error * np.abs(exact))), dtype, conventions
        )
        yield interval
        underflows = least * (1 - error) < ulp.smallest_normal(dtype)
        leaves_range = underflows | np.isinf((most * (1 + error)).astype(dtype))
        is_open = leaves_range & (rows.shape[1] > 2) | underflows & (FLUSHING in conventions)
        yield from anything_where(is_open & ~np.isnan(wide).any(axis=1), interval)


class _Extreme(_Reduction):
    def __init__(self, name: str, function: np.ufunc) -> None:
        super().__init__(name)
        self._function = function

    def _of_rows(self, rows: Array) -> Array:
        """Of nothing, it is the value that any element would beat."""
        if ulp.is_float(rows.dtype):
            rows, ends = widened(rows), np.array([-np.inf, np.inf])
        else:
            info = None if rows.dtype == bool else np.iinfo(rows.dtype)
            ends = np.array([info.min, info.max] if info else [False, True], rows.dtype)
        return self._function.reduce(rows, axis=1, initial=ends[int(self._function is np.minimum)])

    def of_floats(self, rows: Array, conventions: InForce) -> Iterator[Interval]:
        exact = self._of_rows(rows)
        yield exact, exact
        if FLUSHING in conventions:
            # A comparison may take subnormals for zeros, and still hand one of them on.
            tiny, is_zero = ulp.smallest_normal(rows.dtype), self._of_rows(flushed(rows, rows.dtype)) == 0
            yield np.where(is_zero, -tiny, exact), np.where(is_zero, tiny, exact)
        # ONNX does not say whether a NaN is kept, and a kernel that drops one may forget what came before it.
        yield from anything_where(exact != exact, (exact, exact))


MAX = _Extreme("reduce_max", np.maximum)
BY_NAME = by_name(
    _Sum("reduce_sum"),
    _Mean("reduce_mean"),
    MAX,
    _Extreme("reduce_min", np.minimum),
    _Prod("reduce_prod"),
    _Sum("reduce_l1", _magnitudes),
    _L2("reduce_l2", np.square),
    _Sum("reduce_sum_square", np.square),
    _LogSum("reduce_log_sum"),
    _LogSumExp("reduce_log_sum_exp"),
)
