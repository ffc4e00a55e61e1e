"""An element-wise step beside a heavy node: catches a constant that is folded in along the wrong axis.

It is for ConvAddFusion, ConvMulFusion, MatMulAddFusion, MatMulScaleFusion, GemmSumFusion and
BiasSoftmaxFusion; for ConvolutionMultiplyFusion, MultiplyConvolutionFusion, MatMulMultiplyFusion and
FullyConnectedBiasFusion; and for OpenCV's BiasedMatmulSubgraph and its rewriting of MatMul as Gemm.
"""

from collections.abc import Sequence

from opsweep_cases.case import Shape, require
from opsweep_cases.families.graphs import steps
from opsweep_cases.families.graphs.patterns import Family, fed
from opsweep_cases.families.graphs.steps import IMAGES, MATRICES, Step, along, extent
from opsweep_cases.graphs.tensors import Tensor, node

FAMILY = Family()

# An axis, or a word. Each comes in the shortest spelling, at the value's rank, and one rank above.
SPANS = ("scalar", 0, 1, -2, -1, "all", "last two", "larger")
RANKS = ("short", "equal", "higher")


def operand_shape(x: Tensor, span: int | str, rank: str) -> Shape:
    if isinstance(span, int):
        shape = along(x, span)
    elif span == "larger":
        shape = (2, *along(x, -1)) if x.rank == 1 else (2, *[1] * (x.rank - 1), extent(x, -1))
    else:
        shape = {"scalar": (), "all": x.shape, "last two": x.shape[-2:]}[span]
    if rank == "short":
        return shape
    require(span != "larger", "it has one spelling")
    return (1,) * (x.rank + (rank == "higher") - len(shape)) + shape


def beside(x: Tensor, op: str, span: int | str, rank: str, side: str) -> Tensor:
    shape = operand_shape(x, span, rank)
    operand = x.fed(shape) if side == "fed" else x.constant(shape)
    return node(op, *((operand, x) if side == "left" else (x, operand)))


def _around(
    x: Tensor, heavy: Step, is_before: bool, op: str, span: int | str, rank: str, side: str
) -> Tensor:
    if is_before:
        return heavy(beside(x, op, span, rank, side))
    return beside(heavy(x), op, span, rank, side)


# What optimisers fold is listed apart from its near misses, so that no depth leaves much of it out.
_FOLDED = {"op": ("add", "mul"), "side": ("right",)}
_NEAR = {"op": ("add", "mul", "sub", "div", "max", "prelu"), "side": ("right", "left", "fed")}
_WHERE = {"span": SPANS, "rank": RANKS, "is_before": (False, True)}
_CONVOLVED = {"heavy": steps.CONVOLUTIONS, "x": fed(*IMAGES[:3], IMAGES[4], (3, 3, 3))}
_MULTIPLIED = {"heavy": steps.PRODUCTS, "x": fed((3,), *MATRICES)}
_OTHERS: dict[str, Sequence[object]] = {
    "heavy": [*steps.POOLS, *steps.NORMALISATIONS, *steps.REDUCTIONS],
    "x": fed(*IMAGES[:3], (3, 3), (3, 3, 3)),
}

FAMILY.pattern(116, 2200, **_WHERE, **_FOLDED, **_CONVOLVED)(_around)
FAMILY.pattern(116, 1800, **_WHERE, **_FOLDED, **_MULTIPLIED)(_around)
FAMILY.pattern(40, 1800, **_WHERE, **_FOLDED, **_OTHERS)(_around)
FAMILY.pattern(32, 1400, **_WHERE, **_NEAR, **_CONVOLVED)(_around)
FAMILY.pattern(32, 1400, **_WHERE, **_NEAR, **_MULTIPLIED)(_around)
FAMILY.pattern(16, 1100, **_WHERE, **_NEAR, **_OTHERS)(_around)
FAMILY.pattern(
    16,
    700,
    **_WHERE,
    **_NEAR,
    heavy=[*steps.CONVOLUTIONS, *steps.PRODUCTS, *steps.REDUCTIONS],
    x=fed((3, 3), (3, 3, 3, 3), dtypes=("float16", "float64", "int32")),
)(_around)

# Only a commutative step has no side.
FAMILY.pattern(
    32,
    32,
    heavy=[steps.conv, steps.matmul],
    op=("sub", "div"),
    side=("left", "right"),
    span=(1,),
    rank=("short",),
    is_before=(False, True),
    x=fed((3, 3), (1, 3, 3, 3)),
)(_around)


@FAMILY.pattern(
    8,
    400,
    heavy=[*steps.POOLS, *steps.REDUCTIONS, *steps.NORMALISATIONS, *steps.ACTIVATIONS],
    scales=((-2,), (2, -1, 0.5), (0, 1, 2)),
    op=("mul", "div"),
    is_before=(True, False),
)
@FAMILY.pattern(
    10,
    10,
    heavy=[steps.POOLS[0], steps.POOLS[-1], steps.REDUCTIONS[2], steps.REDUCTIONS[3], steps.ACTIVATIONS[0]],
    scales=((-2,),),
    op=("mul",),
    is_before=(True, False),
)
def _signed_scale(heavy: Step, scales: Sequence[float], op: str, is_before: bool) -> Tensor:
    """A scale moves past a maximum only if it is positive."""
    require(op == "mul" or all(scales), "it would divide by 0")

    def scaled(x: Tensor) -> Tensor:
        return node(op, x, x.constant(along(x, 1) if scales[1:] else (), scales))

    x = Tensor((2, 3, 3, 3), "float32")
    return heavy(scaled(x)) if is_before else scaled(heavy(x))
