"""A TFLite model of one case in words, read back from its bytes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tflite

from opsweep_cases.case import Case
from opsweep_cases.slices import MASKS

_TYPE_NAMES = {number: name.lower() for name, number in vars(tflite.TensorType).items() if name.isupper()}


def describe_model(case: Case, content: bytes) -> Iterator[str]:
    model = tflite.Model.GetRootAs(content)
    graph = model.Subgraphs(0)
    for number in range(graph.TensorsLength()):
        tensor = graph.Tensors(number)
        line = f"t{number}: {_type_text(tensor)}"
        # The operands come first, and the only other constants are bounds.
        if number in case.variant.constants:
            line += f" = inputs[{number}]"
        elif tensor.Buffer():
            buffer = model.Buffers(tensor.Buffer())
            line += f" = {buffer.DataAsNumpy().view(np.int32).tolist() if buffer.DataLength() else []}"
        yield line
    for node in map(graph.Operators, range(graph.OperatorsLength())):
        name = tflite.opcode2name(model.OperatorCodes(node.OpcodeIndex()).BuiltinCode())
        arguments = [*(f"t{number}" for number in node.InputsAsNumpy()), *_masks(node)]
        yield f"t{node.Outputs(0)} = {name}({', '.join(arguments)})"


def _type_text(tensor: Any) -> str:
    text = f"{_TYPE_NAMES[tensor.Type()]}{[tensor.Shape(axis) for axis in range(tensor.ShapeLength())]}"
    if quantization := tensor.Quantization():
        text += f", scale {quantization.Scale(0):.9g}, zero point {quantization.ZeroPoint(0)}"
    return text + ", resizable" * bool(tensor.ShapeSignatureLength())


def _masks(node: Any) -> list[str]:
    if node.BuiltinOptionsType() != tflite.BuiltinOptions.StridedSliceOptions:
        return []
    options, table = tflite.StridedSliceOptions(), node.BuiltinOptions()
    options.Init(table.Bytes, table.Pos)
    masks = {key: getattr(options, key.title().replace("_", ""))() for key in MASKS.values()}
    return [f"{key}={mask}" for key, mask in masks.items() if mask]
