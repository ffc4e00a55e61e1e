"""The cases whose result the array API standard leaves to each library."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsweep.backend import Unsupported
from opsweep.backends.array_api_lowering import reduced_axes
from opsweep.backends.array_library import Operators
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, INTEGERS, Array
from opsweep_cases.operators import OPERATORS, dtype_of, input_names, run_steps
from opsweep_cases.slices import Position, axes_of, positions_of

# Given a case of one operator and its inputs, it names what the standard leaves open there, if anything.
Check = Callable[[Case, Sequence[Array]], str | None]

_OVERFLOW = "integer overflow"
_CHUNK = 1 << 16
_NUMPY = Operators(np)


def _wide_type(dtype: str) -> type:
    """Holds exactly each value near the limits of `dtype`."""
    return object if dtype in ("int64", "uint64") else float


def _fits(values: Any, dtype: str) -> bool:
    info = np.iinfo(dtype)
    return not np.size(values) or info.min <= int(np.min(values)) <= int(np.max(values)) <= info.max


def _overflow(*results: Callable[..., Any]) -> Check:
    """For an element-wise operator. Each function gives a value that its lowering has to hold."""

    def check(case: Case, inputs: Sequence[Array]) -> str | None:
        if (dtype := dtype_of(case)) not in INTEGERS:
            return None
        # A part at a time, since the largest cases would not fit in memory in a wider type.
        for parts in np.nditer(inputs, ["external_loop", "buffered", "zerosize_ok"], buffersize=_CHUNK):
            operands = [part.astype(_wide_type(dtype)) for part in np.atleast_2d(parts)]
            if not all(_fits(result(*operands), dtype) for result in results):
                return _OVERFLOW
        return None

    return check


def _division(case: Case, inputs: Sequence[Array]) -> str | None:
    if dtype_of(case) in INTEGERS and not inputs[1].all():
        return "an integer division by 0"
    return _overflow(np.floor_divide)(case, inputs)


def _sum(case: Case, inputs: Sequence[Array]) -> str | None:
    """The terms may be added in any order, so those of one sign may come first."""
    if (dtype := dtype_of(case)) not in INTEGERS:
        return None
    for one_sign in (np.minimum(inputs[0], 0), np.maximum(inputs[0], 0)):
        if not _fits(np.sum(one_sign, reduced_axes(case), _wide_type(dtype)), dtype):
            return _OVERFLOW
    return None


def _cast(case: Case, inputs: Sequence[Array]) -> str | None:
    [x], to = inputs, case.output_dtype
    if to not in INTEGERS:
        return None
    if dtype_of(case) in FLOATS and (x != np.trunc(x)).any():
        return "the rounding of a cast to an integer"
    return None if _fits(x, to) else "a cast to an integer type that cannot hold the value"


def _clip(case: Case, inputs: Sequence[Array]) -> str | None:
    given = dict(zip(input_names(case), inputs, strict=True))
    are_crossed = "min" in given and "max" in given and given["min"] > given["max"]
    return "a clip whose min is above its max" if are_crossed else None


def _is_in_bounds(position: Position, extent: int) -> bool:
    """The ranges in "Indexing". Going backward, a start at the extent would select from outside the axis."""
    last = max(extent - 1, 0)
    lowest_end, highest = (-extent, extent) if position.stride > 0 else (-extent - 1, last)
    begins_inside = position.begin_mask or -extent <= position.begin <= highest
    return bool(begins_inside and (position.end_mask or lowest_end <= position.end <= highest))


def _slice(case: Case, inputs: Sequence[Array]) -> str | None:
    [shape], positions = case.shapes, positions_of(case.params)
    axes = axes_of([position.role for position in positions], len(shape))
    for position, axis in zip(positions, axes, strict=True):
        if axis is not None and position.role == "range" and not _is_in_bounds(position, shape[axis]):
            return "a slice bound outside its axis"
    return None


_CHECKS: dict[str, Check] = {
    "add": _overflow(np.add),
    "sub": _overflow(np.subtract),
    "mul": _overflow(np.multiply),
    **dict.fromkeys(("div", "floor_div", "mod"), _division),
    "squared_diff": _overflow(np.subtract, lambda a, b: (a - b) ** 2),
    "prelu": _overflow(lambda x, slope: np.minimum(x, 0) * slope),
    "abs": _overflow(np.abs),
    "neg": _overflow(np.negative),
    "strided_slice": _slice,
    "reduce_sum": _sum,
    "cast": _cast,
    "clip": _clip,
}


def refuse_unspecified(case: Case, inputs: Sequence[Array]) -> None:
    """Raises Unsupported. It goes by the case and its inputs, and never by what the library gives."""

    def check(step: Case, operands: Sequence[Array]) -> Any:
        if step.op in _CHECKS and (matter := _CHECKS[step.op](step, operands)):
            raise Unsupported(f"the array API standard does not specify {matter}")
        # Only a later step needs the value.
        return np.asarray(_NUMPY.compute(step, operands)) if OPERATORS[case.op].is_composite else None

    run_steps(case, inputs, check)
