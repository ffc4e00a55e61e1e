"""The part of LiteRT's table for quantised numbers. A scale and a zero point are part of a tensor's type."""

from collections.abc import Sequence

from opsweep.backend import Unsupported
from opsweep.backends.engines.litert_entries import Arguments, Builtin
from opsweep.backends.engines.tflite_model import Element
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

_BYTES = ("int8", "uint8")


def _check_scale(case: Case) -> Arguments:
    if case.shapes[1] or not {*range(1, len(case.shapes))} <= {*case.variant.constants}:
        raise Unsupported("this backend gives LiteRT one constant scale and zero point for a whole tensor")
    if not {*case.dtypes, case.output_dtype} <= {*_BYTES, "float32"}:
        raise Unsupported("LiteRT's asymmetric quantisation is between float32 and 8 bits")
    return Arguments()


def _with_constant_scale(case: Case, inputs: Sequence[Array]) -> list[Element]:
    scale, zero_point = inputs[1].item(), sum(each.item() for each in inputs[2:])
    dtypes = case.dtypes[0], case.output_dtype
    return [Element(each, scale, zero_point) if each in _BYTES else Element(each) for each in dtypes]


def _from_params(case: Case, inputs: Sequence[Array]) -> list[Element]:
    return [Element(case.dtypes[0], case.params[f"{n}_scale"], case.params[f"{n}_zero_point"]) for n in "aby"]


def _of_prelu(case: Case, inputs: Sequence[Array]) -> list[Element]:
    names = ("x", "slope", "out")
    return [Element("uint8", case.params[f"{name}_scale"], case.params[f"{name}_offset"]) for name in names]


QUANTIZING = {
    "quantized_prelu": Builtin("PRELU", ("uint8",), elements=_of_prelu),
    "quantize_linear": Builtin(
        "QUANTIZE", ("float32",), arguments=_check_scale, elements=_with_constant_scale
    ),
    "dequantize_linear": Builtin("DEQUANTIZE", _BYTES, arguments=_check_scale, elements=_with_constant_scale),
    "quantized_add": Builtin("ADD", _BYTES, "AddOptions", elements=_from_params),
    "quantized_mul": Builtin("MUL", _BYTES, "MulOptions", elements=_from_params),
}
