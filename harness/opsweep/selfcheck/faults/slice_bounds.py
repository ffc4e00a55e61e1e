"""Faults in resolving a slice's start, end and step."""

from collections.abc import Sequence

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, SLICE, WRONG_OUTPUT, with_ranges
from opsweep.selfcheck.patching import GEOMETRY, SHAPE_FROM_THE_SLICE, Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.slices import EXTREMES

KIND = Kind("slice bounds")

KIND.patch(
    "negative-bounds-are-sized-as-the-last",
    "clDNN's slice works out its extent as if every negative bound were the last index.",
    Patch(
        GEOMETRY,
        "kept.append((len(taken), ",
        "bounds = [bound and (extent - 1 if bound < 0 else bound) for bound in (item.start, item.stop)]; "
        "kept.append((len(range(extent)[slice(*bounds, item.step)]), ",
    ),
    *SHAPE_FROM_THE_SLICE,
    ops=SLICE,
    dtypes=FLOAT32,
    verdicts=("wrong-shape",),
)


@KIND.override(ops=SLICE, verdicts=WRONG_OUTPUT)
def start_wraps_twice(case: Case, inputs: Sequence[Array]) -> Array:
    """A start below -n gains the extent again, where it should be clamped."""

    def wrapped(item: slice, extent: int) -> slice:
        is_below = item.start is not None and -2 * extent <= item.start < -extent
        return slice(item.start + 2 * extent, item.stop, item.step) if is_below else item

    return with_ranges(case, inputs[0], wrapped)


@KIND.override(ops=SLICE, verdicts=WRONG_OUTPUT)
def end_is_cut_to_32_bits(case: Case, inputs: Sequence[Array]) -> Array:
    """A 64-bit end keeps its low half, so the largest becomes -1."""

    def narrowed(item: slice, extent: int) -> slice:
        return slice(item.start, item.stop and (item.stop + 2**31) % 2**32 - 2**31, item.step)

    return with_ranges(case, inputs[0], narrowed)


@KIND.override(ops=SLICE, verdicts=("wrong-shape",))
def largest_end_means_no_end(case: Case, inputs: Sequence[Array]) -> Array:
    """An end of 2^31 - 1 is taken for an open one, also going backward."""

    def opened(item: slice, extent: int) -> slice:
        return slice(item.start, None, item.step) if item.stop == EXTREMES["max32"] else item

    return with_ranges(case, inputs[0], opened)


@KIND.override(ops=SLICE, verdicts=("wrong-shape",))
def empty_range_runs_to_the_end(case: Case, inputs: Sequence[Array]) -> Array:
    """An end of 0 after a later start is taken for an open one."""

    def opened(item: slice, extent: int) -> slice:
        return slice(item.start, None) if item.stop == 0 and item.step == 1 and item.start else item

    return with_ranges(case, inputs[0], opened)


@KIND.override(ops=SLICE, verdicts=("wrong-shape",))
def huge_step_overflows_the_count(case: Case, inputs: Sequence[Array]) -> Array:
    """The count is (span + step - 1) / step in 64 bits, and the sum overflows."""

    def overflowed(item: slice, extent: int) -> slice:
        taken = range(extent)[item]
        return slice(0, 0) if abs(taken.stop - taken.start) + abs(item.step) - 1 > EXTREMES["max64"] else item

    return with_ranges(case, inputs[0], overflowed)


@KIND.override(ops=SLICE, verdicts=("wrong-shape",))
def backward_count_rounds_down(case: Case, inputs: Sequence[Array]) -> Array:
    """Going backward, a last part of a step is not counted."""

    def shortened(item: slice, extent: int) -> slice:
        taken = range(extent)[item]
        is_partial = taken.step < 0 and len(taken) > 1 and (taken.stop - taken.start) % taken.step
        return slice(taken[0], taken[-1], taken.step) if is_partial else item

    return with_ranges(case, inputs[0], shortened)


@KIND.override(ops=SLICE, dtypes=("int16", "uint16", "float16", "bfloat16"))
def two_byte_copy_ignores_the_step(case: Case, inputs: Sequence[Array]) -> Array:
    """The copy loop for 2-byte elements moves by one, whatever the forward step."""

    def dense(item: slice, extent: int) -> slice:
        taken = range(extent)[item]
        return slice(taken.start, taken.start + len(taken)) if taken.step > 1 else item

    return with_ranges(case, inputs[0], dense)
