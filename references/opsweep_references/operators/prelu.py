"""PReLU: x where it is positive, and elsewhere x times the slope."""

from collections.abc import Hashable, Iterable

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Interval, flushed, replaced
from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.conventions import FLUSHING, SLOPE_ON_CHANNELS, InForce
from opsweep_references.floats import FloatFunction, Step
from opsweep_references.integers import overflowing
from opsweep_references.operators.binary import Arithmetic
from opsweep_references.reads import Array, Reads
from opsweep_references.reference import Params, Shapes


def _prelu(x: Array, slope: Array) -> Array:
    return np.where(x > 0, x, x * slope)


class _FloatPrelu(FloatFunction):
    def other_readings(
        self, left: Array, right: Array, interval: Interval, dtype: ulp.DType, conventions: InForce
    ) -> Iterable[Interval]:
        # Specifications differ on which branch takes 0, which shows when the slope is not finite.
        yield replaced(interval, left == 0, 0)
        if FLUSHING in conventions:
            # A subnormal x can count as 0 in the sign test, and then be passed on without any arithmetic.
            yield replaced(interval, flushed(left, dtype) == 0, left)


class _Prelu(Arithmetic):
    moving_conventions = (SLOPE_ON_CHANNELS,)

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        x, slope = shapes
        if SLOPE_ON_CHANNELS in conventions and len(slope) == 1 and slope == x[1:2]:
            slope += (1,) * (len(x) - 2)
        return broadcast_reads((x, slope))

    def plan_key(self, conventions: InForce) -> Hashable:
        return self if SLOPE_ON_CHANNELS in conventions else super().plan_key(conventions)


BY_NAME = by_name(_Prelu("prelu", [Step(_FloatPrelu(_prelu))], overflowing(_prelu)))
