"""Named facts about a case's shapes, parameters and variant.

Findings are explained in these terms and known failures select by them, so a name never changes its
meaning. `a` and `b` are the two operands: a `where`'s branches, PReLU's x and slope. A slice has only `a`.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from math import prod
from typing import Any

from opsweep_cases.case import Case, Shape, Variant
from opsweep_cases.ids import spell_scale
from opsweep_cases.slices import EXTREMES, Position, axes_of, positions_of
from opsweep_cases.validate import broadcast_shape, sliced_shape

Traits = dict[str, int | str]

# Each reads after "when", with a comparison: "the output's rank is at least 5".
NUMBERS = {
    "rank": "the highest rank",
    "output_rank": "the output's rank",
    "output_elements": "the output's size",
    "inner": "the output's last extent",
    "a_rank": "{a}'s rank",
    "b_rank": "{b}'s rank",
    "a_elements": "{a}'s size",
    "b_elements": "{b}'s size",
    "a_inner": "{a}'s last extent",
    "b_inner": "{b}'s last extent",
    "c_rank": "{c}'s rank",
    "c_elements": "{c}'s size",
    "merged_rank": "the rank after merging axes",
    "positions": "the number of slice positions",
    "cut_axes": "the number of axes cut",
    "expanded_rank": "the input's rank plus its new axes",
}
# Each is a clause for true, and one for false.
FLAGS = {
    "empty": ("the output is empty", "the output is not empty"),
    "empty_input": ("an input is empty", "no input is empty"),
    "whole_vectors": ("the last extent is a multiple of 8", "the last extent is no multiple of 8"),
    "same_shapes": ("the shapes are equal", "the shapes differ"),
    "same_ranks": ("the ranks are equal", "the ranks differ"),
    "a_higher_rank": ("{a} has a higher rank than {b}", "{a} has no higher rank than {b}"),
    "b_higher_rank": ("{b} has a higher rank than {a}", "{b} has no higher rank than {a}"),
    "a_broadcast": ("{a} is broadcast", "{a} is not broadcast"),
    "b_broadcast": ("{b} is broadcast", "{b} is not broadcast"),
    "c_broadcast": ("{c} is broadcast", "{c} is not broadcast"),
    "a_broadcast_inner": ("{a} is broadcast on the last axis", "{a} is not broadcast on the last axis"),
    "b_broadcast_inner": ("{b} is broadcast on the last axis", "{b} is not broadcast on the last axis"),
    "a_broadcast_outer": ("{a} is broadcast on the first axis", "{a} is not broadcast on the first axis"),
    "b_broadcast_outer": ("{b} is broadcast on the first axis", "{b} is not broadcast on the first axis"),
    "a_one_axis": ("{a} varies along one axis only", "{a} does not vary along just one axis"),
    "b_one_axis": ("{b} varies along one axis only", "{b} does not vary along just one axis"),
    "b_fits_channels": ("{b}'s size equals the extent of axis 1", "{b}'s size is not the extent of axis 1"),
    "unit_axis": ("the output has an axis of extent 1", "the output has no axis of extent 1"),
    "full_neighbours": ("two neighbouring axes are broadcast in no input", "no two full axes are neighbours"),
    "begin_mask": ("a begin mask is set", "no begin mask is set"),
    "end_mask": ("an end mask is set", "no end mask is set"),
    "ellipsis": ("there is an ellipsis", "there is no ellipsis"),
    "empty_ellipsis": ("an ellipsis covers no axis", "no ellipsis is empty"),
    "new_axis": ("an axis is new", "no axis is new"),
    "shrink": ("an axis is shrunk", "no axis is shrunk"),
    "negative_shrink": ("a shrink's index is negative", "no shrink's index is negative"),
    "overriding_masks": ("one mask overrides another", "no mask overrides another"),
    "backward": ("a stride is negative", "no stride is negative"),
    "skipping": ("a stride skips elements", "no stride skips elements"),
    "negative_begin": ("a begin is negative", "no begin is negative"),
    "negative_end": ("an end is negative", "no end is negative"),
    "begin_outside": ("a begin lies outside its axis", "every begin lies inside its axis"),
    "end_outside": ("an end lies outside its axis", "every end lies inside its axis"),
    "extreme_begin": ("a begin is a 32- or 64-bit extreme", "no begin is extreme"),
    "extreme_end": ("an end is a 32- or 64-bit extreme", "no end is extreme"),
    "extreme_stride": ("a stride is a 32- or 64-bit extreme", "no stride is extreme"),
    "past_32_bits": ("a bound or stride needs 64 bits", "bounds and strides fit in 32 bits"),
    "implicit_axes": ("trailing axes are left implicit", "no axis is left implicit"),
    "gap": ("a kept axis comes before a cut one", "no kept axis comes before a cut one"),
    "a_constant": ("{a} is a constant", "{a} is fed"),
    "b_constant": ("{b} is a constant", "{b} is fed"),
    "runtime_bounds": ("the bounds are fed", "the bounds are constants"),
    "aliased": ("the output is an input's buffer", "the output has its own buffer"),
    "rerun": ("the model met other shapes first", "the model is fresh"),
    "fortran": ("an input is in Fortran order", "no input is in Fortran order"),
    "strided": ("an input is strided", "no input is strided"),
    "permuted_axes": ("the axes are permuted", "the axes are in order"),
    "negative_axes": ("the axes are negative", "the axes are not negative"),
}
WORDS = {
    "first_step": "the first step",
    "second_step": "the second step",
    "scale": "the scale",
    "overflow": "the overflow policy",
    "rounding": "the rounding policy",
    "out_dtype": "the output's dtype",
}

_MAX_CACHED = 200_000
_cache: dict[tuple[bool, str], Traits] = {}


def traits_of(case: Case) -> Traits:
    """Those that the case has. A flag that is missing is false."""
    key = case.op == "where", case.id.split("/", 2)[2]
    if key not in _cache:
        if len(_cache) > _MAX_CACHED:
            _cache.clear()
        _cache[key] = {name: value for name, value in _traits(case) if value is not False}
    return _cache[key]


def _traits(case: Case) -> Iterator[tuple[str, int | str]]:
    shapes, params = case.shapes, case.params
    if case.op == "where":
        shapes = (*shapes[1:], shapes[0])
    if len(shapes) == 1:
        output = shapes[0]
        merged: Traits = {}
        for step in params.get("steps", (params,)):
            for name, value in _slice_traits(output, step):
                merged[name] = (
                    max(value, int(merged.get(name, 0)))
                    if name in NUMBERS
                    else bool(value or merged.get(name))
                )
            output = sliced_shape(output, step)
        yield from merged.items()
    elif case.op == "laplacian_reconstruct":
        output = shapes[-1]
    else:
        output = broadcast_shape(shapes)
        yield from _broadcast_traits(shapes, output)
    for name, shape in zip("abc", shapes, strict=False):
        yield from ((f"{name}_rank", len(shape)), (f"{name}_elements", prod(shape)))
        if name != "c":
            yield f"{name}_inner", shape[-1] if shape else 1
    inner = output[-1] if output else 1
    yield from (("rank", max(map(len, (*shapes, output)))), ("output_rank", len(output)))
    yield from (("output_elements", prod(output)), ("inner", inner), ("whole_vectors", inner % 8 == 0))
    yield from (
        ("empty", 0 in output),
        ("empty_input", any(0 in shape for shape in shapes)),
        ("unit_axis", 1 in output),
    )
    yield from _word_traits(params)
    yield from _variant_traits(case.variant, first=int(case.op == "where"))


def _broadcast_traits(shapes: Sequence[Shape], output: Shape) -> Iterator[tuple[str, int]]:
    a, b = shapes[:2]
    aligned = [(1,) * (len(output) - len(shape)) + shape for shape in shapes]
    stretched = [[extent != full for extent, full in zip(shape, output, strict=True)] for shape in aligned]
    for name, shape, axes in zip("abc", shapes, stretched, strict=False):
        yield f"{name}_broadcast", any(axes)
        if name != "c":
            yield from (
                (f"{name}_broadcast_inner", any(axes[-1:])),
                (f"{name}_broadcast_outer", any(axes[:1])),
            )
            yield f"{name}_one_axis", len(shape) - shape.count(1) == 1
    patterns = [
        pattern for pattern, extent in zip(zip(*stretched, strict=True), output, strict=True) if extent != 1
    ]
    yield "merged_rank", len(list(groupby(patterns)))
    yield "full_neighbours", any(not any(one + other) for one, other in pairwise(patterns))
    yield from (("same_shapes", len(set(shapes)) == 1), ("same_ranks", len(set(map(len, shapes))) == 1))
    yield from (("a_higher_rank", len(a) > len(b)), ("b_higher_rank", len(b) > len(a)))
    yield "b_fits_channels", len(output) > 1 and prod(b) == output[1]


def _slice_traits(shape: Shape, params: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    positions = positions_of(params)
    roles = [position.role for position in positions]
    consumed = roles.count("range") + roles.count("shrink")
    cut = []
    for position, axis in zip(positions, axes_of(roles, len(shape)), strict=True):
        yield "overriding_masks", position.role != "range" and sum(position[3:]) > 1
        if axis is not None and position.role == "range":
            yield from _range_traits(position, shape[axis])
        yield "negative_shrink", position.role == "shrink" and position.begin < 0
        if axis is not None and (position.role == "shrink" or position[2:5] != (1, 1, 1)):
            cut.append(axis)
    yield from (("positions", len(positions)), ("cut_axes", len(cut)), ("gap", cut != list(range(len(cut)))))
    yield from (
        ("ellipsis", "ellipsis" in roles),
        ("new_axis", "new" in roles),
        ("shrink", "shrink" in roles),
    )
    yield "empty_ellipsis", "ellipsis" in roles and consumed == len(shape)
    yield "implicit_axes", "ellipsis" not in roles and consumed < len(shape)
    yield "expanded_rank", len(shape) + roles.count("new")


def _range_traits(position: Position, extent: int) -> Iterator[tuple[str, int]]:
    yield from (("backward", position.stride < 0), ("skipping", abs(position.stride) > 1))
    used = [("stride", position.stride)]
    for name, bound, mask in (
        ("begin", position.begin, position.begin_mask),
        ("end", position.end, position.end_mask),
    ):
        yield f"{name}_mask", mask
        if not mask:
            used.append((name, bound))
            yield from (
                (f"negative_{name}", bound < 0),
                (f"{name}_outside", not -extent <= bound < extent + (name == "end")),
            )
    for name, number in used:
        yield f"extreme_{name}", number in EXTREMES.values()
        yield "past_32_bits", not EXTREMES["min32"] <= number <= EXTREMES["max32"]


def _word_traits(params: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield from zip(
        ("first_step", "second_step"), (step["op"] for step in params.get("steps", ())), strict=False
    )
    for name in WORDS.keys() & params.keys():
        yield name, spell_scale(params[name]) if name == "scale" else params[name]


def _variant_traits(variant: Variant, first: int) -> Iterator[tuple[str, int]]:
    yield from (("a_constant", first in variant.constants), ("b_constant", first + 1 in variant.constants))
    yield from (("runtime_bounds", variant.runtime_bounds), ("aliased", variant.alias is not None))
    yield from (("fortran", "fortran" in variant.layouts), ("strided", "strided" in variant.layouts))
    yield from (("permuted_axes", variant.axes == "permuted"), ("negative_axes", variant.axes == "negative"))
    yield "rerun", bool(variant.after)
