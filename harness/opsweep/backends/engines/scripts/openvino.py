"""A case as a script for OpenVINO, by either route."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from opsweep.backends.engines.openvino_lowering import OPERATORS
from opsweep.backends.engines.openvino_runtime import TYPES
from opsweep.backends.engines.scripts.source import (
    earlier_input,
    expression,
    for_each_run,
    function,
    module,
    operand_names,
    spell_runs,
)
from opsweep.backends.geometry import output_dtype, slices_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.slices import MASKS

_IMPORTS = [
    "import sys",
    "",
    'sys.modules["openvino_telemetry"] = None  # turns it off',
    "import openvino as ov",
]
_INFER = [
    "for number, values in feeds.items():",
    "    request.set_input_tensor(number, tensor(values))",
    "request.start_async()",
    "request.wait()",
]

Runs = list[dict[Any, str]]


def script(case: Case, inputs: Sequence[Array], target: str, config: Mapping[str, Any], *, onnx: bool) -> str:
    head, build, runs = _through_onnx(case, inputs) if onnx else _native(case)
    body = [
        "core = ov.Core()",
        *build,
        "config = {",
        *(f"    {key!r}: {value!r}," for key, value in config.items()),
        "}",
        f"request = core.compile_model(model, {target!r}, config).create_infer_request()",
        *for_each_run([dict(enumerate(feeds.values())) for feeds in runs], _INFER),
    ]
    if output_dtype(case) == "bfloat16":
        body += [
            "output = request.get_output_tensor()",
            'assert output.element_type == ov.Type.bf16, f"wrong dtype {output.element_type}"',
            "return output.data.view(inputs[-1].dtype).copy()  # OpenVINO labels these bits as float16",
        ]
    else:
        body += ["return request.get_output_tensor().data.copy()"]
    return module(head, _tensor_function(case), function("run(inputs)", body))


def _tensor_function(case: Case) -> str:
    bfloat16 = 'ov.Type.bf16 if values.dtype.name == "bfloat16" else ' * ("bfloat16" in case.dtypes)
    body = [f"element_type, shape = {bfloat16}ov.Type(values.dtype), ov.Shape(values.shape)"]
    if any(0 in shape for shape in (*case.shapes, *case.variant.after)) or slices_of(case):
        body += ["if not values.size:", "    return ov.Tensor(element_type, shape)"]
    body += ["return ov.Tensor(values.reshape(-1).view(np.uint8), shape, element_type)"]
    return function("tensor(values)", body)


def _through_onnx(case: Case, inputs: Sequence[Array]) -> tuple[list[str], list[str], Runs]:
    # Imported late: the native route runs without the onnx package.
    from opsweep.backends.engines.onnx_lowering import OnnxModel
    from opsweep.backends.engines.scripts.onnx_text import embedded_onnx

    model = OnnxModel([(case, inputs)])
    head = ["import base64", *_IMPORTS, *embedded_onnx(case, model.proto)]
    return head, ["model = core.read_model(MODEL)"], spell_runs(case, inputs, model)


def _native(case: Case) -> tuple[list[str], list[str], Runs]:
    """Not read from a NativeModel: OpenVINO checks each node as it is made, and the fault may lie there."""
    variant = case.variant
    build, earlier, last = [], {}, {}
    for number, (name, shape) in enumerate(zip(operand_names(case), case.shapes, strict=True)):
        if number in variant.constants:
            build.append(f"{name} = ov.op.Constant(tensor(inputs[{number}]))")
            continue
        extents = [-1] * len(shape) if variant.after else list(shape)
        build.append(
            f"{name} = ops.parameter({extents}, ov.Type.{TYPES[case.dtypes[number]].get_type_name()})"
        )
        last[name] = f"inputs[{number}]"
        if variant.after:
            earlier[name] = earlier_input(case, number, variant.after[number])
    for step, params in enumerate(slices_of(case)):
        arguments = ["y" if step else "x"]
        for key in ("begin", "end", "strides"):
            values = f"np.array({list(params[key])}, np.int64)"
            if variant.runtime_bounds and key != "strides":
                name = f"{key}{step or ''}"
                build.append(f"{name} = ops.parameter([{len(params[key])}], ov.Type.i64)")
                earlier[name] = last[name] = values
                arguments.append(name)
            else:
                arguments.append(f"ops.constant({values})")
        arguments += [f"{key}={list(params[key])}" for key in MASKS.values()]
        build += ["y = ops.strided_slice(", *(f"    {each}," for each in arguments), ")"]
    if not slices_of(case):
        build.append(f"y = {expression(case, _call)}")
    build.append(f"model = ov.Model([ops.result(y)], [{', '.join(last)}])")
    return [*_IMPORTS, "import openvino.opset13 as ops"], build, [earlier, last] if variant.after else [last]


def _call(op: str, arguments: Sequence[str]) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", OPERATORS[op]).lower()
    return f"ops.{name}({', '.join(arguments)})"
