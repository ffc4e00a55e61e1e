"""The ONNX model of a case whose data is not made yet, for a check to look at or to load."""

from dataclasses import replace

import numpy as np

from opsweep.backends.engines.onnx_lowering import OnnxModel
from opsweep_cases.case import Case
from opsweep_cases.dtypes import numpy_dtype


def model_without_data(case: Case, opset: int) -> OnnxModel:
    """All of the case's inputs are fed, and have fixed shapes."""
    inputs = [
        np.broadcast_to(np.zeros((), numpy_dtype(dtype)), shape)
        for shape, dtype in zip(case.shapes, case.dtypes, strict=True)
    ]
    return OnnxModel([(replace(case, variant=replace(case.variant, constants=(), after=())), inputs)], opset)
