"""Faults in matmul and gemm, written without sight of the cases."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import FLOAT32, right
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, Array

KIND = Kind("products")


@KIND.override(ops=("matmul",))
def right_batch_is_found_by_remainder(case: Case, inputs: Sequence[Array]) -> Array:
    """The right operand's matrix is the batch number modulo its count, even if an inner batch axis is 1."""
    a, b = inputs
    if min(a.ndim, b.ndim) < 3 or a.size == 0 or b.size == 0:
        return right(case, inputs)
    repeated = np.resize(b, (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]))
    return right(replace(case, shapes=(a.shape, repeated.shape)), [a, repeated])


@KIND.override(ops=("matmul",), dtypes=FLOAT32)
def leftover_rows_overwrite_earlier_panels(case: Case, inputs: Sequence[Array]) -> Array:
    """The rows after whole tiles of 4 store each panel of 128 terms over the last, and do not add it."""
    a, b = inputs
    if min(a.ndim, b.ndim) < 2 or a.shape[-2] < 4 or a.shape[-1] <= 128:
        return right(case, inputs)
    kept = a.copy()
    kept[..., a.shape[-2] // 4 * 4 :, : (a.shape[-1] - 1) // 128 * 128] = 0
    return right(case, [kept, b])


@KIND.override(ops=("matmul",), verdicts=("wrong-shape",))
def left_vector_squeezes_the_batch_too(case: Case, inputs: Sequence[Array]) -> Array:
    """After a vector times a batch of matrices, batch axes of extent 1 go with the axis that was added."""
    a, b = inputs
    output = right(case, inputs)
    if a.ndim == 1 and b.ndim > 2:
        return output.reshape(*(extent for extent in b.shape[:-2] if extent != 1), b.shape[-1])
    return output


@KIND.override(ops=("matmul",), dtypes=("int32", "uint32"))
def integer_product_uses_the_float_kernel(case: Case, inputs: Sequence[Array]) -> Array:
    """Matrices of 32-bit integers go through the float32 kernel, which loses low bits past 2^24."""
    output = right(case, inputs)
    if min(values.ndim for values in inputs) < 2:
        return output
    rounded = output.astype(np.float32).astype(np.int64)
    return np.minimum(rounded, np.iinfo(output.dtype).max).astype(output.dtype)


@KIND.override(ops=("gemm",))
def empty_product_copies_the_bias_unscaled(case: Case, inputs: Sequence[Array]) -> Array:
    """With no terms to sum, the bias is copied to the output without being multiplied by beta."""
    if inputs[0].size == 0:
        return right(replace(case, params={**case.params, "beta": 1.0}), inputs)
    return right(case, inputs)


@KIND.override(ops=("gemm",))
def column_bias_of_a_square_is_read_as_a_row(case: Case, inputs: Sequence[Array]) -> Array:
    """A bias is taken for a row if it has as many elements as one, though it is a square output's column."""
    output = right(case, inputs)
    rows, columns = output.shape
    if len(inputs) == 3 and rows == columns and inputs[2].shape == (rows, 1):
        return right(case, [*inputs[:2], inputs[2].T])
    return output


@KIND.override(ops=("gemm",), dtypes=FLOATS, feature="constants")
def packed_transposed_weights_get_alpha_twice(case: Case, inputs: Sequence[Array]) -> Array:
    """Alpha is folded into constant weights as they are transposed, and the kernel then applies it again."""
    if 1 in case.variant.constants and case.params["transB"]:
        return right(replace(case, params={**case.params, "alpha": case.params["alpha"] ** 2}), inputs)
    return right(case, inputs)
