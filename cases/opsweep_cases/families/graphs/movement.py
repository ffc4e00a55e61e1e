"""Movement to merge, cancel or push through a neighbour: catches an axis that is not renumbered.

It is for TransposeOptimizer, MatmulTransposeFusion, GemmTransposeFusion, ReshapeFusion, PadFusion,
ConcatSliceElimination, GatherToSliceFusion and CastChainElimination; for TransposeSinking,
ReshapeSequenceFusion, PullThroughReduce, ReduceMerge, EliminateConcatStridedSlice,
GroupedSliceToVSplitOptimization, DepthToSpaceFusion and ShuffleChannelsFusion; and for the same rules in
XLA's simplifier.
"""

from collections.abc import Sequence
from functools import partial
from itertools import permutations, product

import numpy as np

from opsweep_cases.case import Shape, require
from opsweep_cases.families.graphs import steps
from opsweep_cases.families.graphs.operands import RANKS, SPANS, beside
from opsweep_cases.families.graphs.patterns import Family, fed
from opsweep_cases.families.graphs.steps import Step, extent, sliced, step
from opsweep_cases.graphs.tensors import Tensor, node

FAMILY = Family()

_OF_RANK = {2: ((2, 3), (3, 3)), 3: ((2, 3, 4), (3, 3, 3), (1, 3, 1)), 4: ((2, 3, 4, 5), (2, 2, 2, 2))}
# With None for the default, which reverses the axes.
_TRANSPOSED = [
    (Tensor(shape, "float32"), perm)
    for rank, shapes in _OF_RANK.items()
    for shape in shapes
    for perm in (None, *permutations(range(rank)))
]
_LOW_RANKS = [each for each in _TRANSPOSED if each[0].rank < 4]
Transposed = tuple[Tensor, Shape | None]


def _transposed(given: Transposed) -> Tensor:
    return node("transpose", given[0], perm=given[1])


@FAMILY.pattern(16, 580, given=_TRANSPOSED, turn=range(24))
def _two_transposes(given: Transposed, turn: int) -> Tensor:
    perms = list(permutations(range(given[0].rank)))
    require(turn < len(perms), "there are no more")
    return node("transpose", _transposed(given), perm=perms[turn])


_FACTORS = {"other": ("vector", "matrix", "batch"), "is_left": (True, False), "is_fed": (False, True)}


@FAMILY.pattern(54, 290, given=_LOW_RANKS, **_FACTORS)
@FAMILY.pattern(8, 430, given=_TRANSPOSED, **_FACTORS)
def _transposed_factor(given: Transposed, other: str, is_left: bool, is_fed: bool) -> Tensor:
    x = _transposed(given)
    inner = x.shape[-1 if is_left else -2]
    shape = {"vector": (inner,), "matrix": (inner, inner), "batch": (*(x.shape[:-2] or (2,)), inner, inner)}
    factor = x.fed(shape[other]) if is_fed else x.constant(shape[other])
    return node("matmul", *((x, factor) if is_left else (factor, x)))


@FAMILY.pattern(
    12, 220, turned=list(product((0, 1), repeat=3)), a=(0, 1), b=(0, 1), bias=(None, (), (3,), (3, 1))
)
def _transposed_gemm(turned: Sequence[int], a: int, b: int, bias: Shape | None) -> Tensor:
    factors = [
        steps.swapped(x) if turns else x for x, turns in zip(fed((3, 3), (3, 3)), turned, strict=False)
    ]
    y = node("gemm", *factors, *([] if bias is None else [factors[0].constant(bias)]), transA=a, transB=b)
    return steps.swapped(y) if turned[2] else y


def _along(axis: int) -> list[Step]:
    return [
        *(step(f"reduce_{n}", axes=(axis,), keepdims=k) for n in ("sum", "max", "mean") for k in (0, 1)),
        *(step(op, axis=axis) for op in ("softmax", "log_softmax", "cumsum", "flatten")),
        step("argmax", axis=axis, keepdims=0),
        *(step(op, axes=(axis,)) for op in ("squeeze", "unsqueeze")),
        partial(sliced, axis=axis, begin=1, end=9),
        partial(steps.gathered, axis=axis, indices=0),
        lambda x: node("concat", x, x.constant(x.shape), axis=axis),
        lambda x: node("split", x, axis=axis, split=(1, extent(x, axis) - 1)),
    ]


