"""Imports OpenVINO with its telemetry off, and moves NumPy arrays in and out of it."""

import sys
from typing import Any

import numpy as np

from opsweep_cases.dtypes import Array, numpy_dtype

# Importing OpenVINO sends a usage event, and opting out writes into the user's home folder.
# When this package cannot be imported, OpenVINO takes its own stub, which does nothing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

__all__ = ["TYPES", "array_of", "ov", "tensor_of"]

TYPES = {
    "bool": ov.Type.boolean,
    "bfloat16": ov.Type.bf16,
    **{f"float{bits}": getattr(ov.Type, f"f{bits}") for bits in (16, 32, 64)},
    **{f"int{bits}": getattr(ov.Type, f"i{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": getattr(ov.Type, f"u{bits}") for bits in (8, 16, 32, 64)},
}


def tensor_of(values: Array) -> Any:
    """Shares the array's memory, so that a write to an input shows."""
    element_type, shape = TYPES[values.dtype.name], ov.Shape(values.shape)
    if not values.size:
        return ov.Tensor(element_type, shape)
    return ov.Tensor(values.reshape(-1).view(np.uint8), shape, element_type)


def array_of(tensor: Any) -> Array:
    values: Array = tensor.data
    # NumPy has no bfloat16, so OpenVINO labels those bits as float16.
    return (values.view(numpy_dtype("bfloat16")) if tensor.element_type == ov.Type.bf16 else values).copy()
