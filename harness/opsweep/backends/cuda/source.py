"""Picks the source and compiler options of a CUDA module. Needs no GPU, so CI can compile them all."""

from collections.abc import Sequence
from pathlib import Path

from opsweep.backends.device.planner import PLAN_HEADER
from opsweep_cases.dtypes import numpy_dtype

SOURCE_FILES = (PLAN_HEADER, *(Path(__file__).with_name(name) for name in ("access.cu", "operators.cu")))

_VECTOR_BYTES = 16


def vector_width(dtypes: Sequence[str]) -> int:
    return _VECTOR_BYTES // max(numpy_dtype(name).itemsize for name in dtypes)


def module_options(kernel: str, dtypes: Sequence[str]) -> tuple[str, ...]:
    """`dtypes` are the output's and then the inputs'."""
    if kernel in ("strided_copy", "where"):
        # These only move bits, so the element's size is all that matters.
        dtypes = [f"int{8 * numpy_dtype(name).itemsize}" for name in dtypes]
    types = ["uint8" if name == "bool" else name for name in dtypes]
    return (
        "--std=c++17",
        f"-DOPERATOR=op_{kernel}",
        f"-DIS_PYRAMID={int(kernel == 'laplacian_reconstruct')}",
        f"-DIS_SUM={int(kernel == 'reduce_sum')}",
        f"-DVECTOR_WIDTH={vector_width(dtypes)}",
        f"-DINPUTS={len(types) - 1}",
        *(f"-DTYPE{number}={name}" for number, name in enumerate(types)),
    )