_WITH_AXES = [
    *(each for axis in (0, 1, 2, -1) for each in _along(axis)),
    step("reduce_sum", axes=(0, -1), keepdims=0),
    partial(steps.padded, before=0, after=2),
    partial(steps.normalised, op="layer_normalization"),
    lambda x: node("tile", x, repeats=(2, *[1] * (x.rank - 1))),
    step("shape", start=1),
]


@FAMILY.pattern(54, 2200, given=_TRANSPOSED, middle=_WITH_AXES, is_undone=(False, True))
def _through_an_axis(given: Transposed, middle: Step, is_undone: bool) -> Tensor:
    return _undone(middle(_transposed(given)), given) if is_undone else middle(_transposed(given))


def _undone(x: Tensor, given: Transposed) -> Tensor:
    """Optimisers push a transpose on where it then cancels."""
    perm = given[1] and tuple(np.argsort(given[1]).tolist())
    return node("transpose", x, perm=perm)


@FAMILY.pattern(
    24,
    900,
    given=_TRANSPOSED,
    op=("add", "div", "prelu"),
    span=SPANS,
    rank=RANKS,
    side=("right", "left", "fed"),
)
def _through_an_operand(given: Transposed, op: str, span: int | str, rank: str, side: str) -> Tensor:
    y = beside(_transposed(given), op, span, rank, side)
    return _undone(y, given) if y.rank == given[0].rank else y


_RESHAPES: list[Step] = [
    *(
        step("reshape", shape=s)
        for s in ((-1,), (0, -1), (-1, 0), (6, -1), (0, 0, -1), (1, -1, 2), (0, 2, -1))
    ),
    *(step("flatten", axis=axis) for axis in (0, 1, 2)),
    *(step("unsqueeze", axes=axes) for axes in ((0,), (1,), (-1,), (0, 2))),
    *(step("squeeze", axes=axes) for axes in (None, (0,), (-1,), (1,))),
    lambda x: node("expand", x, shape=(1,) * (x.rank + 1)),
    lambda x: node("expand", x, shape=tuple(max(n, 2) for n in x.shape)),
]
_REDUCING = [
    step(f"reduce_{n}", axes=a, keepdims=k)
    for n in ("sum", "max", "l2")
    for a in ((0,), (1,), (-1,), (0, 1))
    for k in (0, 1)
]
_UNEVEN = fed((2, 3, 4), (1, 6, 1, 2), (2, 1, 6), (6, 6))


@FAMILY.pattern(40, 1800, x=_UNEVEN, first=[*_RESHAPES, *_REDUCING], second=[*_RESHAPES, *_REDUCING])
def _reshaped(x: Tensor, first: Step, second: Step) -> Tensor:
    return second(first(x))


@FAMILY.pattern(
    16, 580, x=_UNEVEN, first=_RESHAPES, middle=[*steps.ARITHMETIC[:15], *steps.PRODUCTS[:2], step("softmax")]
)
def _reshaped_and_back(x: Tensor, first: Step, middle: Step) -> Tensor:
    return node("reshape", middle(first(x)), shape=x.shape)


@FAMILY.pattern(
    10,
    290,
    inner=((1, 2, 2, 2, 2, 3), (1, 2, 4, 2, 3), (1, 4, 2, 6), (1, 2, 2, 2, 3, 2)),
    turn=range(120),
    outer=((1, 2, 4, 6), (1, 8, 2, 3)),
)
def _shuffled(inner: Shape, turn: int, outer: Shape) -> Tensor:
    """Among these are DepthToSpace in both modes, and a shuffle of channels."""
    perms = list(permutations(range(1, len(inner))))
    require(turn < len(perms), "there are no more")
    x = node("reshape", Tensor((1, 8, 2, 3), "float32"), shape=inner)
    return node("reshape", node("transpose", x, perm=(0, *perms[turn])), shape=outer)


