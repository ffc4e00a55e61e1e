"""Graph rewrites that are right for the common case, and wrong for a near miss that they do not exclude."""

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults import rewritten_functions
from opsweep.selfcheck.faults.building_blocks import WRONG_OUTPUT
from opsweep.selfcheck.rewriting import Value, evaluate, planted_in
from opsweep_cases.dtypes import Array
from opsweep_cases.operators.assembling import pads_by_axis
from opsweep_cases.operators.conv import conv_windows

KIND = Kind("rewrites", [*rewritten_functions.KIND.faults])

_PRODUCTS = ("conv", "gemm", "matmul")


def _has_constant_weights(node: Value, *ops: str) -> bool:
    return node.op in ops and all(each.is_constant for each in node.operands[1:])


@planted_in(KIND)
def any_vector_scales_conv_channels(node: Value) -> Array | None:
    """A constant vector as long as a conv's channels is folded into its weights, whichever axis it is on."""
    for conv, scale in node.pairs("mul"):
        if _has_constant_weights(conv, "conv") and conv.is_private and scale.is_constant:
            shape, channels = conv.array.shape, conv.array.shape[1]
            if node.array.shape == shape and scale.array.size == channels and channels in scale.array.shape:
                return node.replacing(scale, scale.array.reshape(-1, *[1] * (len(shape) - 2)))
    return None


@planted_in(KIND, ("wrong-shape",))
def matmul_scale_loses_its_rank(node: Value) -> Array | None:
    """A one-element constant becomes a matmul's factor, though it has more axes than the product."""
    for product, scale in node.pairs("mul"):
        if product.op == "matmul" and product.is_private and product.is_float and scale.scalar is not None:
            return node.array.reshape(product.array.shape)
    return None


@planted_in(KIND)
def gemm_scale_misses_beta(node: Value) -> Array | None:
    """A scalar factor after a gemm is folded into alpha and not into beta, so c is not scaled."""
    for gemm, scale in node.pairs("mul"):
        has_c = gemm.op == "gemm" and len(gemm.operands) == 3 and gemm.params["beta"]
        if has_c and gemm.is_private and gemm.is_float and scale.scalar is not None:
            return gemm.on(*gemm.arrays, alpha=gemm.params["alpha"] * scale.scalar).reshape(node.array.shape)
    return None


@planted_in(KIND)
def shift_is_folded_through_conv_padding(node: Value) -> Array | None:
    """A constant added to each channel before a conv moves into its bias, so the padding is shifted too."""
    if not _has_constant_weights(node, "conv") or not node.operands[0].is_private:
        return None
    total, *weights = node.arrays
    for x, shift in node.operands[0].pairs("add"):
        extents = (1,) * (total.ndim - shift.array.ndim) + shift.array.shape
        if shift.is_constant and x.array.shape == total.shape and {extents[0], *extents[2:]} == {1}:
            windows = conv_windows("conv", (total.shape, weights[0].shape), node.params)
            padded = np.pad(x.array, [(0, 0), (0, 0), *((each.before, each.after) for each in windows)])
            return node.on(padded + shift.array, *weights, pads=None, auto_pad="NOTSET")
    return None


@planted_in(KIND)
def batch_norm_fold_forgets_groups(node: Value) -> Array | None:
    """A batch norm is folded into a conv_transpose with the first group's scales for every group."""
    if _has_constant_weights(node, "batch_normalization"):
        conv = node.operands[0]
        if _has_constant_weights(conv, "conv_transpose") and conv.is_private:
            x, scale, *others = node.arrays
            return node.on(x, np.resize(scale[: conv.arrays[1].shape[1]], scale.shape), *others)
    return None


@planted_in(KIND, WRONG_OUTPUT)
def matmul_flag_drops_the_batch_order(node: Value) -> Array | None:
    """A transpose that swaps the last two axes becomes a matmul's flag, though it reorders the batch too."""
    for moved, _ in node.pairs("matmul"):
        if moved.op == "transpose" and moved.is_private and moved.array.ndim >= 2:
            rank = moved.array.ndim
            perm = [axis % rank for axis in moved.params["perm"] or range(rank)[::-1]]
            if perm[-2:] == [rank - 1, rank - 2]:
                return node.replacing(moved, moved.arrays[0].swapaxes(-1, -2).reshape(moved.array.shape))
    return None


