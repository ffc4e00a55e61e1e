"""OpenVINO, through its own operators or through its ONNX reader."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from opsweep.backend import Answer, Convention, Fallback, Result, Unavailable, UnsupportedTypes, choose
from opsweep.backends.engines.base import Job, Lowered, declaration
from opsweep.backends.engines.expressions import function_of
from opsweep.backends.engines.onnx_backend import OnnxBackend, Run
from opsweep.backends.engines.openvino_lowering import TABLE, check_native, lower, may_spoil_a_model
from opsweep.backends.engines.runners import openvino as runner
from opsweep.backends.engines.runners import openvino_native
from opsweep.backends.engines.runners.reruns import resized
from opsweep.backends.engines.scripts import script_of
from opsweep.vector_level import onednn_vector_level
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import output_dtype, output_shape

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
    Convention(
        "vector-slope-follows-channels",
        "OpenVINO operation specification, PReLU-1: a 1-D slope as long as axis 1 applies per channel",
        ops=("prelu",),
    ),
)
_FOLDED = "constant folding"
# A kernel's stray access, as OpenCL drivers report it.
_DEVICE_FAULT = re.compile(r"CL_OUT_OF_RESOURCES|\bcl(?!Build)[A-Z]\w+")


class OpenVINO(OnnxBackend):
    cases_per_model = 128
    opset = 22

    def __init__(self, target: str = "CPU", route: str = "native") -> None:
        self._target = choose("target", target, ("CPU", "GPU"))
        self._core = runner.CORE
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
            self.device = "opencl"
            # Each case brings a kernel to compile, and a fault wastes those of the whole model.
            self.cases_per_model = 16
        # The CPU plugin converts float16 itself; the GPU's kernels need the driver's cl_khr_fp16.
        capabilities = self._core.get_property(target, "OPTIMIZATION_CAPABILITIES")
        self._takes_float16 = target == "CPU" or "FP16" in capabilities
        self._has_compiled = False
        self._fault: RuntimeError | None = None
        self._is_native = choose("route", route, ("native", "onnx")) == "native"
        self.features = ("constants", "reruns") if self._is_native else OnnxBackend.features
        if self._is_native:
            self.supported_operators, self.conventions = declaration(TABLE), _NATIVE_CONVENTIONS

    def _started(self, location: str, options: Mapping[str, str]) -> Mapping[str, str]:
        """The native route runs without the onnx package."""
        return {} if self._is_native else super()._started(location, options)

    def describe(self) -> Mapping[str, str]:
        description = {
            "device": self._device_name,
            "version": runner.ov.get_version(),
            "proof": "each compiled model's EXECUTION_DEVICES, and its runtime graph",
        }
        level = onednn_vector_level() if self._target == "CPU" else ""
        return {**description, "vector_level": level} if level else description

    def check(self, case: Case) -> None:
        if "float16" in (*case.dtypes, output_dtype(case)) and not self._takes_float16:
            raise UnsupportedTypes("FP16 is not among the device's OPTIMIZATION_CAPABILITIES")
        if self._is_native:
            check_native(case)
        else:
            super().check(case)

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        if not self._is_native:
            return self._runner_script(case, inputs, runner, lambda model: (self._target, self._config))
        run = [
            "net = Network()",
            f"output = {lower(case)}",
            f"runner = Runner(net.model(output), {self._target!r}, {self._config!r})",
            *["runner(net.feeds | net.earlier_feeds)  # it meets other shapes first"]
            * bool(case.variant.after),
            "return runner(net.feeds)[0]",
        ]
        return script_of(case, [runner, openvino_native], run=run)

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
        return self._is_native and may_spoil_a_model(case)

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        if self._fault:
            # OpenVINO warns that any further call may hang. The driver starts a new worker.
            raise self._fault.with_traceback(None)
        try:
            return self._run_native(jobs) if self._is_native else super().run_model(jobs)
        except RuntimeError as error:
            if self._has_compiled and _DEVICE_FAULT.search(str(error)):
                self._fault = error
            raise

    def _run_native(self, jobs: Sequence[Job]) -> Sequence[Result]:
        net = openvino_native.Network()
        nodes = [
            function_of("net, inputs, resized", lower(case), openvino_native)(net, inputs, resized)
            for case, inputs in jobs
        ]
        lowered = Lowered[str]()
        lowered.feeds, lowered.earlier_feeds = net.feeds, net.earlier_feeds
        loaded = self.load(net.model(*nodes))
        return self._results(loaded, jobs, lowered.run(loaded))

    def load(self, model: Any) -> Run:
        self._has_compiled = False
        with self.building("an OpenVINO model"):
            loaded = runner.Runner(model, self._target, self._config)
        self._has_compiled = True
        if (ran_on := _devices(loaded.compiled)).partition(".")[0] != self._target:
            raise Fallback(f"OpenVINO ran it on {ran_on}")
        return loaded

    def _results(self, loaded: Any, jobs: Sequence[Job], outputs: Sequence[Any]) -> Sequence[Result]:
        ran_on, folded = _devices(loaded.compiled), _folded_outputs(loaded.compiled)
        return [Answer(output, _FOLDED if folded[n] else ran_on) for n, output in enumerate(outputs)]


def _devices(compiled: Any) -> str:
    devices = compiled.get_property("EXECUTION_DEVICES")
    return devices if isinstance(devices, str) else ",".join(devices)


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
