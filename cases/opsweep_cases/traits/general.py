"""The traits that any operator may have, with their wording. A definition words those of its own.

A name never changes its meaning. `a`, `b` and `c` are the operands: a `where`'s branches and condition,
PReLU's x and slope. A slice has only `a`.
"""

from collections.abc import Iterable

Traits = dict[str, int | str]
MAX_CACHED = 200_000

# Each reads after "when", with a comparison: "the output's rank is at least 5".
SHAPE_NUMBERS = {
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
}
# Each is a clause for true, and one for false.
SHAPE_FLAGS = {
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
}
VARIANT_NUMBERS = {"opset": "the opset"}
VARIANT_FLAGS = {
    "a_constant": ("{a} is a constant", "{a} is fed"),
    "b_constant": ("{b} is a constant", "{b} is fed"),
    "runtime_bounds": ("the bounds are fed", "the bounds are constants"),
    "fed_params": ("the parameters are fed", "the parameters are constants"),
    "aliased": ("the output is an input's buffer", "the output has its own buffer"),
    "rerun": ("the model met other shapes first", "the model is fresh"),
    "fortran": ("an input is in Fortran order", "no input is in Fortran order"),
    "strided": ("an input is strided", "no input is strided"),
    "permuted_axes": ("the axes are permuted", "the axes are in order"),
    "negative_axes": ("the axes are negative", "the axes are not negative"),
}


def present(traits: Iterable[tuple[str, int]]) -> Traits:
    return {name: value for name, value in traits if value is not False}
