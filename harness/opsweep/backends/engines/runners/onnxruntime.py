"""ONNX Runtime."""

import ctypes
import os
from typing import Any

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort


class Runner:
    def __init__(self, model: bytes, provider: str, level: str) -> None:
        ort.disable_telemetry_events()
        options = ort.SessionOptions()
        options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        disabled = []
        if provider != "CPUExecutionProvider":
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
            # Folding computes with the CPU's kernels, and leaves no node to tell of it.
            disabled.append("ConstantFolding")
        self.session = ort.InferenceSession(
            model, options, [provider], disabled_optimizers=disabled, enable_fallback=False
        )
        self.session.disable_fallback()
        if (used := self.session.get_providers()[0]) != provider:
            raise LookupError(f"{provider} did not start, and the session uses {used}")

    def __call__(self, feeds: dict[str, Any]) -> list[Any]:
        outputs = self.session.get_outputs()
        if outputs[0].type != "tensor(bfloat16)" and all(each.dtype.kind != "V" for each in feeds.values()):
            return self.session.run(None, feeds)
        # `run` takes only NumPy's own types, so bfloat16 goes in and out as raw bytes.
        dense = {name: np.array(values, order="C") for name, values in feeds.items()}
        tensors = {name: tensor_of(values) for name, values in dense.items()}
        return list(map(array_of, self.session.run_with_ort_values([each.name for each in outputs], tensors)))


def tensor_of(values: Any) -> Any:
    if values.dtype.name == "bfloat16":
        return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(values, 16)
    return ort.OrtValue.ortvalue_from_numpy(values)


def array_of(tensor: Any) -> Any:
    if tensor.data_type() != "tensor(bfloat16)":
        return tensor.numpy()
    size = 2 * int(np.prod(tensor.shape()))
    data = ctypes.string_at(tensor.data_ptr(), size) if size else b""
    return np.frombuffer(data, "bfloat16").reshape(tensor.shape())
