"""A case as a script for ONNX Runtime."""

from collections.abc import Sequence

from opsweep.backends.engines.onnx_lowering import OnnxModel
from opsweep.backends.engines.scripts.onnx_text import embedded_onnx
from opsweep.backends.engines.scripts.source import for_each_run, function, module, spell_runs
from opsweep.backends.geometry import output_dtype
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

_TO_ORT_VALUE = [
    "# session.run takes only NumPy's own types. 16 is ONNX's number for bfloat16.",
    'if values.dtype.name == "bfloat16":',
    "    return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(values, 16)",
    "return ort.OrtValue.ortvalue_from_numpy(values)",
]
_READ_BFLOAT16 = [
    'assert output.data_type() == "tensor(bfloat16)", f"wrong dtype {output.data_type()}"',
    "size = 2 * int(np.prod(output.shape()))",
    'data = ctypes.string_at(output.data_ptr(), size) if size else b""',
    "return np.frombuffer(data, inputs[-1].dtype).reshape(output.shape())",
]


def script(case: Case, inputs: Sequence[Array], provider: str, level: str) -> str:
    model = OnnxModel([(case, inputs)])
    gives_bfloat16 = output_dtype(case) == "bfloat16"
    head = [
        "import base64",
        *["import ctypes"] * gives_bfloat16,
        "import os",
        "",
        'os.environ["ORT_DISABLE_TELEMETRY"] = "1"',
        "import onnxruntime as ort",
        *embedded_onnx(case, model.proto),
    ]
    runs, load = spell_runs(case, inputs, model), _load(provider, level)
    if case.dtypes[-1] != "bfloat16":
        body = [*load, *for_each_run(runs, ["[output] = session.run(None, feeds)"]), "return output"]
        return module(head, function("run(inputs)", body))
    infer = [
        'dense = {name: np.array(values, order="C") for name, values in feeds.items()}',
        "tensors = {name: ort_value(values) for name, values in dense.items()}",
        f"[output] = session.run_with_ort_values({model.outputs}, tensors)",
    ]
    read = _READ_BFLOAT16 if gives_bfloat16 else ["return output.numpy()"]
    body = [*load, *for_each_run(runs, infer), *read]
    return module(head, function("ort_value(values)", _TO_ORT_VALUE), function("run(inputs)", body))


def _load(provider: str, level: str) -> list[str]:
    lines = [
        "ort.disable_telemetry_events()",
        "options = ort.SessionOptions()",
        f"options.graph_optimization_level = ort.GraphOptimizationLevel.{level}",
        "options.intra_op_num_threads = 1",
    ]
    if provider == "CPUExecutionProvider":
        return [*lines, f"session = ort.InferenceSession(MODEL, options, [{provider!r}])"]
    return [
        *lines,
        'options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")',
        "session = ort.InferenceSession(",
        f'    MODEL, options, [{provider!r}], disabled_optimizers=["ConstantFolding"], enable_fallback=False',
        ")",
        "session.disable_fallback()",
        f'assert session.get_providers()[0] == {provider!r}, "the provider did not start"',
    ]
