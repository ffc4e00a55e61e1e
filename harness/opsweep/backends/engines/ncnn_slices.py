"""A slice as ncnn has it: axes to flip, and then cuts."""

import ncnn

from opsweep.backend import Unsupported
from opsweep_cases.case import Case
from opsweep_cases.operators import dtype_of
from opsweep_cases.slices import EXTREMES, axes_of, positions_of

_OPEN_END = EXTREMES["max32"]


def check_slice(case: Case, vulkan: bool) -> None:
    positions = positions_of(case.params)
    if sum(position.role == "shrink" for position in positions) == len(case.shapes[0]):
        raise Unsupported("a Mat has rank 1 to 4")
    if any(position.role == "range" and abs(position.stride) != 1 for position in positions):
        raise Unsupported("Crop has no stride")
    flipped, cuts = flips_and_cuts(case)
    if flipped and ncnn.layer_to_index("Flip") < 0:
        raise Unsupported("this release of ncnn has no Flip")
    # ncnn widens bfloat16 for it.
    if flipped and dtype_of(case) in ("float16", "int16", "uint16") and not vulkan:
        raise Unsupported("Flip moves only 32-bit elements")
    if not all(EXTREMES["min32"] <= number <= EXTREMES["max32"] for cut in cuts for number in cut):
        raise Unsupported("Crop's starts and ends have 32 bits")


def flips_and_cuts(case: Case) -> tuple[list[int], list[tuple[int, int, int]]]:
    """The axes that a slice reverses, and then the start, end and axis of each cut."""
    [shape], positions = case.shapes, positions_of(case.params)
    flipped, cuts = [], []
    for position, axis in zip(positions, axes_of([each.role for each in positions], len(shape)), strict=True):
        if axis is None:
            continue
        begin, end = position.begin, position.end
        if position.role == "shrink":
            cuts.append((begin, begin + 1 or _OPEN_END, axis))
            continue
        if position.stride < 0:
            flipped.append(axis)
            # Element i is then element ~i. Crop takes no backward start, so clamping one is our job.
            begin, end = ~begin if begin < shape[axis] else 0, ~end
        if not (position.begin_mask and position.end_mask):
            cuts.append((0 if position.begin_mask else begin, _OPEN_END if position.end_mask else end, axis))
    return flipped, cuts


def slices_first_axis(case: Case) -> bool:
    flipped, cuts = flips_and_cuts(case)
    return 0 in (*flipped, *(axis for _, _, axis in cuts)) or roles_of(case)[:1] == ["new"]


def roles_of(case: Case) -> list[str]:
    """Of a slice's positions, with an ellipsis spelt out."""
    roles = [position.role for position in positions_of(case.params)]
    if "ellipsis" in roles:
        at = roles.index("ellipsis")
        roles[at : at + 1] = ["range"] * (len(case.shapes[0]) - roles.count("range") - roles.count("shrink"))
    return roles
