"""Faults where a row's vector body meets its tail."""

from collections.abc import Sequence

import numpy as np

from opsweep.selfcheck.fault import Kind
from opsweep.selfcheck.faults.building_blocks import (
    BINARY,
    BITWISE,
    FLOAT32,
    in_body,
    right,
    row_length,
    spread,
)
from opsweep.selfcheck.patching import ACCESS, Patch
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

KIND = Kind("vector body and tail")

KIND.patch(
    "border-is-not-replicated",
    "Arm's addition without its border: a whole vector is loaded from an operand of width 1.",
    Patch(ACCESS, "return (WIDE(type))(*first);", "return LOAD_LANES(first);"),
    ops=("arithmetic_add",),
    message="a stray read",
)


@KIND.override(ops=BITWISE, dtypes=("int8", "uint8"))
def byte_is_splatted_as_a_word(case: Case, inputs: Sequence[Array]) -> Array:
    """In whole vectors of 32 bytes, a broadcast byte reaches only every fourth lane."""
    a, b = spread(case, inputs)
    if inputs[1].shape[-1:] in ((), (1,)) and row_length(case) >= 32:
        b[..., in_body(case, 32) & (np.arange(row_length(case)) % 4 != 0)] = 0
    return right(case, (a, b))


@KIND.override(ops=BINARY, dtypes=("float64", "int64"))
def last_full_block_is_skipped(case: Case, inputs: Sequence[Array]) -> Array:
    """A loop over blocks of 64 stops one early when the row ends with a block, in 8-byte types."""
    output = right(case, inputs)
    if row_length(case) % 64 == 0:
        output[..., -64:] = 0
    return output


@KIND.override(ops=BINARY, dtypes=("float16", "bfloat16"))
def tail_of_one_is_skipped(case: Case, inputs: Sequence[Array]) -> Array:
    """In 16-bit floats, a single element left over after vectors of 16 is not computed."""
    output = right(case, inputs)
    if row_length(case) > 16 and row_length(case) % 16 == 1:
        output[..., -1] = 0
    return output


@KIND.override(ops=BINARY, dtypes=FLOAT32)
def tail_restarts_after_unrolling(case: Case, inputs: Sequence[Array]) -> Array:
    """Beside a broadcast left operand, the tail after blocks of 128 rereads the row's start."""
    a, b = spread(case, inputs)
    length = row_length(case)
    if inputs[0].shape[-1:] == (1,) and length > 128 and length % 128:
        b[..., -(length % 128) :] = b[..., : length % 128]
    return right(case, (a, b))


@KIND.override(ops=("add", "sub"), dtypes=("int8", "int16"))
def body_saturates(case: Case, inputs: Sequence[Array]) -> Array:
    """The vector instruction saturates, where the scalar tail wraps."""
    limits = np.iinfo(inputs[0].dtype)
    exact = right(case, [values.astype(np.int32) for values in inputs])
    saturated = exact.clip(limits.min, limits.max).astype(inputs[0].dtype)
    return np.where(in_body(case, 16), saturated, right(case, inputs))
