"""Strided slicing from first principles, as OpenVINO's opset 1 and TensorFlow define it."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from operator import itemgetter, or_

from opsweep_cases.kinds import by_name
from opsweep_references.by_element import Moved
from opsweep_references.conventions import CLAMPED_BACKWARD_START, InForce
from opsweep_references.reads import Reads, Shape
from opsweep_references.reference import Params, Shapes
from opsweep_references.walks import Walk, dense_axes, walk_reads

_columns_of = itemgetter(
    "begin", "end", "strides", "begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"
)


@lru_cache(maxsize=4096)
def axis_range(
    extent: int, begin: int | None, end: int | None, stride: int, clamp_backward_start: bool
) -> tuple[int, int]:
    """The first index and the number of elements. None is a masked bound."""
    # Going backward, -1 is the place before the first element.
    lowest, highest = (0, extent) if stride > 0 else (-1, extent - 1)

    def placed(bound: int) -> int:
        return min(max(bound + extent if bound < 0 else bound, lowest), highest)

    open_begin, open_end = (lowest, highest) if stride > 0 else (highest, lowest)
    first = open_begin if begin is None else placed(begin)
    stop = open_end if end is None else placed(end)
    if clamp_backward_start and extent:
        first = max(first, 0)
    distance = stop - first if stride > 0 else first - stop
    return first, max(0, (distance + abs(stride) - 1) // abs(stride))


def walk(shape: Shape, params: Params, clamp_backward_start: bool) -> Walk:
    remaining = iter(dense_axes(shape))
    start = 0
    axes: list[tuple[int, int]] = []
    positions = zip(*_columns_of(params))  # noqa: B905  `strict` is slow, and an id's parser has checked them
    for begin, end, stride, begin_mask, end_mask, ellipsis, new_axis, shrink in positions:
        if ellipsis:
            consumed = list(map(or_, params["ellipsis_mask"], params["new_axis_mask"])).count(0)
            axes += islice(remaining, len(shape) - consumed)
        elif new_axis:
            axes.append((1, 0))
        elif shrink:
            extent, step = next(remaining)
            start += step * (begin + extent if begin < 0 else begin)
        else:
            extent, step = next(remaining)
            first, count = axis_range(
                extent,
                None if begin_mask else begin,
                None if end_mask else end,
                stride,
                clamp_backward_start,
            )
            start += step * first
            # A stride that is never taken may be too large for an index array.
            axes.append((count, step * stride if count > 1 else 0))
    axes += remaining
    extents, steps = zip(*axes) if axes else ((), ())  # noqa: B905
    return Walk(start, extents, steps)


def slice_reads(shape: Shape, slices: Sequence[Params], conventions: InForce) -> Reads:
    """The reads of one slice, or of several in a row."""
    clamps = CLAMPED_BACKWARD_START in conventions
    walks = [walk(shape, slices[0], clamps)]
    for params in slices[1:]:
        walks.append(walk(walks[-1].shape, params, clamps))
    return walk_reads(shape, walks)


class _StridedSlice(Moved):
    name = "strided_slice"
    moving_conventions = (CLAMPED_BACKWARD_START,)

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        return slice_reads(shapes[0], (params,), conventions)


BY_NAME = by_name(_StridedSlice())
