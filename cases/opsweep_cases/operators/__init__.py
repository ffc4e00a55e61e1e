"""The operators, with the input dtypes and parameters that each takes."""

from collections.abc import Iterable

import numpy as np

from opsweep_cases.dtypes import DTYPES, FLOATS, INTEGERS, NUMBERS

Signature = tuple[str, ...]

MAX_PYRAMID_LEVELS = 4
COMPARISONS = ("equal", "greater", "less")


def _alike(dtypes: Iterable[str], *input_counts: int) -> tuple[Signature, ...]:
    return tuple((dtype,) * count for dtype in dtypes for count in input_counts)


_ARM_PAIRS = (("uint8", "int16"), *_alike(("uint8", "int16", "float16", "float32"), 2))

BINARY_SIGNATURES: dict[str, tuple[Signature, ...]] = {
    **dict.fromkeys(("add", "sub", "mul", "squared_diff", "div"), _alike(NUMBERS, 2)),
    "pow": _alike(FLOATS, 2),
    **dict.fromkeys(("min", "max", "greater", "less"), _alike(NUMBERS, 2)),
    "equal": _alike(DTYPES, 2),
    **dict.fromkeys(("bitwise_and", "bitwise_or", "bitwise_xor"), _alike(INTEGERS, 2)),
}

SIGNATURES: dict[str, tuple[Signature, ...]] = {
    **BINARY_SIGNATURES,
    "where": tuple(("bool", dtype, dtype) for dtype in DTYPES),
    "prelu": _alike(NUMBERS, 2),
    "strided_slice": _alike(DTYPES, 1),
    "pixelwise_mul": _ARM_PAIRS,
    "arithmetic_add": (*_ARM_PAIRS, ("int16", "uint8")),
    "quantized_prelu": _alike(("uint8",), 2),
    "laplacian_reconstruct": _alike(("int16",), *range(2, MAX_PYRAMID_LEVELS + 2)),
    "chain": _alike(NUMBERS, 3) + _alike(DTYPES, 1),
}
OPS = tuple(SIGNATURES)

OVERFLOWS = ("wrap", "saturate")
ROUNDINGS = ("to_zero", "nearest_up", "nearest_even")

# In the order in which an id spells them.
NAMED_PARAMS: dict[str, tuple[str, ...]] = {
    "pixelwise_mul": ("scale", "overflow", "rounding"),
    "arithmetic_add": ("overflow", "out_dtype"),
    "quantized_prelu": ("x_scale", "x_offset", "slope_scale", "slope_offset", "out_scale", "out_offset"),
}

INTEGER_CHAIN_OPS = ("add", "sub", "mul", "min", "max")
FLOAT_CHAIN_OPS = (*INTEGER_CHAIN_OPS, "div", "pow")


def scale_of(numerator: int, denominator: int) -> float:
    """Arm keeps scales in float32, and the rounding shows in its results."""
    return float(np.float32(numerator / denominator))


PIXELWISE_SCALES = (*(scale_of(1, 2**shift) for shift in range(16)), scale_of(1, 255))


def arithmetic_add_outputs(dtypes: Signature) -> tuple[str, ...]:
    if dtypes == ("uint8", "uint8"):
        return ("uint8", "int16")
    return ("int16",) if "int16" in dtypes else dtypes[:1]
