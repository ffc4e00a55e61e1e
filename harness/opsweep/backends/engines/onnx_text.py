"""An ONNX model of one case, as a reproducer holds it: text that can be read and edited."""

from collections.abc import Sequence
from importlib.util import find_spec

import onnx

from opsweep.backends.engines.onnx_lowering import OnnxModel
from opsweep.backends.engines.scripts import decoded, embedded, function, indented, input_number
from opsweep_cases.dtypes import Array


def model_source(model: OnnxModel, inputs: Sequence[Array]) -> str:
    """Defines `onnx_model(inputs)`, which gives the model's bytes."""
    content = model.proto.SerializeToString()
    # onnx has had a printer since 1.13.
    if not find_spec("onnx.printer"):
        described = onnx.helper.printable_graph(model.proto.graph).splitlines()
        return (
            f"{embedded('MODEL', content, described)}\n\n\n{function('onnx_model(inputs)', ['return MODEL'])}"
        )
    first, *rest = decoded(content)
    body = [
        "try:",
        "    import onnx.parser",
        "except ImportError:  # the same model, which then cannot be edited",
        *indented([f"return {first}", *rest]),
        "model = onnx.parser.parse_model(MODEL)",
    ]
    for tensor in model.proto.graph.initializer:
        if tensor.name in model.constants:
            values = f"inputs[{input_number(model.constants[tensor.name], inputs)}]"
            fields = f"data_type={tensor.data_type}, dims={values}.shape, raw_data={values}.tobytes()"
            body.append(f"model.graph.initializer.add(name={tensor.name!r}, {fields})")
    note = f"# The constants {', '.join(model.constants)} are added below.\n" * bool(model.constants)
    source = function("onnx_model(inputs)", [*body, "return model.SerializeToString()"])
    return f'import base64\n\n{note}MODEL = """\n{as_text(model)}\n"""\n\n\n{source}'


def as_text(model: OnnxModel) -> str:
    """Without the values of the case's inputs, of which the printer would lose digits or whole dtypes."""
    from onnx import printer

    shown = onnx.ModelProto()
    shown.CopyFrom(model.proto)
    del shown.graph.initializer[:]
    shown.graph.initializer.extend(
        each for each in model.proto.graph.initializer if each.name not in model.constants
    )
    for node in shown.graph.node:
        # Older parsers take no names.
        node.ClearField("name")
    return printer.to_text(shown).strip()
