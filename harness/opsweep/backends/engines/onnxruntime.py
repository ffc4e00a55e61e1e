"""ONNX Runtime, from 1.18, on one execution provider."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from opsweep.backend import Answer, Convention, Fallback, Result, Unavailable, UnsupportedTypes, choose
from opsweep.backends.engines.base import Job
from opsweep.backends.engines.onnx_backend import ONNX_CONVENTIONS, OnnxBackend, Run
from opsweep.backends.engines.onnx_probe import model_without_data
from opsweep.backends.engines.onnx_schemas import node_types, onnx_type
from opsweep.backends.engines.runners import onnxruntime as runner
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import dtype_of, output_dtype
from opsweep_cases.parse import parse_case

ort = runner.ort

_VERSION = tuple(map(int, ort.__version__.split(".")[:2]))
_CPU = "CPUExecutionProvider"
_WEBGPU = "WebGpuExecutionProvider"
_SHORT_NAMES = {"webgpu": _WEBGPU}
_DEVICES = {"CUDAExecutionProvider": "cuda", "TensorrtExecutionProvider": "cuda", _WEBGPU: "webgpu"}
_LEVELS = {"on": "ORT_ENABLE_ALL", "off": "ORT_DISABLE_ALL"}
_FATAL_ONLY = 4
# How a session fails that has a node for the CPU, and one that has a node for no provider.
_LEFT_TO_CPU = "assigned to the default CPU EP"
_NO_KERNEL = re.compile(
    r"Could not find an implementation for|Failed to find kernel|Provider type for \w+ node .* is not set"
)

_WGSL = "WebGPU Shading Language, Floating Point Evaluation"
_WEBGPU_CONVENTIONS = (
    *ONNX_CONVENTIONS,
    Convention(
        "subnormals-flush",
        f"{_WGSL}: subnormal inputs and outputs may be flushed to zero",
        dtypes=("float16", "float32"),
    ),
    # The language allows it everywhere, but only Pow needs it, so the others stay judged.
    Convention(
        "finite-math-only",
        f"{_WGSL}: a shader may assume that there is no overflow, infinity or NaN",
        ops=("pow",),
    ),
)


@cache
def _kernel_types(provider: str, opset: int) -> dict[str, set[str]]:
    """The table from which docs/OperatorKernels.md is made. Some providers are not in it."""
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
    opset = 22 if _VERSION >= (1, 22) else 21

    def __init__(self, target: str = _CPU, optimize: str = "on") -> None:
        choose("target", target, [*dict.fromkeys([*ort.get_all_providers(), _WEBGPU]), *_SHORT_NAMES])
        self._provider = provider = _SHORT_NAMES.get(target, target)
        self._level = _LEVELS[choose("optimize", optimize, _LEVELS)]
        if provider not in (available := ort.get_available_providers()):
            hint = "; the package onnxruntime-webgpu has it" * (provider == _WEBGPU)
            raise Unavailable(
                f"this build of ONNX Runtime has no {provider}, only {', '.join(available)}{hint}"
            )
        self.device = _DEVICES.get(provider, "cpu")
        ort.set_default_logger_severity(_FATAL_ONLY)
        self._lacks: dict[tuple[str, ...], bool] = {}
        if provider == _WEBGPU:
            self.conventions = _WEBGPU_CONVENTIONS
            # The provider looks for its adapter when the first model loads.
            if failure := self._failure_to_load(parse_case("add/float32/1,1")):
                raise Unavailable(f"{provider} does not start; on Linux it needs a Vulkan driver: {failure}")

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
        dtype, is_cpu = dtype_of(case), self._provider == _CPU
        takes_bfloat16 = hasattr(ort.OrtValue, "ortvalue_from_numpy_with_onnx_type")
        if "bfloat16" in (dtype, output_dtype(case)) and not takes_bfloat16:
            raise UnsupportedTypes("this release of ONNX Runtime takes no bfloat16 from Python")
        kernels = _kernel_types(self._provider, self._opset_for(case))
        for node_type in node_types(case) if kernels else ():
            # The table lists each input's types apart, and a kernel may have only some of their mixes.
            is_doubtful = is_cpu or onnx_type(dtype) not in kernels[node_type]
            if is_doubtful and self._lacks_kernel(case):
                raise UnsupportedTypes(f"{self._provider} lists no {node_type} kernel for {dtype}")

    def _lacks_kernel(self, case: Case) -> bool:
        """The table does not settle it: a node without a kernel may run as its function body."""
        key = (*node_types(case), *case.dtypes, output_dtype(case), str(self._opset_for(case)))
        if key not in self._lacks:
            failure = self._failure_to_load(case)
            lacks = _LEFT_TO_CPU in failure or bool(_NO_KERNEL.search(failure))
            if failure and not lacks:
                # This case stops before a kernel is looked for, so it says nothing of the others.
                return False
            self._lacks[key] = lacks
        return self._lacks[key]

    def _failure_to_load(self, case: Case) -> str:
        """Without optimization, so that only the types decide."""
        model = model_without_data(case, self._opset_for(case))
        try:
            runner.Runner(model.proto.SerializeToString(), self._provider, _LEVELS["off"])
        except Exception as error:
            return str(error)
        return ""

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        return self._runner_script(case, inputs, runner, lambda model: (self._provider, self._level))

    def load(self, model: bytes) -> Run:
        try:
            return runner.Runner(model, self._provider, self._level)
        except LookupError as error:
            raise Fallback(str(error)) from None
        except Exception as error:
            # Where the CPU has no kernel either, the session fails before it looks for nodes on the CPU.
            if _LEFT_TO_CPU in str(error) or (self._provider != _CPU and _NO_KERNEL.search(str(error))):
                raise Fallback(f"{self._provider} leaves a node of this case to {_CPU}") from None
            raise

    def _results(self, loaded: Any, jobs: Sequence[Job], outputs: Sequence[Any]) -> Sequence[Result]:
        return [Answer(output, self._provider) for output in outputs]
