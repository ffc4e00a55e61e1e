"""Operators that only move elements."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, permutations, product

from opsweep_cases.axes import (
    AXIS_FLAGS,
    AXIS_NUMBERS,
    axis_traits,
    checked_axis,
    renumbered,
    without_axis,
    without_other_axes,
)
from opsweep_cases.case import Params, Shape, require
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import OUTPUT, OnnxNode, Operator, Shapes, Values, alike
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.kinds import by_name
from opsweep_cases.parameters import Integer, Integers
from opsweep_cases.shapes import DISTINCT, THREES
from opsweep_cases.smaller_shapes import smaller_shapes
from opsweep_cases.traits.general import Traits, present

_TILE_SIDES = (1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65)
_TRANSPOSE_FLAGS = {
    "perm_left_out": ("perm is left out", "perm is given"),
    "first_axis_moves": ("the first axis moves", "the first axis stays"),
    "last_axis_moves": ("the last axis moves", "the last axis stays"),
    "own_inverse": ("perm is its own inverse", "perm is not its own inverse"),
}
_TRANSPOSE_NUMBERS = {"moved_axes": "the number of axes that move"}
_SPLIT_FLAGS = {
    "equal_parts": ("the parts are equal", "the parts differ"),
    "empty_part": ("a part is empty", "no part is empty"),
}
_SPLIT_NUMBERS = {"parts": "the number of parts", "output": "the output's number"}


def permutation(rank: int, params: Values) -> Sequence[int]:
    """For each axis of the output, the input's."""
    return tuple(reversed(range(rank))) if params["perm"] is None else params["perm"]


class _Transpose(Operator):
    name = "transpose"
    kind = "movement"
    edition = 2
    signatures = alike(DTYPES, 1)
    parameters = (Integers("perm", default=None),)
    onnx = ("Transpose",)
    opsets = (9, 21)
    flags, numbers = _TRANSPOSE_FLAGS, _TRANSPOSE_NUMBERS

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [shape] = shapes
        perm = permutation(len(shape), params)
        require(
            sorted(perm) == list(range(len(shape))),
            f"perm must name each of the {len(shape)} axes once, from 0",
        )
        require(params["perm"] != (), "a scalar has no perm; leave it out")
        return tuple(shape[axis] for axis in perm)

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        [shape] = shapes
        perm = permutation(len(shape), params)
        moves = [source != axis for axis, source in enumerate(perm)]
        wide = [axis for axis in range(len(shape)) if shape[axis] != 1]
        order = [wide.index(axis) for axis in perm if axis in wide]
        own = {
            "perm_left_out": params["perm"] is None,
            "first_axis_moves": any(moves[:1]),
            "last_axis_moves": any(moves[-1:]),
            "own_inverse": all(perm[source] == axis for axis, source in enumerate(perm)),
            "moved_axes": sum(moves),
            "merged_rank": len(order) - sum(later == earlier + 1 for earlier, later in pairwise(order)),
        }
        return super().traits(shapes, params) | present(own.items())

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        [shape] = shapes
        for dropped in range(len(shape)) if params["perm"] else ():
            perm = tuple(renumbered(axis, dropped, len(shape)) for axis in params["perm"] if axis != dropped)
            yield (without_axis(shape, dropped),), self.params(perm=perm or None)
        yield from super().simpler(shapes, params)

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        axes = tuple(range(len(shape)))
        # The last two change places; the first two do; and the first goes to the end.
        perms = [axes[:-2] + axes[-2:][::-1], axes[:2][::-1] + axes[2:], axes[1:] + axes[:1]]
        for perm in dict.fromkeys(perms) if len(shape) > 1 else [None]:
            yield (shape,), self.params(perm=perm)

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Every permutation catches a wrong stride, merge or inverse, and the tiles a block's wrong edge."""
        for dtypes in self.signatures:
            main = dtypes == self.main_signature
            every = by_depth(depth, quick=60 if main else 3, standard=ALL if main else 150)
            yield CaseSet(self.name, dtypes, _every_permutation, every)
            yield CaseSet(self.name, dtypes, _tiles, by_depth(depth, quick=12 if main else 3))


def _transposes(recipes: Sequence[tuple[Shape, Sequence[int] | None]]) -> Sequence[Configuration]:
    return LazyConfigurations(
        list(dict.fromkeys(recipes)),
        lambda recipe: _TRANSPOSE.configuration(recipe[0], params=_TRANSPOSE.params(perm=recipe[1] or None)),
    )


@cache
def _every_permutation() -> Sequence[Configuration]:
    recipes: list[tuple[Shape, Sequence[int] | None]] = [((), None)]
    for rank in range(1, 6):
        full = DISTINCT[-rank:]
        choices = [(extent, 1, 0) if rank <= 3 else (extent, 1) for extent in full]
        shapes = [shape for shape in product(*choices) if rank < 5 or shape.count(1) <= 1]
        recipes += product([*shapes, THREES[:rank]], [None, *permutations(range(rank))])
    for shape in ((2, 3, 2, 3, 2, 4), (2, 2, 3, 2, 2, 2, 3)):
        axes = tuple(range(len(shape)))
        recipes += product(
            [shape], [None, axes[1:] + axes[:1], axes[::2] + axes[1::2], axes[1::2] + axes[::2]]
        )
    return _transposes(recipes)


