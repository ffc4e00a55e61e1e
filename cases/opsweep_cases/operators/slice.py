"""`strided_slice`, with the five masks of TensorFlow and of OpenVINO's opset 1."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from opsweep_cases.axes import checked_axis, without_axis
from opsweep_cases.case import PLAIN, Case, CaseError, Params, Shape, Signature, Variant, require
from opsweep_cases.case_set import FIRST_EDITION
from opsweep_cases.configuration import Configuration, facts_of
from opsweep_cases.data import awkward
from opsweep_cases.definition import OnnxGraph, OnnxNode, Operator, Recipe, Shapes, Values, alike
from opsweep_cases.dtypes import FIRST_DTYPES, FLOATS, LATER_INTEGERS
from opsweep_cases.ids import spell_details
from opsweep_cases.kinds import by_name
from opsweep_cases.slices import (
    EXTREMES,
    WHOLE,
    Position,
    axes_of,
    positions_of,
    read_positions,
    rows_of,
    slice_params,
    spell_positions,
)
from opsweep_cases.traits.general import Traits
from opsweep_cases.traits.of_shapes import size_traits
from opsweep_cases.traits.of_slices import SLICE_FLAGS, SLICE_NUMBERS, slice_traits

MAX_SLICE_POSITIONS = 12
_WITHOUT_STEPS = 9  # an opset


class _StridedSlice(Operator):
    name = "strided_slice"
    kind = "slices"
    edition = FIRST_EDITION
    signatures = alike((*FIRST_DTYPES, *LATER_INTEGERS), 1)
    variants = (*Operator.variants, "bounds", "axes")
    onnx = ("Slice",)
    opsets = (9, 10, 11)
    onnx_parameters = ("starts", "ends", "axes", "steps")
    flags, numbers = SLICE_FLAGS, SLICE_NUMBERS

    def spell_params(self, params: Values) -> Sequence[str]:
        return [spell_positions(rows_of(params))]

    def read_params(self, unnamed: Sequence[str], named: Mapping[str, str]) -> Params:
        if len(unnamed) != 1:
            raise CaseError(
                "a slice needs one list of positions, as in strided_slice/int8/2x3/1:2:1+shrink,0:2:1"
            )
        return read_positions(unnamed[0])

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [shape], rows = shapes, list(rows_of(params))
        roles = tuple(map(_checked_role, rows))
        spare = _spare_axes(roles, len(shape))
        output: list[int] = []
        axis = 0
        for role, (begin, end, stride, begin_mask, end_mask, *_) in zip(roles, rows, strict=True):
            if role == "range":
                taken = range(shape[axis])[None if begin_mask else begin : None if end_mask else end : stride]
                output.append(len(taken))
            elif role == "shrink":
                require(-shape[axis] <= begin < shape[axis], f"shrink at {begin} is outside axis {axis}")
            else:
                output += shape[axis : axis + spare] if role == "ellipsis" else (1,)
            axis += spare if role == "ellipsis" else role != "new"
        return (*output, *shape[axis:])

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return super().recipes(dtypes) | ({"ties": awkward.ties} if dtypes[0] in FLOATS else {})

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        traits, output = slice_traits(shapes[0], params)
        return traits | size_traits(shapes, output)

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        for shape, positions in _simpler_slices(shapes[0], positions_of(params)):
            if positions:
                yield (shape,), slice_params(positions)
        yield from super().simpler(shapes, params)

    def nearby(self, params: Values) -> Iterator[Values]:
        positions = positions_of(params)
        for at, position in enumerate(positions):
            for other in _nearby_positions(position):
                yield slice_params([*positions[:at], other, *positions[at + 1 :]])

    def with_fed_params(self, variant: Variant, params: Values) -> Variant:
        return replace(variant, runtime_bounds=True)

    def read_onnx(self, node: OnnxNode) -> Params:
        given = {name: np.ravel(each).tolist() for name, each in node.values.items()}
        starts, rank = given.get("starts", []), len(node.shapes[0])
        lists = starts, given.get("ends", []), given.get("steps", [1] * len(starts))
        axes = [checked_axis(axis, rank) for axis in given.get("axes", range(len(starts)))]
        require(
            {*map(len, lists)} == {len({*axes})} != {0}, "it has a start, an end and a step for each axis"
        )
        cuts = dict(zip(axes, map(Position, *lists), strict=True))
        return slice_params([cuts.get(axis, WHOLE) for axis in range(max(cuts) + 1)])

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 10 * any(stride != 1 for stride in params["strides"])

    def write_onnx(self, graph: OnnxGraph, case: Case, inputs: Sequence[str]) -> str:
        """As exporters do it: only the axes that are cut, then Squeeze and Unsqueeze."""
        rank, variant, value = len(case.shapes[0]), case.variant, inputs
        cuts, shrunk, new = _onnx_parts(positions_of(case.params), rank)
        if cuts:
            starts, ends, axes, steps = zip(
                *(cuts[::-1] if variant.axes == "permuted" else cuts), strict=True
            )
            spelt = tuple(axis - rank for axis in axes) if variant.axes == "negative" else axes
            bounds = {"starts": starts, "ends": ends, "axes": spelt, "steps": steps}
            if variant.opset == _WITHOUT_STEPS:
                del bounds["steps"]
            value = graph.node(
                "Slice", value, bounds, fed=("starts", "ends") if variant.runtime_bounds else ()
            )
        value = graph.node("Squeeze", value, {"axes": shrunk}) if shrunk else value
        return (graph.node("Unsqueeze", value, {"axes": new}) if new else value)[0]


@lru_cache(maxsize=4096)
def _checked_role(row: tuple[int, ...]) -> str:
    position = Position(*row)
    in_range = all(EXTREMES["min64"] <= number <= EXTREMES["max64"] for number in row[:3])
    require(in_range, "slice bounds must fit in 64 bits")
    require(position.stride, "a stride may not be 0")
    defined = position.role != "shrink" or (position.stride > 0 and not position.begin_mask)
    require(defined, "shrink with a begin mask or a backward stride is undefined")
    return position.role


@lru_cache(maxsize=4096)
def _spare_axes(roles: tuple[str, ...], rank: int) -> int:
    """How many an ellipsis covers."""
    require(len(roles) <= MAX_SLICE_POSITIONS, f"past the limit of {MAX_SLICE_POSITIONS} slice positions")
    require(roles.count("ellipsis") <= 1, "a slice has at most one ellipsis")
    consumed = roles.count("range") + roles.count("shrink")
    require(consumed <= rank, f"{consumed} positions consume an axis, and there are {rank}")
    return rank - consumed


def _simpler_slices(shape: Shape, positions: Sequence[Position]) -> Iterator[tuple[Shape, list[Position]]]:
    axes = axes_of([position.role for position in positions], len(shape))
    for at, axis in enumerate(axes):
        yield shape if axis is None else without_axis(shape, axis), [*positions[:at], *positions[at + 1 :]]
    for at, axis in enumerate(axes):
        # An index must move with its axis, or it would lie outside.
        if axis is not None and positions[at].role == "shrink":
            first = positions[at]._replace(begin=0, end=1)
            yield (*shape[:axis], 1, *shape[axis + 1 :]), [*positions[:at], first, *positions[at + 1 :]]
    for at, position in enumerate(positions):
        unit_stride = 1 if position.stride > 0 else -1
        changes = [WHOLE, position._replace(stride=unit_stride), position._replace(stride=1)]
        changes += [position._replace(**{bound: value}) for bound in ("begin", "end") for value in (0, 1)]
        changes += [position._replace(**{mask: 0}) for mask in Position._fields[3:]]
        for simpler in changes:
            yield shape, [*positions[:at], simpler, *positions[at + 1 :]]


def _nearby_positions(position: Position) -> Iterator[Position]:
    if position.role != "range":
        return
    for step in (1, -1):
        yield position._replace(begin=position.begin + step)
        yield position._replace(end=position.end + step)


def _onnx_parts(
    positions: Sequence[Position], rank: int
) -> tuple[list[tuple[int, ...]], list[int], list[int]]:
    """The start, end, axis and step of each cut; the axes that are shrunk; and the output's new axes."""
    roles = tuple(position.role for position in positions)
    cuts: list[tuple[int, ...]] = []
    shrunk, new = [], []
    output_axis = 0
    for position, role, axis in zip(positions, roles, axes_of(roles, rank), strict=True):
        begin, end, stride = position[:3]
        if role == "new":
            new.append(output_axis)
        elif axis is not None and role == "shrink":
            cuts.append((begin, begin + 1 or EXTREMES["max64"], axis, 1))
            shrunk.append(axis)
        elif axis is not None and position[2:5] != (1, 1, 1):
            first, last = (0, EXTREMES["max64"]) if stride > 0 else (EXTREMES["max64"], EXTREMES["min64"])
            cuts.append(
                (first if position.begin_mask else begin, last if position.end_mask else end, axis, stride)
            )
        output_axis += {"ellipsis": _spare_axes(roles, rank), "shrink": 0}.get(role, 1)
    return cuts, shrunk, new


class SliceConfiguration(Configuration):
    """Holds a slice's positions, which take a fraction of the time and memory that its params do."""

    __slots__ = ("_positions",)

    def __init__(
        self, shape: Shape, positions: Sequence[Position], *, data: str = "ordinary", variant: Variant = PLAIN
    ) -> None:
        self.shapes = (shape,)
        self._positions = positions
        self.data = data
        self.variant = variant
        self.literals = self.shared = ()
        text, rank, self.elements = facts_of(self.shapes)
        self.text = f"{text}/{spell_positions(positions)}"
        if data != "ordinary" or variant is not PLAIN:
            self.text += spell_details((), (), data, variant)
        change = 0
        for _, _, _, _, _, ellipsis, new_axis, shrink in positions:
            if not ellipsis:
                change += new_axis or -shrink
        self.rank = rank + max(change, 0)

    @property
    def params(self) -> Mapping[str, Any]:  # type: ignore[override]
        return slice_params(self._positions)

    def varied(self, variant: Variant) -> "SliceConfiguration":
        return SliceConfiguration(self.shapes[0], self._positions, data=self.data, variant=variant)


SLICE = _StridedSlice()
BY_NAME = by_name(SLICE)
