"""Named facts about a case's shapes, parameters and variant.

Findings are explained in these terms and known failures select by them, so a name never changes its
meaning. `a` and `b` are the two operands: a `where`'s branches, PReLU's x and slope. A slice has only `a`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress, groupby, pairwise, repeat
from math import prod
from operator import ne
from typing import Any

from opsweep_cases.case import PLAIN, Case, Shape, Variant
from opsweep_cases.case_list import CaseList
from opsweep_cases.form import Form
from opsweep_cases.ids import spell_scale
from opsweep_cases.slices import EXTREMES, Position, rows_of
from opsweep_cases.validate import broadcast_shape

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
    "ranges": "the number of ranges",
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
    "same_sizes": ("the sizes are equal", "the sizes differ"),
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
    "two_slices": ("the steps are slices", "the steps are arithmetic"),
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
    "zero_end": ("an end is 0", "no end is 0"),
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
# By a form's text. Those of `where` and the pyramid read otherwise than the same text of a pair.
_caches: dict[str, dict[str, Traits]] = defaultdict(dict)


def traits_of(case: Case) -> Traits:
    """Those that the case has. A flag that is missing is false."""
    return traits_of_form(case.op, CaseList.of([case]).forms[0])


def traits_of_form(op: str, form: Form) -> Traits:
    """Known failures and findings both ask, for as many as 100,000 forms."""
    cache = _caches[op if op in ("where", "laplacian_reconstruct") else ""]
    if (traits := cache.get(form.text)) is None:
        if len(cache) > _MAX_CACHED:
            cache.clear()
        traits = cache[form.text] = _put_together(op, form)
    return traits


def _put_together(op: str, form: Form) -> Traits:
    """From pieces that forms share."""
    shapes, params = form.shapes, form.params
    if len(shapes) == 1:
        traits: Traits = {}
        output = shapes[0]
        for step in params.get("steps", (params,)):
            earlier = traits
            traits, output = _slice_traits(output, step)
            for name, value in earlier.items():
                traits[name] = max(int(value), int(traits.get(name, 0)))
        traits |= _size_traits(shapes, output)
        if op == "chain":
            traits["two_slices"] = True
    else:
        traits = _operand_traits(
            (*shapes[1:], shapes[0]) if op == "where" else shapes, op == "laplacian_reconstruct"
        ).copy()
    if params and "begin" not in params:
        traits.update(_word_traits(params))
    if form.variant is not PLAIN:
        traits |= _variant_traits(form.variant, int(op == "where"))
    return traits


def _present(traits: Iterable[tuple[str, int]]) -> Traits:
    return {name: value for name, value in traits if value is not False}


@lru_cache(maxsize=_MAX_CACHED)
def _operand_traits(shapes: tuple[Shape, ...], is_pyramid: bool) -> Traits:
    if is_pyramid:
        return _size_traits(shapes, shapes[-1])
    output = broadcast_shape(shapes)
    return _broadcast_traits(shapes, output) | _size_traits(shapes, output)


def _size_traits(shapes: Sequence[Shape], output: Shape) -> Traits:
    traits = _output_traits(output).copy()
    for own in map(_input_traits, "abc", shapes):
        traits |= own
    traits["rank"] = max(len(output), *map(len, shapes))
    return traits


@lru_cache(maxsize=_MAX_CACHED)
def _input_traits(name: str, shape: Shape) -> Traits:
    traits = {f"{name}_rank": len(shape), f"{name}_elements": prod(shape), "empty_input": 0 in shape}
    if name != "c":
        traits[f"{name}_inner"] = shape[-1] if shape else 1
    return _present(traits.items())


@lru_cache(maxsize=_MAX_CACHED)
def _output_traits(output: Shape) -> Traits:
    inner = output[-1] if output else 1
    sizes = {"output_rank": len(output), "output_elements": prod(output), "inner": inner}
    flags = {"whole_vectors": inner % 8 == 0, "empty": 0 in output, "unit_axis": 1 in output}
    return _present((sizes | flags).items())


def _broadcast_traits(shapes: Sequence[Shape], output: Shape) -> Traits:
    a, b = shapes[:2]
    stretched = tuple([tuple(map(ne, (1,) * (len(output) - len(each)) + each, output)) for each in shapes])
    traits = _pattern_traits(stretched, tuple(map(ne, output, repeat(1)))).copy()
    for name, holds in (
        ("a_one_axis", len(a) - a.count(1) == 1),
        ("b_one_axis", len(b) - b.count(1) == 1),
        ("same_shapes", len(set(shapes)) == 1),
        ("same_ranks", len(set(map(len, shapes))) == 1),
        ("same_sizes", len(set(map(prod, shapes))) == 1),
        ("a_higher_rank", len(a) > len(b)),
        ("b_higher_rank", len(b) > len(a)),
        ("b_fits_channels", len(output) > 1 and prod(b) == output[1]),
    ):
        if holds:
            traits[name] = True
    return traits


@lru_cache(maxsize=_MAX_CACHED)
def _pattern_traits(stretched: tuple[tuple[bool, ...], ...], is_wide: tuple[bool, ...]) -> Traits:
    """From the axes along which each input is broadcast, and those of the output whose extent is not 1."""
    traits: dict[str, int] = {
        f"{name}_broadcast": any(axes) for name, axes in zip("abc", stretched, strict=False)
    }
    for name, axes in zip("ab", stretched, strict=False):
        traits |= {f"{name}_broadcast_inner": any(axes[-1:]), f"{name}_broadcast_outer": any(axes[:1])}
    patterns = list(compress(zip(*stretched, strict=True), is_wide))
    traits["merged_rank"] = len(list(groupby(patterns)))
    traits["full_neighbours"] = any(not any(one + other) for one, other in pairwise(patterns))
    return _present(traits.items())


def _slice_traits(shape: Shape, params: Mapping[str, Any]) -> tuple[Traits, Shape]:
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


@lru_cache(maxsize=_MAX_CACHED)
def _role(row: tuple[int, ...]) -> str:
    return Position(*row).role


@lru_cache(maxsize=_MAX_CACHED)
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
        "implicit_axes": "ellipsis" not in roles and spare > 0,
    }
    return _present(traits.items()), [*spans, (axis, shape[axis:])]


@lru_cache(maxsize=_MAX_CACHED)
def _position_traits(row: tuple[int, ...], extents: Shape) -> tuple[Traits, Shape, bool]:
    """With the extents that it gives the output, and whether it cuts its axis."""
    position = Position(*row)
    role = position.role
    if role == "range":
        begin = None if position.begin_mask else position.begin
        end = None if position.end_mask else position.end
        length = len(range(extents[0])[begin : end : position.stride])
        return _present(_range_traits(position, extents[0])), (length,), position[2:5] != (1, 1, 1)
    flags = {
        "overriding_masks": sum(position[3:]) > 1,
        "negative_shrink": role == "shrink" and position.begin < 0,
    }
    return _present(flags.items()), {"ellipsis": extents, "new": (1,), "shrink": ()}[role], role == "shrink"


def _range_traits(position: Position, extent: int) -> Iterator[tuple[str, int]]:
    yield from (("backward", position.stride < 0), ("skipping", abs(position.stride) > 1))
    yield "zero_end", position.end == 0 and not position.end_mask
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


def _word_traits(params: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield from zip(
        ("first_step", "second_step"), (step["op"] for step in params.get("steps", ())), strict=False
    )
    for name in WORDS.keys() & params.keys():
        yield name, spell_scale(params[name]) if name == "scale" else params[name]


@lru_cache(maxsize=_MAX_CACHED)
def _variant_traits(variant: Variant, first: int) -> Traits:
    return _present(_variant_flags(variant, first))


def _variant_flags(variant: Variant, first: int) -> Iterator[tuple[str, int]]:
    yield from (("a_constant", first in variant.constants), ("b_constant", first + 1 in variant.constants))
    yield from (("runtime_bounds", variant.runtime_bounds), ("aliased", variant.alias is not None))
    yield from (("fortran", "fortran" in variant.layouts), ("strided", "strided" in variant.layouts))
    yield from (("permuted_axes", variant.axes == "permuted"), ("negative_axes", variant.axes == "negative"))
    yield "rerun", bool(variant.after)
