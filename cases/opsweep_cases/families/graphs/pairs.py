"""One node after another: catches any fusion that drops a parameter, a step, or the order of the two.

It is for ConvActivationFusion, GemmActivationFusion, ConvBNFusion, ReluClipFusion and NchwcTransformer; for
the post-ops of oneDNN and the snippets of OpenVINO; for OpenCV's fused chains and its block layout; for the
clamps that XNNPACK folds into their producers; and for passes that no list has yet.
"""

from functools import partial

from opsweep_cases.families.graphs import steps
from opsweep_cases.families.graphs.patterns import Family, fed
from opsweep_cases.families.graphs.steps import FAVOURED, IMAGES, MATRICES, Step, step, tried
from opsweep_cases.graphs.nodes import node_operators
from opsweep_cases.graphs.tensors import Tensor

FAMILY = Family()

_EVERY = [partial(tried, op=op) for op in node_operators()]
_ONE_OF_EACH_KIND: list[Step] = [
    partial(steps.with_operand, op="sub", axis=-1),
    partial(steps.with_operand, op="greater"),
    partial(steps.sliced, axis=-1, begin=1, end=3),
    partial(tried, op="pixelwise_mul"),
    steps.swapped,
    step("reduce_sum", axes=(1,)),
    partial(steps.conv, kernel=2),
    step("cast", to="float16"),
    step("cast", to="int32"),
    partial(steps.gathered, axis=-1, indices=(1, 0)),
    steps.matmul,
    step("softmax"),
    step("neg"),
    step("relu"),
]


@FAMILY.pattern(200, 200, first=_ONE_OF_EACH_KIND, second=_ONE_OF_EACH_KIND, x=fed((3, 3, 3, 3)))
def _kinds(x: Tensor, first: Step, second: Step) -> Tensor:
    return second(first(x))


@FAMILY.pattern(
    78,
    2900,
    one=_EVERY,
    other=_ONE_OF_EACH_KIND,
    leads=(True, False),
    x=[*fed((2, 4, 3, 3)), *fed((3, 4), dtypes=("float32", "int32"))],
)
def _every_operator(x: Tensor, one: Step, other: Step, leads: bool) -> Tensor:
    return other(one(x)) if leads else one(other(x))


@FAMILY.pattern(
    60,
    60,
    heavy=[*steps.CONVOLUTIONS, steps.matmul, *steps.PRODUCTS[-3:]],
    fused=[
        steps.NORMALISATIONS[0],
        step("relu"),
        step("leaky_relu", alpha=2.0),
        partial(steps.clip, low=-1, high=1),
    ],
)
def _most_fused(heavy: Step, fused: Step) -> Tensor:
    return steps.on_first_suiting(lambda x: fused(heavy(x)), fed((1, 4, 3, 3), (3, 3)))


@FAMILY.pattern(110, 13_000, first=FAVOURED, second=FAVOURED)
def _favoured(first: Step, second: Step) -> Tensor:
    """Each pair once, on the first of these that suits it."""
    return steps.on_first_suiting(lambda x: second(first(x)), fed((1, 8, 4, 4), (3, 3), (2, 3, 4)))


@FAMILY.pattern(
    40,
    5000,
    first=FAVOURED,
    second=FAVOURED,
    x=[*fed(*IMAGES[:2], *MATRICES), *fed((2, 4, 3, 3), (3, 3), dtypes=("float16", "float64", "int32"))],
)
def _favoured_elsewhere(x: Tensor, first: Step, second: Step) -> Tensor:
    return second(first(x))


@FAMILY.pattern(
    30,
    1800,
    heavy=[*steps.CONVOLUTIONS, *steps.PRODUCTS],
    middle=[steps.NORMALISATIONS[0], *steps.ARITHMETIC[:15], *steps.ACTIVATIONS[:2]],
    last=[*steps.ACTIVATIONS, *steps.ARITHMETIC[:15], *steps.POOLS[:2]],
    x=fed(*IMAGES[1:4], (3, 3)),
)
def _blocks(x: Tensor, heavy: Step, middle: Step, last: Step) -> Tensor:
    return last(middle(heavy(x)))
