"""OpenVINO, through its own operators or through its ONNX reader."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from opsweep.backend import Answer, Convention, Fallback, Result, Unavailable, UnsupportedTypes, choose
from opsweep.backends.engines.base import Job, ModelBackend
from opsweep.backends.engines.openvino_lowering import NativeModel, check_native
from opsweep.backends.engines.openvino_runtime import array_of, ov, tensor_of
from opsweep.backends.geometry import output_shape, slices_of
from opsweep.vector_level import onednn_vector_level
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.slices import positions_of

_NATIVE_CONVENTIONS = (
    Convention(
        "integer-division-floors",
        "OpenVINO operation specification, Divide-1: pythondiv, true by default, asks for floor division",
        ops=("div", "chain"),
    ),
    Convention(
        "backward-start-clamps-to-zero",
        "OpenVINO operation specification, StridedSlice-1: going backward, a begin is clamped to [0, n-1]",
        ops=("strided_slice", "chain"),
    ),
)
_FOLDED = "constant folding"
# A kernel's stray access, as OpenCL drivers report it.
_DEVICE_FAULT = re.compile(r"CL_OUT_OF_RESOURCES|\bcl(?!Build)[A-Z]\w+")


class OpenVINO(ModelBackend):
    def __init__(self, target: str = "CPU", route: str = "native") -> None:
        self._target = choose("target", target, ("CPU", "GPU"))
        self._core = ov.Core()
        try:
            self._device_name = self._core.get_property(target, "FULL_DEVICE_NAME").strip()
        except RuntimeError as error:
            found = ", ".join(self._core.available_devices)
            raise Unavailable(f"OpenVINO finds no {target} device, only {found}") from error
        # Left alone, OpenVINO computes float32 models in 16 bits wherever the hardware can.
        self._config: dict[str, Any] = {"EXECUTION_MODE_HINT": "ACCURACY", "INFERENCE_PRECISION_HINT": "f32"}
        if target == "CPU":
            # Pinning would put every worker on the same core.
            self._config.update(INFERENCE_NUM_THREADS=1, ENABLE_CPU_PINNING=False)
        else:
            # Each case brings a kernel to compile, and a fault wastes those of the whole model.
            self.cases_per_model = 16
        # The CPU plugin converts float16 itself; the GPU's kernels need the driver's cl_khr_fp16.
        capabilities = self._core.get_property(target, "OPTIMIZATION_CAPABILITIES")
        self._takes_float16 = target == "CPU" or "FP16" in capabilities
        self._fault: RuntimeError | None = None
        self.features = ("constants", "reruns")
        self.conventions = _NATIVE_CONVENTIONS
        self._onnx = None
        if choose("route", route, ("native", "onnx")) == "onnx":
            # Imported late: the native route runs without the onnx package.
            from opsweep.backends.engines import onnx_lowering

            self._onnx = onnx_lowering
            self.features += ("axes",)
            self.conventions = onnx_lowering.ONNX_CONVENTIONS

    def describe(self) -> Mapping[str, str]:
        description = {
            "device": self._device_name,
            "version": ov.get_version(),
            "proof": "each compiled model's EXECUTION_DEVICES, and its runtime graph",
        }
        level = onednn_vector_level() if self._target == "CPU" else ""
        return {**description, "vector_level": level} if level else description

    def check(self, case: Case) -> None:
        if "float16" in case.dtypes and not self._takes_float16:
            raise UnsupportedTypes("FP16 is not among the device's OPTIMIZATION_CAPABILITIES")
        if self._onnx:
            self._onnx.check_onnx(case)
        else:
            check_native(case)

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        from opsweep.backends.engines.scripts.openvino import script

        return script(case, inputs, self._target, self._config, onnx=bool(self._onnx))

    def run_batch(self, cases: Sequence[Case], inputs: Sequence[Sequence[Array]]) -> Iterator[Result]:
        alone = [self._needs_own_model(case) for case in cases]
        shared = [number for number, is_alone in enumerate(alone) if not is_alone]
        packed = super().run_batch([cases[n] for n in shared], [inputs[n] for n in shared])
        for case, arrays, is_alone in zip(cases, inputs, alone, strict=True):
            yield next(super().run_batch([case], [arrays]) if is_alone else packed)

    def _needs_own_model(self, case: Case) -> bool:
        # One tensor of rank 7 moves a whole GPU model to the code for dynamic shapes, with faults of its own.
        if self._target == "GPU" and max(map(len, (*case.shapes, output_shape(case)))) > 6:
            return True
        return not self._onnx and _may_spoil_a_model(case)

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        if self._fault:
            # OpenVINO warns that any further call may hang. The driver starts a new worker.
            raise self._fault.with_traceback(None)
        lowered: Any = self._onnx.OnnxModel(jobs) if self._onnx else NativeModel(jobs)
        with self.building("an OpenVINO model"):
            model = self._core.read_model(lowered.proto.SerializeToString()) if self._onnx else lowered.model
            compiled = self._core.compile_model(model, self._target, self._config)
        devices = compiled.get_property("EXECUTION_DEVICES")
        ran_on = devices if isinstance(devices, str) else ",".join(devices)
        if ran_on.partition(".")[0] != self._target:
            return [Fallback(f"OpenVINO ran it on {ran_on}")] * len(jobs)
        request = compiled.create_infer_request()
        try:
            if lowered.earlier_feeds:
                _infer(request, lowered.earlier_feeds)
            _infer(request, lowered.feeds)
        except RuntimeError as error:
            if _DEVICE_FAULT.search(str(error)):
                self._fault = error
            raise
        return [
            Answer(array_of(tensor), _FOLDED if is_folded else ran_on)
            for tensor, is_folded in zip(request.output_tensors, _folded_outputs(compiled), strict=True)
        ]


def _folded_outputs(compiled: Any) -> list[bool]:
    """For each output, whether compiling worked it out: in the graph that runs, no input leads to it."""
    graph = compiled.get_runtime_model()
    fed = {node.get_name() for node in graph.get_parameters()}
    for node in graph.get_ordered_ops():
        if any(source.get_node().get_name() in fed for source in node.input_values()):
            fed.add(node.get_name())
    # The GPU plugin reorders the results, adds to their names, and leaves out those that it folded.
    names = {
        n.get_friendly_name().removesuffix("_result") for n in graph.get_results() if n.get_name() in fed
    }
    return [output.get_node().get_friendly_name() not in names for output in compiled.outputs]


def _may_spoil_a_model(case: Case) -> bool:
    """Compiling such a slice reads stray memory and only sometimes raises: a neighbour would be blamed."""
    return any(
        position.ellipsis_mask and (position.new_axis_mask or position.shrink_axis_mask)
        for params in slices_of(case)
        for position in positions_of(params)
    )


def _infer(request: Any, feeds: Mapping[str, Array]) -> None:
    for number, values in enumerate(feeds.values()):
        request.set_input_tensor(number, tensor_of(values))
    request.start_async()
    request.wait()
