"""Where we hold engines to a rule that ONNX's Operators.md does not state."""

import operator

import numpy as np

from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.literals import read_elements
from opsweep_cases.operators import OPERATORS

OF_OVERFLOW = "ONNX does not say what an integer overflow gives. We expect it to wrap."

_OF_IEEE_754 = ("add", "sub", "mul", "div", "sqrt")
_OVERFLOWING = ("add", "sub", "mul", "squared_diff", "prelu", "pow", "chain", "neg", "abs")
_EXACT_STEPS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_WITHOUT_SPECIAL_VALUES = ("min", "max", "clip", "pow", "prelu", "mod", "fmod", "floor_div")


def unsettled(op: str, error_kind: str, *, is_float: bool) -> str:
    """Of wrong values of one kind: what no specification says, if anything."""
    is_function = OPERATORS[op].kind in ("unary", "activations") and op not in ("is_nan", "is_inf")
    if error_kind == "tiny":
        return "ONNX does not say whether subnormals and the sign of a zero are kept."
    if error_kind in ("nan", "special") and (is_function or op in _WITHOUT_SPECIAL_VALUES):
        return "ONNX lists no results for NaN, infinities and the like. We expect those of C and NumPy."
    if error_kind == "rounding" and op not in _OF_IEEE_754:
        return "ONNX sets no accuracy, so the bound is ours."
    if error_kind == "saturated" and not is_float and op in _OVERFLOWING:
        return OF_OVERFLOW
    return ""


def overflows_midway(case: Case) -> bool:
    """Whether it is a chain whose first step overflows on the integers that its id spells."""
    dtype, spelt = case.dtypes[0], dict(case.literals)
    if case.op != "chain" or dtype in FLOATS or not {0, 1} <= spelt.keys():
        return False
    if not (step := _EXACT_STEPS.get(case.params["steps"][0]["op"])):
        return False
    a, b = (read_elements(spelt[at], dtype).astype(object).reshape(case.shapes[at]) for at in (0, 1))
    return any(not np.iinfo(dtype).min <= each <= np.iinfo(dtype).max for each in np.ravel(step(a, b)))
