"""Constants of exactly 0, 1, -1, 2 and 1/2: catches a law that loses a broadcast, a side or a truncation.

It is for NoopElimination, DivMulFusion, NotWhereFusion and ConstantSharing; for EliminateEltwise,
DivideFusion, SubtractFusion, LinOpSequenceFusion, ClampFusion, AbsSinking and ChainedMaximumOptimization; for
XNNPACK's rewriting of min and max as clamps; and for most of XLA's algebraic simplifier.
"""

from functools import partial

from opsweep_cases.case import Shape, require
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.families.graphs import steps
from opsweep_cases.families.graphs.patterns import Family, fed
from opsweep_cases.families.graphs.steps import Step, step
from opsweep_cases.graphs.tensors import Tensor, node

FAMILY = Family()

_VALUES = (0, 1, -1, 2, 0.5)
_SHAPES = ((), (1,), (1, 1, 1), (3,), (2, 1), (2, 1, 3))
_OPS = ("add", "sub", "mul", "div", "pow", "min", "max")
_X = fed((2, 3), dtypes=("float32", "int32", "float32", "int64", "float16"))


def _with(x: Tensor, op: str, value: float, shape: Shape = (), is_left: bool = False) -> Tensor:
    require(x.dtype in FLOATS or value % 1 == 0, "an integer is whole")
    require(op != "div" or is_left or value, "nothing is left to judge after a division by 0")
    require(op != "pow" or not is_left or value > 0, "nor after most powers of these")
    constant = x.constant(shape, value)
    return node(op, *((constant, x) if is_left else (x, constant)))


@FAMILY.pattern(
    70,
    2500,
    op=_OPS,
    value=_VALUES,
    shape=_SHAPES,
    is_left=(False, True),
    x=[*_X, *fed((), (1,), (3,))],
    place=("before", "after", "between"),
)
def _one_constant(x: Tensor, op: str, value: float, shape: Shape, is_left: bool, place: str) -> Tensor:
    """A node that is first or last is often kept, for the sake of the model's inputs and outputs."""
    y = _with(x if place == "before" else node("neg", x), op, value, shape, is_left)
    return y if place == "after" else node("sub", y, x.fed(y.shape[-1:]))


_TERMS = [
    partial(_with, op=op, value=value, is_left=is_left)
    for op in _OPS
    for value in (*_VALUES, 3)
    for is_left in ((False, True) if op in ("sub", "div", "mul", "pow") else (False,))
]


@FAMILY.pattern(36, 2500, first=_TERMS, second=_TERMS, x=_X[:2])
def _two_constants(x: Tensor, first: Step, second: Step) -> Tensor:
    return second(first(x))


@FAMILY.pattern(32, 32, first=_OPS[:4], second=_OPS[:4], values=((3, 6), (6, 3)))
def _two_integers(first: str, second: str, values: tuple[int, int]) -> Tensor:
    """One divides the other, so that they can be folded without a remainder."""
    return _with(_with(_X[1], first, values[0]), second, values[1])


_FUNCTIONS = list(map(step, ("neg", "abs", "sqrt", "reciprocal", "exp", "log", "relu", "sign", "floor")))


@FAMILY.pattern(24, 700, term=_TERMS, function=_FUNCTIONS, is_inner=(False, True), x=_X[:2])
def _constant_and_function(x: Tensor, term: Step, function: Step, is_inner: bool) -> Tensor:
    return function(term(x)) if is_inner else term(function(x))


@FAMILY.pattern(
    40,
    1100,
    inner=("div", "sub", "mul"),
    outer=("mul", "div", "add", "sub"),
    value=(1, -1, 0, 2),
    shape=_SHAPES[:4],
    is_left=(True, False),
    is_swapped=(False, True),
    x=_X[:2],
)
def _beside_another_input(
    x: Tensor, inner: str, outer: str, value: float, shape: Shape, is_left: bool, is_swapped: bool
) -> Tensor:
    """Such as y * (1 / x), which becomes y / x, and y + (-1 * x)."""
    operands = _with(x, inner, value, shape, is_left), x.fed()
    return node(outer, *(operands[::-1] if is_swapped else operands))


@FAMILY.pattern(
    12,
    290,
    inner=_OPS,
    outer=_OPS,
    again=(0, 1),
    is_swapped=(False, True),
    shape=((2, 3), (3,), (4, 1, 1)),
    x=_X[:2],
)
def _one_operand_twice(
    x: Tensor, inner: str, outer: str, again: int, is_swapped: bool, shape: Shape
) -> Tensor:
    """Such as (x + y) - y, which keeps y's shape, and (x / y) * y of integers."""
    require("pow" not in (inner, outer), "a power of a power is too large")
    inputs = x, x.fed(shape)
    operands = node(inner, *inputs), inputs[again]
    return node(outer, *(operands[::-1] if is_swapped else operands))


_BOUNDS = ((0, None), (None, 0), (-1, 1), (0, 6), (0.5, 1), (-2, -1), (1, None), (1, -1))
_CLAMPS: list[Step] = [
    step("relu"),
    *(partial(steps.clip, low=low, high=high) for low, high in _BOUNDS),
    *(partial(_with, op=op, value=value) for op in ("min", "max") for value in (-1, 0, 1)),
    partial(_with, op="max", value=0, shape=(1, 1, 1)),
]


@FAMILY.pattern(24, 360, first=_CLAMPS, second=_CLAMPS, x=fed((3, 5), dtypes=("float32", "int32")))
def _two_clamps(x: Tensor, first: Step, second: Step) -> Tensor:
    return second(first(x))


@FAMILY.pattern(
    16,
    360,
    test=("greater", "less", "greater_or_equal", "less_or_equal", "equal"),
    negations=(0, 1, 2),
    value=(0, 1),
    branch=("constant", "negated", "scaled", "same", "fed"),
    is_swapped=(False, True),
    x=fed((3, 5), dtypes=("float32", "int32")),
)
def _choice(x: Tensor, test: str, negations: int, value: float, branch: str, is_swapped: bool) -> Tensor:
    """Among these are relu, abs and leaky_relu."""
    condition = _with(x, test, value, (2, 1, 1) if branch == "same" else ())
    for _ in range(negations):
        condition = node("not", condition)
    others = {
        "constant": x.constant((), 0),
        "negated": node("neg", x),
        "scaled": _with(x, "mul", 2),
        "same": x,
    }
    branches = x, others.get(branch) or x.fed((3, 1))
    return node("where", condition, *(branches[::-1] if is_swapped else branches))
