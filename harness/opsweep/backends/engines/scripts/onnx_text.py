"""An ONNX model of one case, as a script holds it."""

from collections.abc import Iterator

import onnx

from opsweep.backends.engines.scripts.source import embedded
from opsweep_cases.case import Case


def embedded_onnx(case: Case, model: onnx.ModelProto) -> list[str]:
    """Assigns the model's bytes to MODEL."""
    title = f"An ONNX model of opset {model.opset_import[0].version}:"
    return embedded(
        "MODEL", model.SerializeToString(), [title, *(f"  {x}" for x in _lines(case, model.graph))]
    )


def _lines(case: Case, graph: onnx.GraphProto) -> Iterator[str]:
    yield from (f"input {_declaration(value)}" for value in graph.input)
    # The operands come before the bounds and axes.
    operands = [f"inputs[{number}]" for number in sorted(case.variant.constants)]
    for at, tensor in enumerate(graph.initializer):
        values = operands[at] if at < len(operands) else onnx.numpy_helper.to_array(tensor).tolist()
        yield f"initializer {tensor.name}: {_type_name(tensor.data_type)}{list(tensor.dims)} = {values}"
    for node in graph.node:
        arguments = [*node.input, *(f"{each.name}={list(each.ints)}" for each in node.attribute)]
        yield f"{node.output[0]} = {node.op_type}({', '.join(arguments)})"
    yield from (f"output {_declaration(value)}" for value in graph.output)


def _declaration(value: onnx.ValueInfoProto) -> str:
    tensor = value.type.tensor_type
    extents = [str(each.dim_value) if each.HasField("dim_value") else "?" for each in tensor.shape.dim]
    return f"{value.name}: {_type_name(tensor.elem_type)}[{', '.join(extents)}]"


def _type_name(number: int) -> str:
    return str(onnx.TensorProto.DataType.Name(number)).lower()
