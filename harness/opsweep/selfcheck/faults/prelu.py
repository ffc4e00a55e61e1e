"""Faults in reading and applying PReLU's slope."""

from collections.abc import Sequence

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, Array

KIND = Kind("PReLU slope")

_PRELU = ("prelu",)


@KIND.override(ops=_PRELU)
def slope_goes_to_the_channels(case: Case, inputs: Sequence[Array]) -> Array:
    """A slope of rank 1 is put on axis 1 whenever it fits there."""
    x, slope = inputs
    if x.ndim > 2 and slope.shape == x.shape[1:2]:
        slope = slope.reshape(slope.shape + (1,) * (x.ndim - 2))
    return right(case, (x, slope))


@KIND.override(ops=_PRELU)
def slope_goes_to_the_last_axis(case: Case, inputs: Sequence[Array]) -> Array:
    """A slope with as many elements as the last axis is put there, whatever its shape."""
    x, slope = inputs
    return right(case, (x, slope.ravel()) if (slope.size,) == x.shape[-1:] else inputs)


@KIND.override(ops=_PRELU)
def slope_is_shared_by_the_batch(case: Case, inputs: Sequence[Array]) -> Array:
    """At rank 4, every item of the batch gets the slopes of the first."""
    x, slope = inputs
    return right(case, (x, slope[:1]) if slope.ndim == 4 else inputs)


@KIND.override(ops=_PRELU, dtypes=FLOATS)
def prelu_is_a_maximum(case: Case, inputs: Sequence[Array]) -> Array:
    """PReLU is computed as max(x, x * slope), which holds only for slopes up to 1."""
    x, slope = inputs
    return np.where(slope > 1, np.maximum(x, x * slope), right(case, inputs))


@KIND.override(ops=_PRELU, dtypes=FLOATS)
def sign_is_tested_after_scaling(case: Case, inputs: Sequence[Array]) -> Array:
    """The product is chosen where it is negative, which goes wrong under a negative slope."""
    x, slope = inputs
    return np.where(slope < 0, np.where(x * slope < 0, x * slope, x), right(case, inputs))


@KIND.override(ops=_PRELU)
def zero_slope_means_no_slope(case: Case, inputs: Sequence[Array]) -> Array:
    """A slope of 0 is taken for one that was not set, and x passes through."""
    x, slope = inputs
    return np.where(slope == 0, x, right(case, inputs))
