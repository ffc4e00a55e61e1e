"""Faults in a slice's masks, and in matching its positions to axes."""

from collections.abc import Sequence

from opsweep.backends.geometry import python_index
from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, SLICE, WRONG_OUTPUT, right, with_ranges
from opsweep.selfcheck.patching import GEOMETRY, SHAPE_FROM_THE_SLICE, Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("slice axes and masks")

KIND.patch(
    "shrink-is-ignored",
    "clDNN's slice treats a position with its shrink bit set as an ordinary range.",
    Patch(GEOMETRY, "begin if shrink else slice(", "slice("),
    *SHAPE_FROM_THE_SLICE,
    ops=SLICE,
    dtypes=FLOAT32,
    verdicts=("wrong-shape",),
)

KIND.patch(
    "ellipsis-covers-one-axis-at-most",
    "An ellipsis never stands for more than one axis.",
    Patch(GEOMETRY, "for _ in range(untouched)]", "for _ in range(min(untouched, 1))]"),
    *SHAPE_FROM_THE_SLICE,
    ops=SLICE,
    dtypes=FLOAT32,
    verdicts=WRONG_OUTPUT,
)


def _cut_axes(case: Case) -> dict[int, slice]:
    """The ranges by axis, as ONNX lists them. Empty if the slice has other positions than ranges."""
    ranges = [item for item in python_index(case.params) if isinstance(item, slice)]
    if len(ranges) != len(case.params["begin"]):
        return {}
    return {axis: item for axis, item in enumerate(ranges) if item != slice(None, None, 1)}


def _cut(x: Array, axes: Sequence[int], ranges: Sequence[slice]) -> Array:
    by_axis = dict(zip(axes, ranges, strict=True))
    return x[tuple(by_axis.get(axis, slice(None)) for axis in range(x.ndim))]


@KIND.override(ops=SLICE, verdicts=WRONG_OUTPUT)
def idle_ellipsis_takes_an_axis(case: Case, inputs: Sequence[Array]) -> Array:
    """An ellipsis that covers no axis swallows the range after it."""
    [x] = inputs
    index = list(python_index(case.params))
    if ... in index[:-1] and sum(item is not None for item in index) > x.ndim:
        after = index.index(...) + 1
        if isinstance(index[after], slice):
            del index[after]
    return x[tuple(index)]


@KIND.override(ops=SLICE)
def new_axis_shifts_the_shrink(case: Case, inputs: Sequence[Array]) -> Array:
    """After a new axis, a shrunk axis takes its index from the position before."""
    [x] = inputs
    index = list(python_index(case.params))
    for at in range(1, len(index)):
        if index[at - 1] is None and isinstance(index[at], int):
            index[at] = 0
    return x[tuple(index)]


@KIND.override(ops=SLICE, verdicts=("wrong-shape",))
def masked_backward_end_omits_the_first(case: Case, inputs: Sequence[Array]) -> Array:
    """A masked end becomes 0 going backward, so element 0 is left out."""

    def closed(item: slice, extent: int) -> slice:
        return slice(item.start, 0, item.step) if item.stop is None and item.step < 0 else item

    return with_ranges(case, inputs[0], closed)


@KIND.override(ops=SLICE, verdicts=WRONG_OUTPUT)
def implicit_axes_lead(case: Case, inputs: Sequence[Array]) -> Array:
    """With two or more axes left unmentioned, the positions are matched to the last axes."""
    [x] = inputs
    ranges = _cut_axes(case)
    missing = x.ndim - len(case.params["begin"])
    if not ranges or missing < 2:
        return right(case, inputs)
    return _cut(x, [axis + missing for axis in ranges], [*ranges.values()])


@KIND.override(ops=SLICE, verdicts=WRONG_OUTPUT)
def gapped_axes_close_up(case: Case, inputs: Sequence[Array]) -> Array:
    """The axes that are cut are assumed to follow the first one without a gap."""
    if not (ranges := _cut_axes(case)):
        return right(case, inputs)
    return _cut(inputs[0], range(min(ranges), min(ranges) + len(ranges)), [*ranges.values()])


@KIND.override(ops=SLICE, feature="axes", verdicts=WRONG_OUTPUT)
def axes_are_sorted_without_their_bounds(case: Case, inputs: Sequence[Array]) -> Array:
    """Axes that are listed out of order are sorted, and their bounds are not."""
    if case.variant.axes != "permuted" or not (ranges := _cut_axes(case)):
        return right(case, inputs)
    return _cut(inputs[0], [*ranges], [*ranges.values()][::-1])


@KIND.override(ops=SLICE, feature="axes", verdicts=WRONG_OUTPUT)
def negative_axes_assume_rank_four(case: Case, inputs: Sequence[Array]) -> Array:
    """A negative axis gains 4, not the rank."""
    [x] = inputs
    if case.variant.axes != "negative" or not (ranges := _cut_axes(case)):
        return right(case, inputs)
    return _cut(x, [axis - x.ndim + 4 for axis in ranges], [*ranges.values()])