@planted_in(KIND)
def zero_pad_is_folded_into_max_pool(node: Value) -> Array | None:
    """A pad of zeros becomes a max pool's own padding, which never wins against negative values."""
    match node:
        case Value("max_pool", [Value("pad", [x, *fill]) as pad]) if pad.is_private and x.is_float:
            widths = np.array(pads_by_axis(x.array.ndim, pad.params))
            is_zeros = pad.params["mode"] == "constant" and all(each.scalar == 0 for each in fill)
            is_spatial = widths.min() >= 0 and not widths[:2].any()
            is_plain = node.params["auto_pad"] == "NOTSET" and not node.params["with_indices"]
            if is_zeros and is_spatial and is_plain and (node.params["kernel_shape"] > widths[2:].T).all():
                return node.on(pad.on(x.array, np.array(-np.inf, x.array.dtype)))
    return None


@planted_in(KIND)
def cast_round_trip_is_judged_by_width(node: Value) -> Array | None:
    """A cast there and back is dropped if the middle dtype is as wide, even from a float to an integer."""
    match node:
        case Value("cast", [Value("cast", [x]) as middle]) if x.array.dtype == node.array.dtype:
            if middle.array.itemsize >= x.array.itemsize:
                return x.array
    return None


@planted_in(KIND, WRONG_OUTPUT)
def reduction_swallows_a_transpose(node: Value) -> Array | None:
    """A reduction that drops its axes absorbs a transpose, and leaves the other axes in their old order."""
    if node.op.startswith("reduce_") and node.params["axes"] and not node.params["keepdims"]:
        [moved] = node.operands
        if moved.op == "transpose" and moved.is_private and moved.array.ndim:
            rank = moved.array.ndim
            perm = [axis % rank for axis in moved.params["perm"] or range(rank)[::-1]]
            return node.array.transpose(np.argsort(np.delete(perm, node.params["axes"])))
    return None


@planted_in(KIND)
def integer_quotient_is_rescaled(node: Value) -> Array | None:
    """(x / a) * b becomes x * (b / a) where a divides b, though a quotient of integers is truncated."""
    for quotient, b in node.pairs("mul"):
        if quotient.op == "div" and not quotient.is_float and quotient.is_private and b.is_constant:
            x, a = quotient.operands
            if a.is_constant and not (b.array % a.array).any():
                return evaluate("mul", x.array, evaluate("div", b.array, a.array))
    return None


@planted_in(KIND)
def negative_scale_moves_past_a_maximum(node: Value) -> Array | None:
    """A scalar factor is moved after a reduce_max or a global max pool, whatever its sign."""
    if node.op in ("reduce_max", "global_max_pool") and node.operands[0].is_private:
        for x, scale in node.operands[0].pairs("mul"):
            if scale.scalar is not None and x.is_float and x.array.size and x.array.ndim >= scale.array.ndim:
                return evaluate("mul", node.on(x.array), scale.array.reshape(()))
    return None


@planted_in(KIND)
def constant_minus_product_is_a_bias(node: Value) -> Array | None:
    """A constant row in a sub beside a matmul becomes a negated bias, on whichever side it stands."""
    for product, bias in node.pairs("sub"):
        is_row = bias.is_constant and bias.array.shape == product.array.shape[-1:]
        if is_row and _has_constant_weights(product, "matmul") and product.is_private and product.is_float:
            return node.on(product.array, bias.array)
    return None


@planted_in(KIND)
def common_nodes_ignore_float_params(node: Value) -> Array | None:
    """Two nodes with the same operands are merged though a float parameter, such as alpha, differs."""

    def key(each: Value) -> tuple[object, ...]:
        return each.op, each.operands, {k: v for k, v in each.params.items() if not isinstance(v, float)}

    for twin in node.operands[0].readers:
        if twin.number < node.number and key(twin) == key(node):
            return twin.array
    return None


@planted_in(KIND)
def fused_relu_reaches_a_second_reader(node: Value) -> Array | None:
    """A relu is fused into the conv or product before it, so a later reader of that gets the relu too."""
    for operand in node.operands:
        if operand.op in _PRODUCTS and not operand.is_constant and not operand.is_output:
            first = operand.readers[0]
            if first.op == "relu" and first is not node:
                return node.replacing(operand, first.array)
    return None


@planted_in(KIND)
def folded_bias_reaches_an_output(node: Value) -> Array | None:
    """A constant add is folded into the conv or product before it, though that is an output as well."""
    for product, bias in node.pairs("add"):
        is_bias = bias.is_constant and node.array.shape == product.array.shape
        if is_bias and _has_constant_weights(product, *_PRODUCTS) and len(product.readers) == 1:
            product.array = node.array
    return None
