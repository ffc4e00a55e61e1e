"""For operators whose parameters name axes. A negative one counts from the end."""

from collections.abc import Iterator
from math import prod

from opsweep_cases.case import Shape, require
from opsweep_cases.traits.general import Traits, present

AXIS_FLAGS = {
    "first_axis": ("the axis is the first", "the axis is not the first"),
    "last_axis": ("the axis is the last", "the axis is not the last"),
    "negative_axis": ("the axis is negative", "the axis is not negative"),
}
AXIS_NUMBERS = {"axis_extent": "the axis's extent", "axis_stride": "the size of what lies inside the axis"}


def checked_axis(axis: int, rank: int) -> int:
    """Counted from 0. Raises CaseError."""
    require(-rank <= axis < rank, f"a tensor of rank {rank} has no axis {axis}")
    return axis % rank


def axis_traits(shape: Shape, axis: int) -> Traits:
    at = axis % len(shape)
    flags = {"first_axis": at == 0, "last_axis": at == len(shape) - 1, "negative_axis": axis < 0}
    return present((flags | {"axis_extent": shape[at], "axis_stride": prod(shape[at + 1 :])}).items())


def without_axis(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis + 1 :]


def renumbered(axis: int, dropped: int, rank: int) -> int:
    """Once another axis is dropped. One that counts from the end still does."""
    if axis < 0:
        return axis + (axis + rank < dropped)
    return axis - (axis > dropped)


def without_other_axes(shape: Shape, axis: int) -> Iterator[tuple[Shape, int]]:
    """The shape less each other axis in turn, with the number that this one then has."""
    for dropped in range(len(shape)):
        if dropped != axis % len(shape):
            yield without_axis(shape, dropped), renumbered(axis, dropped, len(shape))
