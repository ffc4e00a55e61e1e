"""ONNX Runtime, from 1.18, on one execution provider."""

import ctypes
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
import onnx

from opsweep.backend import Answer, Fallback, Result, Unavailable, UnsupportedTypes, choose
from opsweep.backends.engines.base import Job, ModelBackend
from opsweep.backends.engines.onnx_lowering import (
    DEFAULT_OPSET,
    ONNX_CONVENTIONS,
    OnnxModel,
    check_onnx,
    node_types,
    onnx_type,
)
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array, numpy_dtype

# Read when the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort

_CPU = "CPUExecutionProvider"
_CUDA_PROVIDERS = ("CUDAExecutionProvider", "TensorrtExecutionProvider")
_LEVELS = {"on": "ORT_ENABLE_ALL", "off": "ORT_DISABLE_ALL"}
_FATAL_ONLY = 4


def _kernel_types(provider: str) -> dict[str, set[str]]:
    """The table from which docs/OperatorKernels.md is made. Empty for a provider that compiles graphs."""
    types: dict[str, set[str]] = defaultdict(set)
    for kernel in ort.capi._pybind_state.get_all_opkernel_def():
        first, last = kernel.version_range
        if kernel.provider == provider and not kernel.domain and first <= DEFAULT_OPSET <= last:
            types[kernel.op_name].update(kernel.type_constraints.get("T", ()))
    if provider == _CPU:
        # The CPU provider casts around a float32 kernel where it has none for float16.
        for names in types.values():
            if onnx_type("float32") in names:
                names.add(onnx_type("float16"))
    return types


def _run_bfloat16(session: Any, outputs: Sequence[str], feeds: Mapping[str, Array]) -> list[Array]:
    """`session.run` takes only NumPy's own types, so these go in and out as raw bytes."""
    dense = {name: np.array(values, order="C") for name, values in feeds.items()}
    tensors = {
        name: ort.OrtValue.ortvalue_from_numpy_with_onnx_type(values, onnx.TensorProto.BFLOAT16)
        if values.dtype.name == "bfloat16"
        else ort.OrtValue.ortvalue_from_numpy(values)
        for name, values in dense.items()
    }
    return [_as_array(tensor) for tensor in session.run_with_ort_values(outputs, tensors)]


def _as_array(tensor: Any) -> Array:
    if tensor.data_type() != onnx_type("bfloat16"):
        return np.asarray(tensor.numpy())
    size = 2 * prod(tensor.shape())
    data = ctypes.string_at(tensor.data_ptr(), size) if size else b""
    return np.frombuffer(data, numpy_dtype("bfloat16")).reshape(tensor.shape())


class OnnxRuntime(ModelBackend):
    features = ("axes", "constants", "layouts", "reruns")
    conventions = ONNX_CONVENTIONS
    cases_per_model = 64

    def __init__(self, target: str = _CPU, optimize: str = "on") -> None:
        self._provider = choose("target", target, ort.get_all_providers())
        self._level = getattr(ort.GraphOptimizationLevel, _LEVELS[choose("optimize", optimize, _LEVELS)])
        if target not in (available := ort.get_available_providers()):
            raise Unavailable(f"this build of ONNX Runtime has no {target}; it has {', '.join(available)}")
        self.device = "cuda" if target in _CUDA_PROVIDERS else "cpu"
        ort.disable_telemetry_events()
        ort.set_default_logger_severity(_FATAL_ONLY)
        self._kernels = _kernel_types(target)

    def describe(self) -> Mapping[str, str]:
        return {
            "device": self._provider,
            "version": ort.__version__,
            "proof": "the session lists no other provider"
            if self._provider == _CPU
            else "the session refuses to load if it places a node on the CPU",
        }

    def check(self, case: Case) -> None:
        check_onnx(case)
        dtype = case.dtypes[-1]
        if dtype == "bfloat16" and not hasattr(ort.OrtValue, "ortvalue_from_numpy_with_onnx_type"):
            raise UnsupportedTypes("this release of ONNX Runtime takes no bfloat16 from Python")
        for node_type in node_types(case) if self._kernels else ():
            if onnx_type(dtype) not in self._kernels[node_type]:
                raise UnsupportedTypes(f"{self._provider} lists no {node_type} kernel for {dtype}")

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        from opsweep.backends.engines.scripts.onnxruntime import script

        return script(case, inputs, self._provider, self._level.name)

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        model = OnnxModel(jobs)
        session = self._load(model.proto.SerializeToString())
        ran_on = session.get_providers()[0]
        if ran_on != self._provider:
            return [Fallback(f"{self._provider} did not start, and the session uses {ran_on}")] * len(jobs)
        run = partial(_run_bfloat16, session) if jobs[0][0].dtypes[-1] == "bfloat16" else session.run
        if model.earlier_feeds:
            run(model.outputs, model.earlier_feeds)
        return [Answer(output, ran_on) for output in run(model.outputs, model.feeds)]

    def _load(self, model: bytes) -> Any:
        options = ort.SessionOptions()
        options.graph_optimization_level = self._level
        options.intra_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        disabled = []
        if self._provider != _CPU:
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
            # Folding computes with the CPU's kernels, and leaves no node to tell of it.
            disabled.append("ConstantFolding")
        try:
            session = ort.InferenceSession(
                model, options, [self._provider], disabled_optimizers=disabled, enable_fallback=False
            )
        except Exception as error:
            if "assigned to the default CPU EP" in str(error):
                raise Fallback(f"{self._provider} leaves a node of this case to {_CPU}") from None
            raise
        session.disable_fallback()
        return session
