"""PReLU: x where it is positive, and elsewhere x times the slope."""

from collections.abc import Iterable

import numpy as np

from opsweep_cases.kinds import by_name
from opsweep_references import ulp
from opsweep_references.accuracy import Interval, flushed, replaced
from opsweep_references.conventions import FLUSHING, InForce
from opsweep_references.floats import FloatFunction, Step
from opsweep_references.integers import overflowing
from opsweep_references.operators.binary import Arithmetic
from opsweep_references.reads import Array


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


BY_NAME = by_name(Arithmetic("prelu", [Step(_FloatPrelu(_prelu))], overflowing(_prelu)))
