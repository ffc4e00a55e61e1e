"""Faults in joining two operators into one."""

from collections.abc import Sequence
from math import prod

import numpy as np

from opsweep.backends.geometry import python_index
from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, WILD_READ, apply, computed_in, right
from opsweep.selfcheck.patching import GEOMETRY, Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, Array
from opsweep_cases.operators.chain import slices_of

KIND = Kind("fusion")

_CHAIN = ("chain",)


def _scalar_steps(case: Case) -> tuple[str, ...]:
    """The operators of a chain whose second and third inputs are one element each."""
    is_scalar = len(case.shapes) == 3 and prod(case.shapes[1]) == prod(case.shapes[2]) == 1
    return tuple(step["op"] for step in case.params["steps"]) if is_scalar else ()


@KIND.override(ops=_CHAIN, dtypes=FLOATS, feature="constants")
def scale_moves_inside_the_power(case: Case, inputs: Sequence[Array]) -> Array:
    """x to a constant power, then times a constant, is fused as (scale * x) to that power."""
    if _scalar_steps(case) != ("pow", "mul") or not {1, 2} <= {*case.variant.constants}:
        return right(case, inputs)
    x, exponent, scale = inputs
    return apply("pow", apply("mul", x, scale), exponent)


@KIND.override(ops=_CHAIN)
def subtraction_is_regrouped(case: Case, inputs: Sequence[Array]) -> Array:
    """(x - a) - b is folded to x - (a - b) for scalars a and b."""
    if _scalar_steps(case) != ("sub", "sub"):
        return right(case, inputs)
    x, a, b = inputs
    return apply("sub", x, apply("sub", a, b))


@KIND.override(ops=_CHAIN)
def clamp_has_one_order(case: Case, inputs: Sequence[Array]) -> Array:
    """min then max of scalars becomes a clamp that does max first, which differs if the limits cross."""
    if _scalar_steps(case) != ("min", "max"):
        return right(case, inputs)
    x, high, low = inputs
    return apply("min", apply("max", x, low), high)


@KIND.override(ops=_CHAIN, dtypes=("int8", "uint8", "int16", "uint16"))
def middle_value_does_not_wrap(case: Case, inputs: Sequence[Array]) -> Array:
    """Narrow integers stay in a wide register between the two operators."""
    return computed_in(np.int64, case, inputs)


KIND.patch(
    "second-slice-forgets-the-first-start",
    "A slice of a slice composes the strides, and keeps only the second one's start.",
    Patch(GEOMETRY, "    start = view.start\n", "    start = 0\n"),
    ops=_CHAIN,
    dtypes=FLOAT32,
    verdicts=WILD_READ,
)


@KIND.override(ops=_CHAIN)
def two_reversals_stay_reversed(case: Case, inputs: Sequence[Array]) -> Array:
    """Two backward slices of the first axis are joined into one that still goes backward."""
    output = right(case, inputs)
    firsts = [python_index(params)[0] for params in slices_of(case)]
    is_backward = [isinstance(item, slice) and item.step < 0 for item in firsts]
    return output[::-1] if is_backward == [True, True] else output
