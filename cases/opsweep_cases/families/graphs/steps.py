"""The steps that patterns are made of. Each takes a tensor, and raises CaseError if that does not suit it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from opsweep_cases.broadcasting import Broadcasting
from opsweep_cases.case import CaseError, Shape, require
from opsweep_cases.graphs.nodes import node_operators
from opsweep_cases.graphs.tensors import Tensor, node, node_with
from opsweep_cases.slices import WHOLE, Position, slice_params

Step = Callable[[Tensor], Tensor]

# Square ones let the wrong axis fit. Eight or sixteen channels bring in the blocked layouts.
IMAGES = ((2, 3, 4, 5), (3, 3, 3, 3), (1, 8, 4, 4), (1, 16, 2, 3), (1, 1, 3, 4))
MATRICES = ((3, 4), (3, 3), (2, 3, 4), (3, 3, 3))


def step(op: str, **params: Any) -> Step:
    return partial(node, op, **params)


def extent(x: Tensor, axis: int) -> int:
    require(-x.rank <= axis < x.rank, "it has no such axis")
    return x.shape[axis]


def along(x: Tensor, axis: int) -> Shape:
    """The shortest shape that varies along one of x's axes."""
    return (extent(x, axis), *[1] * (x.rank - 1 - axis % x.rank))


def clip(x: Tensor, low: float | None, high: float | None) -> Tensor:
    bounds = {name: value for name, value in (("min", low), ("max", high)) if value is not None}
    return node("clip", x, *(x.constant((), value) for value in bounds.values()), inputs=("x", *bounds))


def sliced(x: Tensor, axis: int, begin: int, end: int, stride: int = 1) -> Tensor:
    extent(x, axis)
    positions = [*[WHOLE] * (axis % x.rank), Position(begin, end, stride)]
    return node_with("strided_slice", [x], slice_params(positions))


def gathered(x: Tensor, axis: int, indices: Any) -> Tensor:
    return node("gather", x, x.constant(np.shape(indices), indices, "int64"), axis=axis)


def swapped(x: Tensor, one: int = -2, other: int = -1) -> Tensor:
    require(x.rank > 1, "it has one axis")
    perm = list(range(x.rank))
    perm[one], perm[other] = perm[other], perm[one]
    return node("transpose", x, perm=tuple(perm))


def rolled(x: Tensor, by: int) -> Tensor:
    """Moves the channels to the end, or back from there."""
    require(x.rank > 2, "it has no channels")
    return node("transpose", x, perm=(0, *np.roll(range(1, x.rank), by).tolist()))


def padded(x: Tensor, before: int, after: int, value: float | None = None, mode: str = "constant") -> Tensor:
    """Along the axes after the channels, or else the last."""
    kept = [0] * min(2, max(x.rank - 1, 0))
    pads = (*kept, *[before] * (x.rank - len(kept)), *kept, *[after] * (x.rank - len(kept)))
    return node("pad", x, *([] if value is None else [x.constant((), value)]), pads=pads, mode=mode)


