"""Spells operands, elements and their indices, alike in messages and reports."""

from typing import Any

import numpy as np

from opsweep_cases.case import Shape
from opsweep_cases.dtypes import Array


def spell_elements(values: Array) -> list[str]:
    """Distinct values get distinct texts, each as short as its dtype allows."""
    if values.dtype == bool:
        return [
            {0: "False", 1: "True"}.get(byte, f"byte {byte}")
            for byte in values.view(np.uint8).ravel().tolist()
        ]
    if values.dtype.name == "bfloat16":
        return [f"{value:.4g}" for value in values.astype(np.float32).ravel().tolist()]
    return [str(value) for value in values.ravel()]


def spell_element(value: Any) -> str:
    return spell_elements(np.asarray(value))[0]


def spell_index(flat_index: int, shape: Shape) -> str:
    coordinates = []
    for extent in reversed(shape):
        flat_index, coordinate = divmod(flat_index, extent)
        coordinates.append(str(coordinate))
    return f"[{','.join(reversed(coordinates))}]"
