"""ONNX Runtime, from 1.18, on one execution provider."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from opsweep.backend import Answer, Fallback, Result, Unavailable, UnsupportedTypes, choose
from opsweep.backends.engines.base import Job
from opsweep.backends.engines.onnx_backend import OnnxBackend, Run
from opsweep.backends.engines.onnx_lowering import node_types, onnx_type
from opsweep.backends.engines.runners import onnxruntime as runner
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import dtype_of, output_dtype

ort = runner.ort

_CPU = "CPUExecutionProvider"
_CUDA_PROVIDERS = ("CUDAExecutionProvider", "TensorrtExecutionProvider")
_LEVELS = {"on": "ORT_ENABLE_ALL", "off": "ORT_DISABLE_ALL"}
_FATAL_ONLY = 4


def _kernel_types(provider: str, opset: int) -> dict[str, set[str]]:
    """The table from which docs/OperatorKernels.md is made. Empty for a provider that compiles graphs."""
    types: dict[str, set[str]] = defaultdict(set)
    for kernel in ort.capi._pybind_state.get_all_opkernel_def():
        first, last = kernel.version_range
        if kernel.provider == provider and not kernel.domain and first <= opset <= last:
            types[kernel.op_name].update(
                kernel.type_constraints.get("T") or kernel.type_constraints.get("T1", ())
            )
    if provider == _CPU:
        # The CPU provider casts around a float32 kernel where it has none for float16.
        for names in types.values():
            if onnx_type("float32") in names:
                names.add(onnx_type("float16"))
    return types


class OnnxRuntime(OnnxBackend):
    features = (*OnnxBackend.features, "layouts")
    cases_per_model = 64

    def __init__(self, target: str = _CPU, optimize: str = "on") -> None:
        self._provider = choose("target", target, ort.get_all_providers())
        self._level = _LEVELS[choose("optimize", optimize, _LEVELS)]
        if target not in (available := ort.get_available_providers()):
            raise Unavailable(f"this build of ONNX Runtime has no {target}; it has {', '.join(available)}")
        self.device = "cuda" if target in _CUDA_PROVIDERS else "cpu"
        ort.set_default_logger_severity(_FATAL_ONLY)
        self._kernels = _kernel_types(target, self.opset)

    def describe(self) -> Mapping[str, str]:
        return {
            "device": self._provider,
            "version": ort.__version__,
            "proof": "the session lists no other provider"
            if self._provider == _CPU
            else "the session refuses to load if it places a node on the CPU",
        }

    def check(self, case: Case) -> None:
        super().check(case)
        dtype = dtype_of(case)
        takes_bfloat16 = hasattr(ort.OrtValue, "ortvalue_from_numpy_with_onnx_type")
        if "bfloat16" in (dtype, output_dtype(case)) and not takes_bfloat16:
            raise UnsupportedTypes("this release of ONNX Runtime takes no bfloat16 from Python")
        for node_type in node_types(case) if self._kernels else ():
            if onnx_type(dtype) not in self._kernels[node_type]:
                raise UnsupportedTypes(f"{self._provider} lists no {node_type} kernel for {dtype}")

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        return self._runner_script(case, inputs, runner, lambda model: (self._provider, self._level))

    def load(self, model: bytes) -> Run:
        try:
            return runner.Runner(model, self._provider, self._level)
        except LookupError as error:
            raise Fallback(str(error)) from None
        except Exception as error:
            if "assigned to the default CPU EP" in str(error):
                raise Fallback(f"{self._provider} leaves a node of this case to {_CPU}") from None
            raise

    def _results(self, loaded: Any, jobs: Sequence[Job], outputs: Sequence[Any]) -> Sequence[Result]:
        return [Answer(output, self._provider) for output in outputs]