_PADS: list[Step] = [
    *(partial(steps.padded, before=b, after=a) for b, a in ((1, 1), (0, 1), (2, 0), (-1, 1), (0, 0))),
    *(partial(steps.padded, before=1, after=1, value=value) for value in (0, 1, -4)),
    *(partial(steps.padded, before=1, after=1, mode=mode) for mode in ("reflect", "edge")),
    lambda x: node("pad", x, pads=tuple(int(at == 1) for at in range(2 * x.rank))),
    lambda x: node("pad", x, pads=(1, 2), axes=(-1,)),
    lambda x: node("pad", x, x.fed(()), pads=(*[0] * (2 * x.rank - 1), 1)),
]
_WINDOWS: list[Step] = [
    *steps.CONVOLUTIONS,
    *steps.POOLS,
    *(partial(steps.conv, kernel=2, stride=2, auto_pad=mode) for mode in ("SAME_UPPER", "VALID")),
    *(partial(steps.pool, op=op, stride=2, ceil_mode=1) for op in ("max_pool", "average_pool")),
    *(partial(steps.pool, op=op, kernel=3) for op in ("max_pool", "average_pool")),
    partial(steps.pool, op="average_pool", count_include_pad=1),
    partial(steps.pool, op="max_pool", auto_pad="SAME_LOWER"),
]


@FAMILY.pattern(46, 900, pad=_PADS, window=[*_WINDOWS, *_PADS], x=fed((1, 2, 4, 5), (1, 8, 3, 3), (2, 2, 5)))
def _padded_window(x: Tensor, pad: Step, window: Step) -> Tensor:
    return window(pad(x))


_CUTS = (
    (0, 2, 1),
    (2, 5, 1),
    (0, 5, 1),
    (1, 4, 1),
    (2, 99, 1),
    (-3, 6, 1),
    (0, 6, 2),
    (5, 6, 1),
    (4, 1, -1),
    (3, 4, 1),
)
Cut = tuple[int, int, int]


@FAMILY.pattern(
    20, 430, cut=_CUTS, axis=(0, 1, -1), joined=(0, 1, -1), kind=("fed", "constant", "same"), parts=(2, 3)
)
def _slice_of_a_concat(cut: Cut, axis: int, joined: int, kind: str, parts: int) -> Tensor:
    def part(length: int) -> Shape:
        return (length, 6) if joined == 0 else (6, length)

    x = Tensor(part(2), "float32")
    other = {"fed": x.fed(part(3)), "constant": x.constant(part(3)), "same": x}[kind]
    return sliced(node("concat", *(x, other, x.fed(part(1)))[:parts], axis=joined), axis, *cut)


@FAMILY.pattern(
    28,
    900,
    one=_CUTS,
    other=_CUTS,
    axes=((0, 0), (1, 1), (1, -1), (0, 1)),
    use=("outputs", "concat", "sub", "in turn"),
)
def _sibling_slices(one: Cut, other: Cut, axes: Shape, use: str) -> Tensor | Sequence[Tensor]:
    x = Tensor((5, 5), "float32")
    first = sliced(x, axes[0], *one)
    second = sliced(first if use == "in turn" else x, axes[1], *other)
    if use == "concat":
        return node("concat", first, second, axis=axes[0])
    return node("sub", first, second) if use == "sub" else [second, first][: 1 + (use == "outputs")]


@FAMILY.pattern(
    10, 220, order=list(product((0, 1, 2, -1), repeat=3)), axis=(0, 1), rank=(0, 1), op=("concat", "sum")
)
def _sibling_gathers(order: Shape, axis: int, rank: int, op: str) -> Tensor:
    x = Tensor((3, 3, 2), "float32")
    parts = [steps.gathered(x, axis, (index,) if rank else index) for index in order]
    return node(op, *parts, axis=axis)


_TYPES = ("float32", "float16", "float64", "int8", "uint8", "int32", "int64", "bool")


@FAMILY.pattern(
    24,
    500,
    x=fed((3, 5), dtypes=_TYPES),
    middle=_TYPES,
    last=_TYPES,
    between=(None, steps.swapped, step("abs")),
)
@FAMILY.pattern(
    16, 16, x=fed((3, 5), dtypes=("float32", "int32")), middle=_TYPES, last=("",), between=(None,)
)
def _two_casts(x: Tensor, middle: str, last: str, between: Step | None) -> Tensor:
    """A product takes the values past a narrow type's range or precision. With no `last`, they come back."""
    last = last or x.dtype
    is_undefined = middle.startswith("float") and last.endswith("int8")
    if x.dtype in ("int32", "int64") and not is_undefined:
        x = node("mul", x, x.constant((), 37))
    y = node("cast", x, to=middle)
    return node("cast", between(y) if between else y, to=last)
