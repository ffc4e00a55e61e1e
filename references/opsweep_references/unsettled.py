"""Where we hold engines to a rule that ONNX's Operators.md does not state."""

from opsweep_cases.operators import OPERATORS

_OF_IEEE_754 = ("add", "sub", "mul", "div", "sqrt")
_OVERFLOWING = ("add", "sub", "mul", "squared_diff", "prelu", "pow", "chain", "neg", "abs")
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
        return "ONNX does not say what an integer overflow gives. We expect it to wrap."
    return ""
