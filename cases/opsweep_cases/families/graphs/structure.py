"""How nodes are joined: catches a rewrite that forgets a second reader, an output, or a node that it removed.

It is for IdentityElimination, CastElimination, ExpandElimination, SliceElimination, ConstantFolding and
CommonSubexpressionElimination; for NopElimination, SharedOpOptimization and MergeLinearProjections; for
OpenCV's shared Gemm; and for every planner that lets a node write over its input.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from opsweep_cases.case import Shape, require
from opsweep_cases.families.graphs import steps
from opsweep_cases.families.graphs.patterns import Family, fed
from opsweep_cases.families.graphs.steps import FAVOURED, Step, step
from opsweep_cases.graphs.nodes import node_operators
from opsweep_cases.graphs.tensors import Tensor, node, node_with

FAMILY = Family()

_X = fed((1, 8, 3, 3), (3, 3))
# A parameter of each type, which leaves the shape alone.
_WITH_PARAMS = [
    *(step(op, alpha=2.0) for op in ("elu", "leaky_relu", "hard_sigmoid")),
    step("gelu", approximate="tanh"),
    step("softmax", axis=0),
    step("cumsum", axis=0, reverse=1),
    step("trilu", k=1),
    step("transpose", perm=(0, 1)),
    partial(steps.gemm, transB=1),
]
_NO_OPS: list[Step] = [
    step("identity"),
    lambda x: node("cast", x, to=x.dtype),
    lambda x: node("reshape", x, shape=x.shape),
    lambda x: node("expand", x, shape=(1,)),
    lambda x: node("transpose", x, perm=tuple(range(x.rank))),
    lambda x: node("tile", x, repeats=(1,) * x.rank),
    lambda x: node("concat", x, axis=0),
    lambda x: node("sum", x),
    lambda x: node("add", x, x.constant((), 0)),
    lambda x: node("mul", x, x.constant((), 1)),
    partial(steps.sliced, axis=0, begin=0, end=2**31 - 1),
    partial(steps.padded, before=0, after=0),
    partial(steps.pool, op="max_pool", kernel=1),
    step("reduce_sum", axes=(), noop_with_empty_axes=1),
]


@FAMILY.pattern(32, 1100, no_op=_NO_OPS, other=FAVOURED, place=("before", "after", "weights"), x=_X)
def _no_op(x: Tensor, no_op: Step, other: Step, place: str) -> Tensor:
    if place != "weights":
        return other(no_op(x)) if place == "before" else no_op(other(x))
    y = other(x)
    require(len(y.operands) > 1, "it has no weights")
    return node_with(y.op, [y.operands[0], no_op(y.operands[1]), *y.operands[2:]], y.params)


_HEADS = [
    *steps.CONVOLUTIONS[:2],
    steps.matmul,
    steps.PRODUCTS[-2],
    steps.NORMALISATIONS[0],
    *steps.ARITHMETIC[:3],
    *steps.MOVES[:4],
    partial(steps.padded, before=1, after=1),
    step("relu"),
    step("cast", to="float16"),
    step("identity"),
]
_USES = ("judged", "output", "residual", "reader")
_TAILS = [
    *steps.ACTIVATIONS[:3],
    *steps.ACTIVATIONS[-5:],
    *steps.ARITHMETIC[:9],
    *steps.MOVES[:4],
    steps.NORMALISATIONS[0],
    steps.matmul,
    steps.CONVOLUTIONS[2],
    steps.POOLS[0],
    step("softmax"),
]


@FAMILY.pattern(36, 1800, head=_HEADS, tail=_TAILS, use=_USES, x=_X)
@FAMILY.pattern(32, 32, head=_HEADS[1:4], tail=(_TAILS[0], steps.ARITHMETIC[5]), use=_USES, x=_X)
def _middle_value(x: Tensor, head: Step, tail: Step, use: str) -> Sequence[Tensor]:
    """A fusion may have no use for it, and yet it is needed."""
    last = tail(middle := head(x))
    if use == "residual":
        return [node("sub", last, middle)]
    return {"judged": [middle, last], "output": [last, middle], "reader": [node("neg", middle), last]}[use]


@FAMILY.pattern(32, 900, one=FAVOURED, change=range(5), use=("sub", "outputs", "concat"), x=_X)
@FAMILY.pattern(20, 20, one=_WITH_PARAMS, change=(3,), use=("sub",), x=_X[1:])
def _twins(x: Tensor, one: Step, change: int, use: str) -> Sequence[Tensor]:
    """Two nodes that are the same, or differ in one thing."""
    first = one(x)
    second = _changed(first, change)
    if use == "outputs":
        return [second, first]
    require(use != "sub" or change, "a value less itself shows little")
    return [node(use, first, second, axis=0)]


def _changed(first: Tensor, change: int) -> Tensor:
    operands, operator = list(first.operands), node_operators()[first.op]
    params = dict(first.params)
    if change == 1:
        operands.reverse()
        require(len(operands) == 2, "it has no operands to swap")
    elif change == 2:
        require(not operands[-1].literal and len(operands) > 1, "it has no operand to draw again")
        operands[-1] = replace(operands[-1])
    elif change:
        given = [each for each in operator.parameters if params[each.name] != each.default]
        simpler = [(each.name, value) for each in given for value in each.simpler(params[each.name])]
        require(len(simpler) > change - 3, "it has no more parameters")
        params.update([simpler[change - 3]])
    return node_with(first.op, operands, operator.params(**params) if change > 2 else first.params)


_PRODUCERS: list[Step] = [lambda x: x, *_NO_OPS[:4], step("relu"), step("neg")]


@FAMILY.pattern(
    70,
    1800,
    inner=("div", "mul", "add", "sub"),
    outer=("mul", "add", "div"),
    left=(1, 0, 2),
    right=(1, 2),
    producer=_PRODUCERS,
    is_swapped=(False, True),
    shape=((), (1,)),
    x=fed((3,), dtypes=("float32", "int32")),
)
def _folded_operand(
    x: Tensor,
    inner: str,
    outer: str,
    left: float,
    right: float,
    producer: Step,
    is_swapped: bool,
    shape: Shape,
) -> Tensor:
    """Several passes want the same few nodes, and one may remove what another has matched."""
    operands = producer(x), node(inner, x.constant(shape, left), x.constant(shape, right))
    require(outer != "div" or (not is_swapped and left == 2 and inner != "sub"), "it might divide by 0")
    return node(outer, *(operands[::-1] if is_swapped else operands))


@FAMILY.pattern(
    24, 430, folded=FAVOURED, x=fed((1, 4, 2, 2), (3, 3), dtypes=("float32", "int32")), twice=(0, 1)
)
def _constant_subgraph(x: Tensor, folded: Step, twice: int) -> Tensor:
    """The folder has kernels of its own, and a layout that it must hand over."""
    constant = x.constant(x.shape)
    result = folded(steps.swapped(constant) if twice else constant)
    return node("sub", result.fed(), result)


@FAMILY.pattern(
    12,
    220,
    reader=("gather", "slice", "reduce"),
    producer=[*steps.MOVES, *steps.REDUCTIONS[3:6], step("cast", to="int32")],
    x=fed((2, 3, 4), (1, 4, 2, 6)),
)
def _shape_arithmetic(x: Tensor, producer: Step, reader: str) -> Tensor:
    shape = node("shape", producer(x))
    if reader == "reduce":
        return node("reduce_prod", shape)
    return steps.gathered(shape, 0, -1) if reader == "gather" else steps.sliced(shape, 0, 1, 9)
