"""What OpenCV 4's dnn takes. It converts what it does take to float32, and that is judged like any answer."""

from functools import cache

import numpy as np

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.engines.onnx_backend import OPSET, opset_for
from opsweep.backends.engines.onnx_probe import model_without_data
from opsweep.backends.engines.onnx_schemas import check_onnx, node_types
from opsweep.backends.engines.runners.opencv import cv2
from opsweep_cases.case import Case
from opsweep_cases.dtypes import numpy_dtype
from opsweep_cases.operators import OPERATORS, nodes_of

# 4.6 reads Squeeze's axes only from an attribute.
OPSET_4X = 12

_WITHOUT_LAYER = ("BitwiseAnd", "BitwiseOr", "BitwiseXor")
# getMatFromTensor, in the importer, raises for these.
_NO_CONSTANTS = ("bool", "int16", "uint16", "uint32", "uint64", "bfloat16")


def opset_4x(case: Case) -> int:
    """The newer one only for a case that the older cannot say."""
    operator = OPERATORS[case.op]
    is_chosen = case.variant.opset or operator.own_opset(case.params)
    least = max(OPERATORS[node.op].least_opset(node.shapes, node.params) for node in nodes_of(case))
    if is_chosen or least > OPSET_4X:
        return opset_for(case, OPSET)
    try:
        check_onnx(case, OPSET_4X)
    except Unsupported:
        return OPSET
    return OPSET_4X


def check_4x(case: Case) -> None:
    check_onnx(case, opset := opset_4x(case))
    for node_type in node_types(case):
        if node_type in _WITHOUT_LAYER:
            raise UnsupportedTypes(f"OpenCV 4 has no layer for {node_type}")
    for number, dtype in enumerate(case.dtypes):
        if number in case.variant.constants:
            if dtype in _NO_CONSTANTS:
                raise Unsupported(f"OpenCV 4 reads no constant of {dtype}")
        elif not _can_be_fed(dtype):
            raise Unsupported(f"this release of OpenCV takes no {dtype} from Python")
    # A slice that cuts no axis has no bounds to feed.
    if case.variant.runtime_bounds and len(model_without_data(case, opset).feeds) > len(case.shapes):
        raise Unsupported("OpenCV 4 takes a slice's bounds only as constants")


@cache
def _can_be_fed(dtype: str) -> bool:
    net = cv2.dnn.Net()
    net.setInputsNames(["x"])
    try:
        net.setInput(np.zeros((2, 2), numpy_dtype(dtype)), "x")
    except cv2.error:
        return False
    return True
