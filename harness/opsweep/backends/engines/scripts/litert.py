"""A case as a script for LiteRT, or for tflite-runtime."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tflite

from opsweep.backends.engines.scripts.source import dictionary, embedded, function, module, spell_runs
from opsweep.backends.engines.tflite_model import TfliteModel
from opsweep.backends.geometry import output_shape, slices_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.slices import MASKS

_IMPORTS = [
    "import base64",
    "import sys",
    "",
    "try:",
    "    from ai_edge_litert.interpreter import Interpreter, OpResolverType",
    "except ModuleNotFoundError:",
    "    from tflite_runtime.interpreter import Interpreter, OpResolverType",
]
_INVOKE = [
    "for tensor, values in feeds.items():",
    "    interpreter.set_tensor(tensor, values)",
    "interpreter.invoke()",
]
_TYPE_NAMES = {number: name.lower() for name, number in vars(tflite.TensorType).items() if name.isupper()}


def script(case: Case, inputs: Sequence[Array], *, delegates: bool, spare_bytes: int) -> str:
    model = TfliteModel([(case, inputs)])
    description = ["A TFLite model:", *(f"  {line}" for line in _lines(case, model.content))]
    *earlier, last = spell_runs(case, inputs, model)
    resolver = "AUTO" if delegates else "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
    spare_mib = -(-spare_bytes // 2**20)
    body = [
        'if sys.platform == "linux":  # a shape of garbage can ask for gigabytes',
        "    import resource",
        "",
        '    used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()',
        "    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]",
        f"    resource.setrlimit(resource.RLIMIT_DATA, (used + {spare_mib} * 2**20, hard))",
        f"resolver = OpResolverType.{resolver}",
        "interpreter = Interpreter(",
        "    model_content=MODEL, experimental_op_resolver_type=resolver, num_threads=1",
        ")",
    ]
    for feeds in earlier:
        body += ["# The loaded model meets other shapes first.", "interpreter.allocate_tensors()"]
        body += [f"feeds = {dictionary(feeds)}", *_INVOKE]
        body += [f"interpreter.resize_tensor_input({x}, {model.feeds[x].shape})" for x in model.earlier_feeds]
    if slices_of(case) and not earlier:
        body += [
            "try:",
            "    interpreter.allocate_tensors()",
            "finally:  # run with a wrong shape, the slice could write past its buffer",
            '    planned = tuple(interpreter.get_output_details()[0]["shape"].tolist())',
            f'    assert planned == {output_shape(case)}, f"wrong shape {{planned}}"',
        ]
    else:
        body += ["interpreter.allocate_tensors()"]
    body += [
        f"feeds = {dictionary(last)}",
        *_INVOKE,
        f"return interpreter.get_tensor({model.results[0][-1]})",
    ]
    return module([*_IMPORTS, *embedded("MODEL", model.content, description)], function("run(inputs)", body))


def _lines(case: Case, content: bytes) -> Iterator[str]:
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
