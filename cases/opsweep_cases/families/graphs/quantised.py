"""Dequantise, an operator, quantise: catches an integer kernel that takes scales or zero points to be equal.

It is for QDQSelectorActionTransformer, QDQPropagationTransformer, ReluQuantFusion, ClipQuantFusion and
QDQS8ToU8Transformer; for OpenVINO's low-precision transformations; and for OpenCV's int8 layers.
"""

from functools import partial
from typing import NamedTuple

from opsweep_cases.case import Shape, require
from opsweep_cases.definition import Values
from opsweep_cases.families.graphs import steps
from opsweep_cases.families.graphs.patterns import Family
from opsweep_cases.families.graphs.steps import Step, step
from opsweep_cases.graphs.tensors import Tensor, node

FAMILY = Family()


class _Coding(NamedTuple):
    scale: float
    offset: int  # of the zero point, from the middle of its type


_X, _WEIGHTS = _Coding(0.02, 3), _Coding(0.01, 0)
# The same as x's; another scale; another zero point; and a zero point at the type's end, as after a relu.
_OUTPUTS = (_X, _Coding(0.05, 3), _Coding(0.02, -20), _Coding(0.03, -128))
# Saturation can stand for a relu only at the last of these.
_EDGES = (_X, _Coding(0.02, 0), _OUTPUTS[-1])
_CLAMPS = (step("relu"), partial(steps.clip, low=0, high=1))
_CODES = (("uint8", "uint8"), ("int8", "int8"), ("uint8", "int8"))


def _parameters(coding: _Coding, dtype: str, shape: Shape = ()) -> tuple[Tensor, Tensor]:
    real = Tensor((), "float32")
    scales = tuple(coding.scale * (1 + at % 3 / 2) for at in range(3)) if shape else coding.scale
    return real.constant(shape, scales), real.constant(shape, coding.offset + 128 * (dtype == "uint8"), dtype)


def _dequantized(codes: Tensor, coding: _Coding, axis: int | None = None) -> Tensor:
    parameters = _parameters(coding, codes.dtype, () if axis is None else (steps.extent(codes, axis),))
    return node("dequantize_linear", codes, *parameters, axis=1 if axis is None else axis)


def _quantized(x: Tensor, coding: _Coding, dtype: str) -> Tensor:
    return node("quantize_linear", x, *_parameters(coding, dtype))


_BETWEEN: list[Step] = [
    lambda x: x,
    *steps.ACTIVATIONS,
    *steps.POOLS,
    *steps.MOVES,
    *steps.REDUCTIONS[:3],
    *steps.ARITHMETIC[:3],
    *map(step, ("softmax", "neg", "abs")),
    partial(steps.resized, mode="nearest"),
]


@FAMILY.pattern(
    46, 1100, between=_BETWEEN, output=_OUTPUTS, codes=_CODES, axis=(None, None, 1), shape=((1, 4, 4, 4),)
)
def _one_operand(
    shape: Shape, between: Step, output: _Coding, codes: tuple[str, str], axis: int | None
) -> Tensor:
    return _quantized(between(_dequantized(Tensor(shape, codes[0]), _X, axis)), output, codes[1])


@FAMILY.pattern(
    24,
    500,
    op=("add", "mul", "sub", "max", "concat"),
    shape=((2, 3, 17), (17,), (3, 1), ()),
    is_constant=(False, True),
    other=_OUTPUTS[:3],
    output=_OUTPUTS,
    codes=_CODES[:2],
)
def _two_operands(
    op: str, shape: Shape, is_constant: bool, other: _Coding, output: _Coding, codes: tuple[str, str]
) -> Tensor:
    a, b = Tensor((2, 3, 17), codes[0]), Tensor(shape, codes[0], is_constant)
    return _quantized(node(op, _dequantized(a, _X), _dequantized(b, other), axis=1), output, codes[1])


_WEIGHTED: dict[str, tuple[Shape, Shape, Values]] = {
    "matmul": ((3, 4), (4, 4), {}),
    "gemm": ((3, 4), (4, 4), {"transB": 1}),
    "conv": ((1, 4, 3, 3), (4, 4, 2, 2), {"pads": (1, 1, 0, 0)}),
    "conv_transpose": ((1, 4, 2, 2), (4, 4, 2, 2), {}),
}


@FAMILY.pattern(
    32,
    700,
    op=list(_WEIGHTED),
    axis=(None, 0, 1),
    offset=(0, 5),
    bias=(0, 1, 2),
    after=(_BETWEEN[0], step("relu"), partial(steps.clip, low=0, high=1)),
    output=(*_OUTPUTS[1::2], None),
    codes=_CODES,
)
def _weighted(
    op: str,
    axis: int | None,
    offset: int,
    bias: int,
    after: Step,
    output: _Coding | None,
    codes: tuple[str, str],
) -> Tensor:
    """`bias` is its scale, in units of the product of the other two. Only at 1 can it be added as it is."""
    shape, weight_shape, params = _WEIGHTED[op]
    operands = [
        _dequantized(Tensor(shape, codes[0]), _X),
        _dequantized(Tensor(weight_shape, codes[1], True), _WEIGHTS._replace(offset=offset), axis),
    ]
    if bias:
        require(axis is None, "one scale does not suit")
        scale = operands[0].constant((), bias * _X.scale * _WEIGHTS.scale)
        operands.append(
            node("dequantize_linear", scale.constant((4,), (900, -1500, 300, -40), "int32"), scale)
        )
    y = after(node(op, *operands, **params))
    return _quantized(y, output, codes[0]) if output else y


@FAMILY.pattern(16, 430, other=_BETWEEN, place=range(3), coding=_EDGES, dtype=("uint8", "int8"))
@FAMILY.pattern(12, 12, other=_CLAMPS, place=(0,), coding=_EDGES, dtype=("uint8", "int8"))
def _at_an_edge(other: Step, place: int, coding: _Coding, dtype: str) -> Tensor:
    """Where a model goes from floats to codes, back, or both."""
    x = Tensor((1, 4, 4, 4), "float32")
    if place == 0:
        return _quantized(other(x), coding, dtype)
    return other(_dequantized(Tensor(x.shape, dtype) if place == 1 else _quantized(x, coding, dtype), coding))
