"""A TFLite model of one case in words, read back from its bytes."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import tflite

from opsweep.backends.engines.litert_windows import WINDOWS
from opsweep_cases.case import Case
from opsweep_cases.dtypes import numpy_dtype
from opsweep_cases.operators import OPERATORS

_TYPE_NAMES = {number: name.lower() for name, number in vars(tflite.TensorType).items() if name.isupper()}
_OPTION_NAMES = {
    number: name for name, number in vars(tflite.BuiltinOptions).items() if name.endswith("Options")
}
_MAX_SHOWN = 16
_NO_FIELD = re.compile("^Init$|^GetRootAs|HasIdentifier$")


def describe_model(case: Case, content: bytes) -> Iterator[str]:
    model = tflite.Model.GetRootAs(content)
    graph = model.Subgraphs(0)
    for number in range(graph.TensorsLength()):
        tensor = graph.Tensors(number)
        line = f"t{number}: {_type_text(tensor)}"
        # Unless it is a graph, the operands come first.
        if number in case.variant.constants and tensor.Buffer() and not OPERATORS[case.op].has_nodes:
            line += f" = inputs[{number}]" + ", in the node's order of axes" * (
                case.op in WINDOWS and number == 1
            )
        elif tensor.Buffer():
            buffer = model.Buffers(tensor.Buffer())
            dtype = numpy_dtype(_TYPE_NAMES[tensor.Type()])
            values = buffer.DataAsNumpy().view(dtype) if buffer.DataLength() else np.zeros(0)
            line += f" = [{', '.join(map(str, values[:_MAX_SHOWN]))}{', ...' * (len(values) > _MAX_SHOWN)}]"
        yield line
    for node in map(graph.Operators, range(graph.OperatorsLength())):
        name = tflite.opcode2name(model.OperatorCodes(node.OpcodeIndex()).BuiltinCode())
        arguments = [*(f"t{number}" for number in node.InputsAsNumpy()), *_options(node)]
        results = ", ".join(f"t{number}" for number in node.OutputsAsNumpy())
        yield f"{results} = {name}({', '.join(arguments)})"


def _type_text(tensor: Any) -> str:
    text = f"{_TYPE_NAMES[tensor.Type()]}{[tensor.Shape(axis) for axis in range(tensor.ShapeLength())]}"
    if quantization := tensor.Quantization():
        text += f", scale {quantization.Scale(0):.9g}, zero point {quantization.ZeroPoint(0)}"
    return text + ", resizable" * bool(tensor.ShapeSignatureLength())


def _options(node: Any) -> list[str]:
    """Those that are numbers, and not 0."""
    if not (kind := node.BuiltinOptionsType()):
        return []
    options, table = getattr(tflite, _OPTION_NAMES[kind])(), node.BuiltinOptions()
    options.Init(table.Bytes, table.Pos)
    fields = (name for name in vars(type(options)) if name[0].isupper() and not _NO_FIELD.search(name))
    values = {re.sub("(?<=.)(?=[A-Z])", "_", name).lower(): getattr(options, name)() for name in fields}
    return [f"{name}={value}" for name, value in values.items() if value]
