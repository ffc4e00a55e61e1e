"""The faults of `rewrites` that take several nodes for an activation, a norm or a quantised operator."""

from math import isclose

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.rewriting import Value, evaluate, planted_in
from opsweep_cases.dtypes import Array

KIND = Kind("rewrites")

_KEEPS_CODES = ("max_pool", "reshape", "transpose", "flatten", "squeeze", "unsqueeze", "strided_slice")


def _is_mean(node: Value) -> bool:
    return node.op == "reduce_mean" and node.params["keepdims"] and len(node.params["axes"] or ()) == 1


def _is_square(node: Value, x: Value) -> bool:
    if node.op == "pow":
        return node.operands[0] is x and node.operands[1].scalar == 2
    return node.op == "mul" and all(each is x for each in node.operands)


def _factors(node: Value) -> list[Value]:
    """Of a product of three, however it is grouped."""
    for inner, other in node.pairs("mul"):
        if inner.op == "mul" and inner.is_private:
            return [*inner.operands, other]
    return []


def _is_per_tensor(node: Value) -> bool:
    return all(each.is_constant and not each.array.ndim for each in node.operands[1:])


@planted_in(KIND)
def layer_norm_matcher_ignores_the_axis(node: Value) -> Array | None:
    """A spelt-out normalisation over any one axis becomes a layer norm over the last."""
    match node:
        case Value("div", [Value("sub", [x, mean]) as centred, Value("sqrt", [total])]) if _is_mean(mean):
            for variance, epsilon in total.pairs("add"):
                is_variance = _is_mean(variance) and _is_square(variance.operands[0], centred)
                if is_variance and mean.operands[0] is x and epsilon.scalar is not None and x.array.ndim:
                    rows = centred.on(x.array, mean.on(x.array, axes=(-1,)))
                    squares = variance.on(variance.operands[0].replacing(centred, rows), axes=(-1,))
                    return node.on(rows, evaluate("sqrt", total.replacing(variance, squares)))
    return None


@planted_in(KIND)
def gelu_matcher_ignores_the_divisor(node: Value) -> Array | None:
    """x * (1 + erf(x / c)) * 0.5 becomes a GELU without a check that c is the root of 2."""
    factors = _factors(node)
    if not any(each.scalar == 0.5 for each in factors):
        return None
    for erf, one in (pair for each in factors for pair in each.pairs("add")):
        match erf:
            case Value("erf", [Value("div" | "mul" as op, [x, c])]) if x in factors and one.scalar == 1:
                usual = 2**0.5 if op == "div" else 0.5**0.5
                if c.scalar is not None and not isclose(c.scalar, usual, rel_tol=0.01):
                    return evaluate("gelu", x.array).reshape(node.array.shape)
    return None


@planted_in(KIND)
def silu_matcher_takes_any_gate(node: Value) -> Array | None:
    """a * sigmoid(b) becomes the SiLU of b if the two have one shape, though a is another tensor."""
    for a, gate in node.pairs("mul"):
        if (
            gate.op == "sigmoid"
            and gate.is_private
            and not a.is_constant
            and a.array.shape == gate.array.shape
        ):
            return node.replacing(a, gate.arrays[0])
    return None


@planted_in(KIND)
def hard_swish_matcher_ignores_alpha(node: Value) -> Array | None:
    """x * hard_sigmoid(x) becomes a hard swish, whose slope is a sixth, whatever alpha is."""
    for x, gate in node.pairs("mul"):
        is_gate = gate.op == "hard_sigmoid" and gate.operands[0] is x and gate.params["beta"] == 0.5
        if is_gate and gate.is_private:
            return node.replacing(gate, gate.on(x.array, alpha=1 / 6))
    return None


@planted_in(KIND)
def requantising_compares_only_scales(node: Value) -> Array | None:
    """Dequantise and quantise around a move or a max pool are dropped, though their zero points differ."""
    if node.op == "quantize_linear" and node.operands[0].op in _KEEPS_CODES and _is_per_tensor(node):
        middle = node.operands[0]
        [first] = middle.operands
        if first.op == "dequantize_linear" and middle.is_private and _is_per_tensor(first):
            codes, scale, *_ = first.arrays
            if codes.dtype == node.array.dtype and scale == node.arrays[1]:
                return node.on(*node.arrays[:2], *first.arrays[2:] or [np.zeros((), codes.dtype)])
    return None


@planted_in(KIND)
def relu_is_left_to_saturation(node: Value) -> Array | None:
    """A relu before a quantise with zero point 0 is dropped, though signed codes go below 0."""
    match node:
        case Value("quantize_linear", [Value("relu", [x]) as relu, _, *zero_point]) if relu.is_private:
            if _is_per_tensor(node) and all(each.scalar == 0 for each in zero_point):
                return node.replacing(relu, x.array)
    return None


@planted_in(KIND)
def second_activation_replaces_the_first(node: Value) -> Array | None:
    """A clip overwrites the limits of a relu that is fused into a conv or product, even with wider ones."""
    match node:
        case Value("clip", [Value("relu", [Value("conv" | "gemm" | "matmul") as product]) as relu, *limits]):
            if product.is_private and relu.is_private and all(each.is_constant for each in limits):
                return node.replacing(relu, product.array)
    return None
