"""Functions of one number: the exact result, and a bound that is relative, absolute or both."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from opsweep_references import ulp
from opsweep_references.accuracy import (
    Absolute,
    Interval,
    Ulps,
    anything_where,
    flushed,
    readings,
    replaced,
    with_flushing,
)
from opsweep_references.by_element import ElementWise, Rule
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.reads import Array
from opsweep_references.reference import Params
from opsweep_references.sums import widened

# From x and the exact result to an absolute error, in unit roundoffs of float32, or of float64 for that.
Error = Callable[[Array, Array], Array | float]


def erf(x: Array) -> Array:
    """NumPy has none."""
    return np.array(list(map(math.erf, x.astype(np.float64).tolist())), x.dtype)


@dataclass(eq=False)
class Function(ElementWise):
    name: str
    exact: Callable[
        ..., Array
    ]  # of x in a wider type, or of an integer as it is, and then the params by name
    ulps: int = 0  # in float32 and float64
    error: Error | None = None
    narrow_ulps: int = 2  # in the 16-bit types, if it is not exact
    # For a formula of several steps: the size of what each rounds, so that the 16-bit types may round it too.
    steps: Error | None = None
    constants: Error | None = None  # the size of what a constant scales, which ONNX holds in float32
    is_periodic: bool = False
    is_nan_open: bool = False  # ONNX does not say what a NaN gives
    nan_at: Sequence[float] = ()  # infinities of which the formula makes NaN, where the limit is a number
    gives: str = ""  # a dtype other than x's

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        return self.gives or dtypes[0]

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return _Applying(self, params, conventions)


@dataclass
class _Applying(Rule):
    function: Function
    params: Params
    conventions: InForce

    def _exact(self, x: Array) -> Array:
        return self.function.exact(widened(x) if ulp.is_float(x.dtype) else x, **self.params)

    def result(self, operands: Sequence[Array]) -> Array:
        return self._exact(operands[0]).astype(self.function.gives or operands[0].dtype)

    def sure_ulps(self, operands: Sequence[Array]) -> int:
        return max(self._ulps(operands[0].dtype) - 1, 0)

    def _ulps(self, dtype: ulp.DType) -> int:
        own = self.function
        return own.ulps if dtype.itemsize > 2 or not (own.ulps or own.error) else own.narrow_ulps

    def intervals(self, operands: Sequence[Array]) -> Iterator[Interval]:
        own, dtype = self.function, operands[0].dtype
        if own.gives or not ulp.is_float(dtype):
            return
        roundoff = ulp.unit_roundoff(dtype)
        for (given,) in readings(operands, self.conventions):
            x, exact = widened(given), self._exact(given)
            bound = own.error(x, exact) * min(roundoff, 2.0**-24) if own.error else 0
            bound += own.steps(x, exact) * roundoff if own.steps else 0
            bound += own.constants(x, exact) * 2.0**-23 if own.constants else 0
            accuracy = Ulps(self._ulps(dtype)) | Absolute(np.nan_to_num(bound, posinf=0))
            interval = accuracy.under(self.conventions).around(exact, dtype)
            yield from with_flushing(interval, dtype, FLUSHING in self.conventions)
            if FLUSHING in self.conventions:
                # A subnormal x can count as 0 in a test of its sign, and then be passed on as it is.
                yield replaced(interval, (flushed(x, dtype) == 0) & (exact == 0), widened(operands[0]))
            if own.is_periodic:
                # So far out, the bound spans a whole period.
                yield from anything_where(
                    np.isfinite(x) & (np.abs(x) * min(roundoff, 2.0**-24) > 1), interval
                )
            if own.is_nan_open:
                yield from anything_where(x != x, interval)
            yield from (replaced(interval, x == each, np.nan) for each in own.nan_at)
