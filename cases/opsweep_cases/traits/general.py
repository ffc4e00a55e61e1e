"""Named facts about a case's shapes, parameters and variant.

Findings are explained in these terms and known failures select by them, so a name never changes its
meaning. `a` and `b` are the two operands: a `where`'s branches, PReLU's x and slope. A slice has only `a`.
"""

from collections.abc import Iterable

Traits = dict[str, int | str]
MAX_CACHED = 200_000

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


def present(traits: Iterable[tuple[str, int]]) -> Traits:
    return {name: value for name, value in traits if value is not False}
