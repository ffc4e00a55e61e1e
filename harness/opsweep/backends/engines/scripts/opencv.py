"""A case as a script for OpenCV's dnn module."""

import os
from collections.abc import Sequence

from opsweep.backends.engines.onnx_lowering import OnnxModel
from opsweep.backends.engines.scripts.onnx_text import embedded_onnx
from opsweep.backends.engines.scripts.source import for_each_run, function, module, spell_runs
from opsweep.backends.geometry import output_dtype, output_shape
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

_OPENCL_VARIABLES = ("OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES", "OPENCV_OPENCL_DEVICE")
_LOAD = ["net = cv2.dnn.readNetFromONNX(np.frombuffer(MODEL, np.uint8))"]
_LOAD_CLASSIC = [
    "# 5.0 obeys `engine` only when it reads a file.",
    'with tempfile.NamedTemporaryFile(suffix=".onnx", buffering=0) as file:',
    "    file.write(MODEL)",
    "    net = cv2.dnn.readNetFromONNX(file.name, cv2.dnn.ENGINE_CLASSIC)",
]


def script(case: Case, inputs: Sequence[Array], target: str, opset: int, *, asks_for_classic: bool) -> str:
    model = OnnxModel([(case, inputs)], opset)
    head = ["import base64", *["import tempfile"] * asks_for_classic]
    if target == "opencl":
        names = [name for name in _OPENCL_VARIABLES if name in os.environ]
        head += ["import os", "", *(f"os.environ.setdefault({x!r}, {os.environ[x]!r})" for x in names)]
    head += ["import cv2", *embedded_onnx(case, model.proto)]

    body = ["cv2.setNumThreads(1)", *["cv2.ocl.setUseOpenCL(False)"] * (target == "cpu")]
    is_float32 = {*case.dtypes, output_dtype(case)} == {"float32"}
    if not is_float32 or case.variant.runtime_bounds:
        body += ['if hasattr(cv2, "setUseExactNumpyDtypes"):', "    cv2.setUseExactNumpyDtypes(True)"]
    body += [
        *(_LOAD_CLASSIC if asks_for_classic else _LOAD),
        f"net.setPreferableBackend(cv2.dnn.DNN_BACKEND_{'CUDA' if target == 'cuda' else 'OPENCV'})",
        f"net.setPreferableTarget(cv2.dnn.DNN_TARGET_{target.upper()})",
    ]
    forward = ["for name, values in feeds.items():"]
    if any(values.ndim == 3 for values in inputs):
        forward += [
            "    # The binding would read the last of three axes as an image's channels.",
            "    net.setInput(cv2.Mat(values, wrap_channels=False) if values.ndim == 3 else values, name)",
        ]
    else:
        forward += ["    net.setInput(values, name)"]
    forward += [f"[output] = net.forward({model.outputs})"]
    body += for_each_run(spell_runs(case, inputs, model), forward)
    body += ["if output is None:", "    return np.empty(0, inputs[-1].dtype)"]
    if is_float32 and (rank := len(output_shape(case))) < 2:
        is_padded, unpadded = ("shape[1:] == (1,)", "[:, 0]") if rank else ("shape == (1, 1)", "[0, 0]")
        body += [
            f'if cv2.__version__.startswith("4.") and output.{is_padded}:',
            f"    return output{unpadded}  # there, a Mat has at least two axes",
        ]
    return module(head, function("run(inputs)", [*body, "return output"]))
