"""The integer rules of Arm Compute Library's validation references."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from opsweep_references.integers import narrow
from opsweep_references.reads import Array, Maps, Reads, Shape, reads_by_position

ROUND: dict[str, Callable[[Array], Array]] = {
    "to_zero": np.trunc,
    "nearest_up": lambda values: np.floor(values + 0.5),
    "nearest_even": np.rint,
}


def pixelwise_mul(a: Array, b: Array, params: Mapping[str, Any]) -> Array:
    scaled = (a.astype(np.int64) * b.astype(np.int64)) * np.float64(params["scale"])
    rounded = ROUND[params["rounding"]](scaled).astype(np.int64)
    return narrow(rounded, b.dtype, saturate=params["overflow"] == "saturate")


def arithmetic_add(a: Array, b: Array, params: Mapping[str, Any]) -> Array:
    total = a.astype(np.int64) + b.astype(np.int64)
    return narrow(total, np.dtype(params["out_dtype"]), saturate=params["overflow"] == "saturate")


def quantized_prelu(
    x: Array, slope: Array, params: Mapping[str, Any], *, ties_to_even: bool = False
) -> Array:
    def real(codes: Array, name: str) -> Array:
        centred = codes.astype(np.float32) - np.float32(params[f"{name}_offset"])
        values: Array = centred * np.float32(params[f"{name}_scale"])
        return values

    value = real(x, "x")
    steps = np.where(value > 0, value, value * real(slope, "slope")) / np.float32(params["out_scale"])
    if ties_to_even:
        codes = np.rint(steps + np.float32(params["out_offset"]))
    else:
        # Arm's reference rounds ties away from zero, and only then adds the offset.
        codes = np.copysign(np.floor(np.abs(steps).astype(np.float64) + 0.5), steps) + params["out_offset"]
    return narrow(codes, np.dtype(np.uint8), saturate=True)


def laplacian_reconstruct(image_and_levels: Sequence[Array]) -> Array:
    total, *levels = (values.astype(np.int64) for values in image_and_levels)
    for level in levels:
        total = (total + level).clip(-(2**15), 2**15 - 1)
    return narrow(total, np.dtype(np.uint8), saturate=True)


def pyramid_reads(shapes: Sequence[Shape]) -> Reads:
    """Nearest-neighbour upscaling: each output pixel reads the one pixel of each level that covers it."""
    height, width = shapes[-1]

    def maps_at(positions: Array) -> Maps:
        row, column = np.divmod(positions, width)
        return tuple(row * rows // height * columns + column * columns // width for rows, columns in shapes)

    return reads_by_position((height, width), maps_at)
