"""The traits of a slice."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from opsweep_cases.case import Shape
from opsweep_cases.slices import EXTREMES, Position, rows_of
from opsweep_cases.traits.general import MAX_CACHED, Traits, present

SLICE_NUMBERS = {
    "positions": "the number of slice positions",
    "ranges": "the number of ranges",
    "cut_axes": "the number of axes cut",
    "expanded_rank": "the input's rank plus its new axes",
}
SLICE_FLAGS = {
    "begin_mask": ("a begin mask is set", "no begin mask is set"),
    "end_mask": ("an end mask is set", "no end mask is set"),
    "hidden_begin": ("a begin mask hides a begin other than 0", "no begin mask hides a begin other than 0"),
    "ellipsis": ("there is an ellipsis", "there is no ellipsis"),
    "empty_ellipsis": ("an ellipsis covers no axis", "no ellipsis is empty"),
    "after_ellipsis": ("a position follows an ellipsis", "no position follows an ellipsis"),
    "new_axis": ("an axis is new", "no axis is new"),
    "new_axis_bit": ("a new-axis bit is set", "no new-axis bit is set"),
    "shrink": ("an axis is shrunk", "no axis is shrunk"),
    "negative_shrink": ("a shrink's index is negative", "no shrink's index is negative"),
    "overriding_masks": ("one mask overrides another", "no mask overrides another"),
    "backward": ("a stride is negative", "no stride is negative"),
    "skipping": ("a stride skips elements", "no stride skips elements"),
    "negative_begin": ("a begin is negative", "no begin is negative"),
    "negative_end": ("an end is negative", "no end is negative"),
    "zero_end": ("an end is 0", "no end is 0"),
    "backward_before_axis": (
        "a backward slice begins and ends before its axis",
        "no backward slice begins and ends before its axis",
    ),
    "begin_outside": ("a begin lies outside its axis", "every begin lies inside its axis"),
    "end_outside": ("an end lies outside its axis", "every end lies inside its axis"),
    "extreme_begin": ("a begin is a 32- or 64-bit extreme", "no begin is extreme"),
    "extreme_end": ("an end is a 32- or 64-bit extreme", "no end is extreme"),
    "extreme_stride": ("a stride is a 32- or 64-bit extreme", "no stride is extreme"),
    "past_32_bits": ("a bound or stride needs 64 bits", "bounds and strides fit in 32 bits"),
    "implicit_axes": ("trailing axes are left implicit", "no axis is left implicit"),
    "gap": ("a kept axis comes before a cut one", "no kept axis comes before a cut one"),
}


def slice_traits(shape: Shape, params: Mapping[str, Any]) -> tuple[Traits, Shape]:
    """With the shape that the slice gives."""
    rows = list(rows_of(params))
    shared, spans = _role_traits(tuple(map(_role, rows)), shape)
    traits = shared.copy()
    output: Shape = ()
    cut = []
    for at, row in enumerate(rows):
        axis, extents = spans[at]
        own, kept, cuts = _position_traits(row, extents)
        traits |= own
        output += kept
        if cuts:
            cut.append(axis)
    traits["cut_axes"] = len(cut)
    if cut and cut[-1] >= len(cut):
        traits["gap"] = True
    return traits, output + spans[-1][1]


@lru_cache(maxsize=MAX_CACHED)
def _role(row: tuple[int, ...]) -> str:
    return Position(*row).role


@lru_cache(maxsize=MAX_CACHED)
def _role_traits(roles: tuple[str, ...], shape: Shape) -> tuple[Traits, list[tuple[int, Shape]]]:
    """With the first axis and the extents that each position stands for, and last those that none does."""
    spare = len(shape) - roles.count("range") - roles.count("shrink")
    spans, axis = [], 0
    for role in roles:
        count = {"ellipsis": spare, "new": 0}.get(role, 1)
        spans.append((axis, shape[axis : axis + count]))
        axis += count
    traits = {
        "positions": len(roles),
        "ranges": roles.count("range"),
        "expanded_rank": len(shape) + roles.count("new"),
        "ellipsis": "ellipsis" in roles,
        "new_axis": "new" in roles,
        "shrink": "shrink" in roles,
        "empty_ellipsis": "ellipsis" in roles and not spare,
        "after_ellipsis": "ellipsis" in roles[:-1],
        "implicit_axes": "ellipsis" not in roles and spare > 0,
    }
    return present(traits.items()), [*spans, (axis, shape[axis:])]


@lru_cache(maxsize=MAX_CACHED)
def _position_traits(row: tuple[int, ...], extents: Shape) -> tuple[Traits, Shape, bool]:
    """With the extents that it gives the output, and whether it cuts its axis."""
    position = Position(*row)
    role = position.role
    if role == "range":
        begin = None if position.begin_mask else position.begin
        end = None if position.end_mask else position.end
        length = len(range(extents[0])[begin : end : position.stride])
        return present(_range_traits(position, extents[0])), (length,), position[2:5] != (1, 1, 1)
    flags = {
        # Unlike new_axis, also where an ellipsis overrides it.
        "new_axis_bit": bool(position.new_axis_mask),
        "overriding_masks": sum(position[3:]) > 1,
        "negative_shrink": role == "shrink" and position.begin < 0,
    }
    return present(flags.items()), {"ellipsis": extents, "new": (1,), "shrink": ()}[role], role == "shrink"


def _range_traits(position: Position, extent: int) -> Iterator[tuple[str, int]]:
    yield from (("backward", position.stride < 0), ("skipping", abs(position.stride) > 1))
    yield "hidden_begin", bool(position.begin_mask and position.begin)
    yield "zero_end", position.end == 0 and not position.end_mask
    # Python takes nothing there, and ONNX the first element.
    is_before = position.begin < -extent and (position.end < -extent or position.end_mask)
    yield "backward_before_axis", bool(position.stride < 0 and is_before and not position.begin_mask)
    used = [("stride", position.stride)]
    for name, bound, mask in (
        ("begin", position.begin, position.begin_mask),
        ("end", position.end, position.end_mask),
    ):
        yield f"{name}_mask", bool(mask)
        if not mask:
            used.append((name, bound))
            yield from (
                (f"negative_{name}", bound < 0),
                (f"{name}_outside", not -extent <= bound < extent + (name == "end")),
            )
    for name, number in used:
        yield f"extreme_{name}", number in EXTREMES.values()
        yield "past_32_bits", not EXTREMES["min32"] <= number <= EXTREMES["max32"]