@cache
def _tiles() -> Sequence[Configuration]:
    recipes: list[tuple[Shape, Sequence[int] | None]] = []
    for rows, columns in product(_TILE_SIDES, repeat=2):
        recipes += [((rows, columns), (1, 0))] + [((2, rows, columns), (0, 2, 1))] * (rows > 8 < columns)
    for channels in (1, 3, 4, 8, 16, 17):
        recipes += [((2, channels, 5, 7), (0, 2, 3, 1)), ((2, 5, 7, channels), (0, 3, 1, 2))]
    return _transposes([*recipes, ((1027, 3), (1, 0)), ((3, 1027), (1, 0))])


class _Split(Operator):
    name = "split"
    kind = "movement"
    edition = 2
    signatures = alike(DTYPES, 1)
    parameters = (Integer("axis", default=0), Integers("split"), OUTPUT)
    onnx = ("Split",)
    idle_attributes = ("num_outputs",)
    opsets = (9, 11, 13)
    flags, numbers = AXIS_FLAGS | _SPLIT_FLAGS, AXIS_NUMBERS | _SPLIT_NUMBERS

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        [shape], sizes = shapes, params["split"]
        axis = checked_axis(params["axis"], len(shape))
        require(
            min(sizes, default=-1) >= 0 and sum(sizes) == shape[axis], f"split must add up to {shape[axis]}"
        )
        require(0 <= params["output"] < len(sizes), f"there are {len(sizes)} outputs, counted from 0")
        return (*shape[:axis], sizes[params["output"]], *shape[axis + 1 :])

    def output_count(self, params: Values) -> int:
        return len(params["split"])

    def read_onnx(self, node: OnnxNode) -> Params:
        """Without sizes, the parts are equal but for a shorter last one."""
        extent = node.shapes[0][checked_axis(node.values.get("axis", 0), len(node.shapes[0]))]
        size = -(-extent // node.outputs)
        even = [min(size, extent - part * size) for part in range(node.outputs)]
        return super().read_onnx(node._replace(values={"split": even, **node.values}))

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        return 11 * (params["axis"] < 0)

    def can_feed(self, params: Values) -> bool:
        return True

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        sizes = params["split"]
        own = {
            "equal_parts": len(set(sizes)) == 1,
            "empty_part": 0 in sizes,
            "parts": len(sizes),
            "output": params["output"],
        }
        return super().traits(shapes, params) | axis_traits(shapes[0], params["axis"]) | present(own.items())

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        [shape], sizes, output = shapes, params["split"], params["output"]
        axis = params["axis"] % len(shape)
        for smaller, renamed in without_other_axes(shape, params["axis"]):
            yield (smaller,), Params({**params, "axis": renamed})
        others = [
            (without_axis(sizes, at), output - (at < output)) for at in range(len(sizes)) if at != output
        ]
        others += [(smaller, output) for (smaller,) in smaller_shapes((sizes,)) if len(smaller) == len(sizes)]
        for smaller, judged in others:
            resized = (*shape[:axis], sum(smaller), *shape[axis + 1 :])
            yield (resized,), Params({**params, "split": smaller, "output": judged})
        yield from super().simpler(shapes, params)

    def tries_on(self, shape: Shape) -> Iterator[tuple[Shapes, Params]]:
        for axis, extent in enumerate(shape):
            yield (shape,), self.params(axis=axis, split=(extent // 3, extent - extent // 3), output=1)

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        """Each output of each cut into up to three parts: catches a wrong offset, and outputs mixed up."""
        for dtypes in self.signatures:
            main = dtypes == self.main_signature
            count = by_depth(depth, quick=30 if main else 2, standard=ALL if main else 60)
            yield CaseSet(self.name, dtypes, _every_cut, count)


@cache
def _every_cut() -> Sequence[Configuration]:
    recipes = [
        (shape, _SPLIT.params(axis=axis, split=sizes, output=output))
        for shape in ((4,), (3, 3), (2, 3, 4), (2, 1, 3, 2))
        for axis, count in product(range(-len(shape), len(shape)), (1, 2, 3))
        for sizes in product(range(shape[axis] + 1), repeat=count)
        if sum(sizes) == shape[axis]
        for output in range(count)
    ]
    return LazyConfigurations(recipes, lambda recipe: _SPLIT.configuration(recipe[0], params=recipe[1]))


_TRANSPOSE, _SPLIT = _Transpose(), _Split()
BY_NAME = by_name(_TRANSPOSE, _SPLIT)