def conv(
    x: Tensor,
    kernel: int = 1,
    pad: int = 0,
    stride: int = 1,
    *,
    groups: int = 1,
    has_bias: bool = False,
    op: str = "conv",
    **params: Any,
) -> Tensor:
    """With as many channels out as in. `groups` is 0 for one to a channel."""
    require(x.rank > 2, "it is no image")
    channels, axes, groups = x.shape[1], x.rank - 2, groups or x.shape[1]
    params |= {"pads": (pad,) * 2 * axes} if pad else {}
    params |= {"strides": (stride,) * axes} if stride > 1 else {}
    weights = x.constant((channels, channels // groups, *[kernel] * axes))
    return node(op, x, weights, *[x.constant((channels,))] * has_bias, group=groups, **params)


def pool(x: Tensor, op: str, kernel: int = 2, pad: int = 0, stride: int = 1, **params: Any) -> Tensor:
    require(x.rank > 2, "it is no image")
    params |= {"pads": (pad,) * 2 * (x.rank - 2)} if pad else {}
    params |= {"strides": (stride,) * (x.rank - 2)} if stride > 1 else {}
    return node(op, x, kernel_shape=(kernel,) * (x.rank - 2), **params)


def matmul(x: Tensor, columns: Shape | None = None) -> Tensor:
    """By a constant, which is square unless `columns` says otherwise."""
    inner = extent(x, -1)
    return node("matmul", x, x.constant((inner, *((inner,) if columns is None else columns))))


def gemm(x: Tensor, bias: Shape | None = None, **params: Any) -> Tensor:
    inner = extent(x, -1 - params.get("transA", 0))
    biases = [] if bias is None else [x.constant([inner if n < 0 else n for n in bias])]
    return node("gemm", x, x.constant((inner, inner)), *biases, **params)


def normalised(x: Tensor, op: str) -> Tensor:
    shape = (extent(x, -1 if op == "layer_normalization" else 1),)
    return node(op, x, *(x.constant(shape) for _ in node_operators()[op].inputs[1:]))


def with_operand(x: Tensor, op: str, axis: int | None = None, *, is_first: bool = False) -> Tensor:
    operand = x.constant(() if axis is None else along(x, axis))
    return node(op, *((operand, x) if is_first else (x, operand)))


def resized(x: Tensor, mode: str) -> Tensor:
    require(x.rank == 4, "it is no image")
    return node("resize", x, scales=(1.0, 1.0, 2.0, 2.0), mode=mode)


ACTIVATIONS: Sequence[Step] = (
    *map(
        step, ("relu", "sigmoid", "tanh", "leaky_relu", "elu", "hard_sigmoid", "hard_swish", "gelu", "mish")
    ),
    step("leaky_relu", alpha=2.0),
    step("gelu", approximate="tanh"),
    step("hard_sigmoid", alpha=0.5, beta=0.25),
    *(partial(clip, low=low, high=high) for low, high in ((0, 6), (-1, 1), (0.5, None), (None, 0.5))),
    partial(with_operand, op="prelu", axis=1),
)
CONVOLUTIONS: Sequence[Step] = (
    conv,
    partial(conv, kernel=3, pad=1, has_bias=True),
    partial(conv, kernel=2),
    partial(conv, kernel=2, pad=1, stride=2),
    partial(conv, kernel=3, pad=1, groups=0),
    partial(conv, groups=2, has_bias=True),
    partial(conv, kernel=2, stride=2, op="conv_transpose"),
    partial(conv, kernel=3, pad=1, has_bias=True, op="conv_transpose"),
    partial(conv, kernel=2, groups=0, op="conv_transpose"),
)
PRODUCTS: Sequence[Step] = (
    matmul,
    *(partial(matmul, columns=columns) for columns in ((), (1,), (2,))),
    lambda x: node("matmul", x.constant((extent(x, -2),) * 2), x),
    lambda x: node("matmul", x.constant((extent(x, -2),)), x),
    lambda x: node("matmul", x, x.fed((*x.shape[:-2], extent(x, -1), extent(x, -1)))),
    gemm,
    partial(gemm, bias=(-1,), transB=1),
    partial(gemm, bias=(), transA=1, alpha=0.5, beta=2.0),
)
POOLS: Sequence[Step] = (
    *(partial(pool, op=op) for op in ("max_pool", "average_pool")),
    *(partial(pool, op=op, kernel=3, pad=1, stride=2) for op in ("max_pool", "average_pool")),
    partial(pool, op="average_pool", kernel=3, pad=1, count_include_pad=1),
    *map(step, ("global_average_pool", "global_max_pool")),
)
NORMALISATIONS: Sequence[Step] = (
    *(partial(normalised, op=f"{name}_normalization") for name in ("batch", "layer", "instance")),
    *(step(op, axis=axis) for op, axis in (("softmax", -1), ("softmax", 1), ("log_softmax", -1))),
)
REDUCTIONS: Sequence[Step] = (
    *(step(f"reduce_{name}", axes=(-1,)) for name in ("sum", "mean", "max", "l2")),
    *(step(f"reduce_{name}", axes=(1,), keepdims=0) for name in ("sum", "mean", "min", "prod")),
    step("reduce_mean", axes=(-2, -1)),
    step("reduce_max", axes=(0,), keepdims=0),
)
MOVES: Sequence[Step] = (
    swapped,
    *(partial(rolled, by=by) for by in (-1, 1)),
    lambda x: node("reshape", x, shape=(-1, extent(x, -1))),
    lambda x: node("reshape", x, shape=x.shape[::-1]),
    step("flatten"),
    *(step("unsqueeze", axes=(axis,)) for axis in (0, -1)),
    step("squeeze", axes=(0,)),
    lambda x: node("expand", x, shape=(2, *x.shape)),
    lambda x: node("tile", x, repeats=(*[1] * (x.rank - 1), 2)[: x.rank]),
    partial(padded, before=1, after=1),
    partial(padded, before=0, after=1, value=0.5),
    lambda x: node("concat", x, x.fed(), axis=1),
    lambda x: node("concat", x.constant(x.shape), x, axis=-1),
    lambda x: node("split", x, axis=1, split=(1, extent(x, 1) - 1), output=1),
    partial(sliced, axis=-1, begin=1, end=3),
    partial(sliced, axis=1, begin=-1, end=-9, stride=-2),
    partial(gathered, axis=1, indices=(1, 0)),
    partial(gathered, axis=-1, indices=-1),
    step("identity"),
    step("depth_to_space", blocksize=2),
    step("space_to_depth", blocksize=2),
)
ARITHMETIC: Sequence[Step] = (
    *(partial(with_operand, op=op) for op in ("add", "mul", "div", "max", "min")),
    *(partial(with_operand, op=op, axis=axis) for op in ("add", "mul", "sub") for axis in (1, -1)),
    *(partial(with_operand, op=op, is_first=True) for op in ("sub", "div")),
    *(lambda x, op=op: node(op, x, x.fed()) for op in ("add", "mul")),
    lambda x: node("pow", x, x.constant((), 2)),
    *map(step, ("neg", "abs", "exp", "log", "sqrt", "reciprocal", "erf", "floor", "softplus")),
)
# The operators that optimisers care for.
FAVOURED: Sequence[Step] = (
    *ACTIVATIONS,
    *CONVOLUTIONS,
    *PRODUCTS,
    *POOLS,
    *NORMALISATIONS,
    *REDUCTIONS,
    *MOVES,
    *ARITHMETIC,
    *(partial(resized, mode=mode) for mode in ("nearest", "linear")),
    *(step("cast", to=name) for name in ("float16", "float32", "int32")),
    step("argmax", axis=1),
    step("cumsum", axis=1),
    step("shape"),
)


def tried(x: Tensor, op: str) -> Tensor:
    """Any operator, with the first of its definition's tries that suits x. Its other inputs are constants."""
    operator = node_operators()[op]
    at = next(number for number in range(3) if number not in operator.selectors)
    for dtypes in (own for own in operator.usual_signatures if own[at : at + 1] == (x.dtype,)):
        if isinstance(operator, Broadcasting):
            tries = [((x.shape[-1:],) * len(dtypes), operator.plain_params(dtypes))]
        else:
            tries = [each for each in operator.tries_on(x.shape) if len(each[0]) == len(dtypes)]
        for shapes, params in tries:
            operands = [x if n == at else x.constant(own, dtype=dtypes[n]) for n, own in enumerate(shapes)]
            with suppress(CaseError):
                require(len(params) == len(operator.parameters), "it has no plain parameters")
                return node_with(op, operands, params)
    raise CaseError("it suits none of its tries")


def on_first_suiting(build: Step, inputs: Sequence[Tensor]) -> Tensor:
    for x in inputs[:-1]:
        with suppress(CaseError):
            return build(x)
    return build(inputs[-1])
