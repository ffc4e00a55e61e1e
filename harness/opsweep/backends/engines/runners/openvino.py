"""OpenVINO."""

import sys
from typing import Any

import numpy as np

# Importing OpenVINO sends a usage event. Without this package it takes its own stub, which does nothing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

CORE = ov.Core()


class Runner:
    def __init__(self, model: Any, target: str, config: dict[str, Any]) -> None:
        """`model` is an ov.Model, or the bytes of an ONNX one."""
        model = CORE.read_model(model) if isinstance(model, bytes) else model
        self.compiled = CORE.compile_model(model, target, config)
        self.request = self.compiled.create_infer_request()

    def __call__(self, feeds: dict[str, Any]) -> list[Any]:
        for number, values in enumerate(feeds.values()):
            self.request.set_input_tensor(number, tensor_of(values))
        self.request.start_async()
        self.request.wait()
        return list(map(array_of, self.request.output_tensors))


def type_of(dtype: Any) -> Any:
    return ov.Type.bf16 if np.dtype(dtype).kind == "V" else ov.Type(np.dtype(dtype))


def tensor_of(values: Any) -> Any:
    """Shares the array's memory, so that a write to an input shows."""
    if not values.size:
        return ov.Tensor(type_of(values.dtype), ov.Shape(values.shape))
    return ov.Tensor(values.reshape(-1).view(np.uint8), ov.Shape(values.shape), type_of(values.dtype))


def array_of(tensor: Any) -> Any:
    # NumPy has no bfloat16, so OpenVINO labels those bits as float16.
    return (tensor.data.view("bfloat16") if tensor.element_type == ov.Type.bf16 else tensor.data).copy()
