"""Faults that send a dtype down the path of another."""

from collections.abc import Sequence

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import COMPARISONS, apply, computed_in, right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("dtype path")


@KIND.override(ops=("add",), dtypes=("int64",))
def int64_is_narrowed(case: Case, inputs: Sequence[Array]) -> Array:
    """int64 is added as int32."""
    return computed_in(np.int32, case, inputs)


@KIND.override(ops=("div",), dtypes=("int32",))
def int32_is_divided_as_float(case: Case, inputs: Sequence[Array]) -> Array:
    """int32 is divided in float32, which is exact only up to 2^24."""
    return computed_in(np.float32, case, inputs)


@KIND.override(ops=("equal",), dtypes=("int32",))
def int32_is_compared_as_float(case: Case, inputs: Sequence[Array]) -> Array:
    """int32 is compared in float32, where neighbours past 2^24 are equal."""
    return computed_in(np.float32, case, inputs)


@KIND.override(ops=("greater", "less"), dtypes=("int64",))
def int64_is_compared_as_double(case: Case, inputs: Sequence[Array]) -> Array:
    """int64 is compared in float64, where neighbours past 2^53 are equal."""
    return computed_in(np.float64, case, inputs)


@KIND.override(ops=("min", "max"), dtypes=("uint16",))
def uint16_is_taken_for_signed(case: Case, inputs: Sequence[Array]) -> Array:
    """uint16 borrows the int16 kernel."""
    return computed_in(np.int16, case, inputs)


@KIND.override(ops=("greater",), dtypes=("int32", "int64"))
def comparison_subtracts(case: Case, inputs: Sequence[Array]) -> Array:
    """`a > b` is computed as `a - b > 0`, which overflows."""
    return apply("sub", *inputs) > 0


@KIND.override(ops=("div",), dtypes=("int8", "int16", "int32", "int64"))
def minimum_has_no_magnitude(case: Case, inputs: Sequence[Array]) -> Array:
    """Division works on magnitudes, and negating the type's minimum leaves it negative."""
    a, _ = inputs
    output = right(case, inputs)
    return np.where(a == np.iinfo(a.dtype).min, -output, output)


@KIND.override(ops=("where",), dtypes=("float64",))
def float64_is_moved_as_float32(case: Case, inputs: Sequence[Array]) -> Array:
    """The branches of where pass through float32."""
    return right(case, inputs).astype(np.float32).astype(np.float64)


@KIND.override(ops=COMPARISONS, dtypes=("uint8",), verdicts=("wrong-dtype",))
def comparison_keeps_its_dtype(case: Case, inputs: Sequence[Array]) -> Array:
    """A comparison of uint8 gives uint8."""
    return right(case, inputs).astype(np.uint8)
