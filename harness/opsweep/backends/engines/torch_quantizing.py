"""The part of torch's table for quantised tensors."""

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.engines.expressions import Table
from opsweep_cases.case import Case

# torch has no public way to make a quantised tensor of given codes.
_PER_TENSOR, _PER_CHANNEL = (f"torch._make_per_{each}_quantized_tensor" for each in ("tensor", "channel"))


def _quantize(case: Case) -> str:
    if case.dtypes not in (("float32", "float32", "int8"), ("float32", "float32", "uint8")):
        raise UnsupportedTypes("torch quantises float32 to 8 bits, with a zero point")
    to = f"torch.q{case.dtypes[2]}"
    if case.shapes[1]:
        return f"torch.quantize_per_channel({{0}}, {{1}}, {{2}}, {{axis}} % {{0}}.ndim, {to}).int_repr()"
    return f"torch.quantize_per_tensor({{0}}, {{1}}.item(), {{2}}.item(), {to}).int_repr()"


def _dequantize(case: Case) -> str:
    if case.dtypes not in (("int8", "float32", "int8"), ("uint8", "float32", "uint8")):
        raise UnsupportedTypes("torch dequantises 8 bits to float32, with a zero point")
    if case.shapes[1]:
        return f"{_PER_CHANNEL}({{0}}, {{1}}.double(), {{2}}.long(), {{axis}} % {{0}}.ndim).dequantize()"
    return f"{_PER_TENSOR}({{0}}, {{1}}.item(), {{2}}.item()).dequantize()"


_A, _B = (f"{_PER_TENSOR}({{{at}}}, {{{side}_scale}}, {{{side}_zero_point}})" for at, side in enumerate("ab"))

QUANTIZING: Table = {
    "quantize_linear": _quantize,
    "dequantize_linear": _dequantize,
    **{
        f"quantized_{op}": f"torch.ops.quantized.{op}({_A}, {_B}, {{y_scale}}, {{y_zero_point}}).int_repr()"
        for op in ("add", "mul")
    },
}


def check_on_cuda(case: Case) -> None:
    """The limits are those that torch's quantized/cudnn/BinaryOps.cpp states."""
    if case.op == "quantized_mul":
        raise UnsupportedTypes("on CUDA, torch has no quantised product")
    if case.op == "quantized_add":
        is_symmetric = not any(case.params.get(f"{side}_zero_point") for side in "aby")
        if case.dtypes[0] != "int8" or not is_symmetric or case.shapes[0] != case.shapes[1]:
            raise Unsupported("on CUDA, torch adds quantised int8 of one shape, with zero points of 0")
