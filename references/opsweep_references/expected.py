"""What some elements of an output should be, and the one comparison that judges every operator."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from opsweep_references import ulp
from opsweep_references.accuracy import Interval
from opsweep_references.conventions import FINITE_MATH, InForce
from opsweep_references.reads import Array


class Expected:
    """An element is right if it has the nominal one's bits, or lies in any of the intervals.

    So without intervals a zero must keep its sign, and a boolean be the byte 0 or 1. Any NaN meets a NaN.
    """

    size: int
    is_copy = False  # each element is one of an input's, unchanged
    is_index = False  # each is a place in an input, so one that is near the right one is no less wrong

    @property
    def operands(self) -> list[Array]:
        """What each element is made of, to sort errors by. Where that is many, the one that matters most."""
        raise NotImplementedError

    def only(self, positions: Array) -> "Expected":
        raise NotImplementedError

    def _nominal(self) -> Array:
        raise NotImplementedError

    def _intervals(self) -> Iterable[Interval]:
        raise NotImplementedError

    def _sure_ulps(self) -> int:
        """A finite float that is no further than this from the nominal one lies in an interval."""
        return 0

    @cached_property
    def nominal(self) -> Array:
        with np.errstate(all="ignore"):
            return self._nominal()

    def intervals(self) -> list[Interval]:
        """In the output's dtype."""
        dtype = self.nominal.dtype
        with np.errstate(all="ignore"):
            return [(low.astype(dtype), high.astype(dtype)) for low, high in self._intervals()]

    def wrong(self, actual: Array, nominal: Array | None = None) -> Array:
        """The positions at which `actual` is not accepted. `nominal` is this one's, if that is at hand."""
        nominal = self.nominal if nominal is None else nominal
        differing = np.flatnonzero(_bits(nominal) != _bits(actual))
        if differing.size and ulp.is_float(actual.dtype) and (ulps := self._sure_ulps()):
            # Intervals are slow to work out, and most inexact results are well inside theirs.
            differing = differing[~ulp.are_close(nominal[differing], actual[differing], ulps)]
        if not differing.size:
            return differing
        given = _ordered(actual[differing])
        with np.errstate(all="ignore"):
            accepted = (given != given) & (nominal[differing] != nominal[differing])
            for low, high in self.only(differing).intervals():
                accepted |= (_ordered(low) <= given) & (given <= _ordered(high)) | (low != low) & (
                    given != given
                )
        rejected: Array = differing[~accepted]
        return rejected


class FiniteOnly(Expected):
    """Accepts anything where an operand or a right result is NaN or infinite."""

    def __init__(self, strict: Expected) -> None:
        self._strict, self.size, self.is_index = strict, strict.size, strict.is_index

    @property
    def operands(self) -> list[Array]:
        return self._strict.operands

    def only(self, positions: Array) -> Expected:
        return FiniteOnly(self._strict.only(positions))

    def _nominal(self) -> Array:
        return self._strict.nominal

    def _sure_ulps(self) -> int:
        return self._strict._sure_ulps()

    def _intervals(self) -> Iterable[Interval]:
        strict, nominal = self._strict.intervals(), self.nominal
        involved = [*self.operands, nominal, *(end for interval in strict for end in interval)]
        is_open = np.logical_or.reduce([~np.isfinite(values) for values in involved])
        anything: Iterable[tuple[float, float]] = ((-np.inf, np.inf), (np.nan, np.nan))
        if not ulp.is_float(nominal.dtype):
            anything = [(0, np.iinfo(nominal.dtype).max if self.is_index else 1)]
        loose = [
            tuple(np.where(is_open, np.array(end, nominal.dtype), nominal) for end in ends)
            for ends in anything
        ]
        return [*strict, *((low, high) for low, high in loose)] if strict else ()


def under(expected: Expected, conventions: InForce) -> Expected:
    """With the conventions that mean the same for every operator."""
    return FiniteOnly(expected) if FINITE_MATH in conventions and not expected.is_copy else expected


def _bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


def _ordered(values: Array) -> Array:
    return _bits(values) if values.dtype == bool else values
