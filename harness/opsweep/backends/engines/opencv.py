"""OpenCV's dnn module, 4.6 to 5.1, through its ONNX importer."""

import ctypes
import os
import re
import traceback
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from opsweep.backend import (
    Answer,
    Convention,
    Fallback,
    Result,
    Unavailable,
    Unsupported,
    UnsupportedTypes,
    choose,
)
from opsweep.backends.cache import cache_folder
from opsweep.backends.engines.base import Job
from opsweep.backends.engines.onnx_backend import ONNX_CONVENTIONS, OnnxBackend, Run
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array, numpy_dtype
from opsweep_cases.operators import output_dtype, output_shape

# Read when the library loads. It would log each exception that it also raises.
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")

from opsweep.backends.engines.opencv_4 import OPSET_4X, check_4x, opset_4x
from opsweep.backends.engines.runners import opencv as runner

cv2, _IS_4X = runner.cv2, runner.IS_4X
# 5.0 has both engines; 5.1 only the graph engine, which takes no OpenCL target.
_ENGINE_CLASSIC: Any = getattr(cv2.dnn, "ENGINE_CLASSIC", None)
_DEVICE_VARIABLE = "OPENCV_OPENCL_DEVICE"
# Any other layer computes on the CPU, though dump() says OCL.
_LAYERS_WITH_OPENCL = {"Eltwise", "Flatten", "Identity", "PReLU", "Power", "ReLU", "Reshape", "Slice"}


class _Target(NamedTuple):
    target: int
    label: str  # as Net.dump() spells the backend and the target


_TARGETS = {
    "cpu": _Target(cv2.dnn.DNN_TARGET_CPU, "OCV/CPU"),
    "opencl": _Target(cv2.dnn.DNN_TARGET_OPENCL, "OCV/OCL"),
    "cuda": _Target(cv2.dnn.DNN_TARGET_CUDA, "CUDA/CUDA"),
}


def layers_in_dump(dump: str) -> Iterator[tuple[int, str, str]]:
    """Each layer's case number, type and target, from the classic engine's Net.dump()."""
    for box, label in re.findall(r'\[label="(.*?)([A-Z]+/[A-Z0-9_]+)\\n ?}?"', dump):
        for number, layer_type in re.findall(r"\b[cy](\d+)(?![^\W_])[^\\|]*\\n(\w+)\\n", box):
            if layer_type != "Const":
                yield int(number), layer_type, label


def _device_name(target: str) -> str:
    if target == "opencl":
        os.environ.setdefault("OPENCV_OPENCL_CACHE_DIR", str(cache_folder("opencv")))
        if not (cv2.ocl.haveOpenCL() and cv2.ocl.useOpenCL()):
            raise Unavailable("OpenCV finds no OpenCL device; OPENCV_OPENCL_DEVICE picks one that is no GPU")
        return str(cv2.ocl.Device.getDefault().name())
    if target == "cuda":
        if cv2.dnn.DNN_TARGET_CUDA not in cv2.dnn.getAvailableTargets(cv2.dnn.DNN_BACKEND_CUDA):
            raise Unavailable(
                "this OpenCV has no CUDA target; it needs a GPU and a build with OPENCV_DNN_CUDA"
            )
        # The binding leaves out DeviceInfo.name(), so the driver is asked.
        name = ctypes.create_string_buffer(256)
        number = cv2.cuda.getDevice()
        ctypes.CDLL("libcuda.so.1").cuDeviceGetName(name, len(name), number)
        return name.value.decode() or f"CUDA device {number}"
    return "CPU"


class OpenCV(OnnxBackend):
    features = (*OnnxBackend.features, "layouts")
    opset = OPSET_4X if _IS_4X else 22
    conventions: Sequence[Convention] = (
        *ONNX_CONVENTIONS,
        Convention(
            "subnormals-flush",
            "OpenCV, modules/dnn/src/net_impl.cpp: forward() runs in an FPDenormalsIgnoreHintScope",
            dtypes=("bfloat16", "float32", "float64"),
        ),
    )

    def __init__(self, target: str = "cpu") -> None:
        self.device = choose("target", target, _TARGETS)
        self._target = _TARGETS[target]
        self._device_name = _device_name(target)
        self._is_classic = _IS_4X or (_ENGINE_CLASSIC is not None and target != "cpu")
        if self._is_classic and target == "cuda":
            # Every layer of a pass ran on the GPU, which the processor's flushing does not reach.
            self.conventions = ONNX_CONVENTIONS

    def describe(self) -> Mapping[str, str]:
        description = {"device": self._device_name, "version": cv2.__version__}
        # A layer whose OpenCL kernel fails, or declines a case, computes on the CPU and says nothing.
        if self._is_classic and self.device != "opencl":
            description["proof"] = "Net.dump() names each layer's target"
        elif not self._is_classic and self.device != "cuda":
            description["proof"] = "each layer's preferableTarget, after the run"
        return description

    def check(self, case: Case) -> None:
        if _IS_4X:
            check_4x(case)
            return
        super().check(case)
        if "bfloat16" in (*case.dtypes, output_dtype(case)) and not hasattr(cv2, "setUseExactNumpyDtypes"):
            raise UnsupportedTypes("this release of OpenCV takes no bfloat16 from Python")

    def _opset_for(self, case: Case) -> int:
        return opset_4x(case) if _IS_4X else super()._opset_for(case)

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        device = os.environ.get(_DEVICE_VARIABLE) if self.device == "opencl" else None
        head = f"import os\n\nos.environ.setdefault({_DEVICE_VARIABLE!r}, {device!r})\n\n" if device else ""
        return head + self._runner_script(case, inputs, runner, self._arguments)

    def _arguments(self, model: bytes) -> tuple[dict[str, int], str, bool]:
        outputs = onnx.load_from_string(model).graph.output
        ranks = {each.name: len(each.type.tensor_type.shape.dim) for each in outputs}
        return ranks, self.device, self._is_classic and not _IS_4X

    def load(self, model: bytes) -> Run:
        return runner.Runner(model, *self._arguments(model))

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        try:
            return super().run_model(jobs)
        except Exception as error:
            # An error outlives its net, and each CUDA net that a traceback kept would hold GPU memory.
            traceback.clear_frames(error.__traceback__)
            raise

    def _results(self, loaded: Any, jobs: Sequence[Job], outputs: Sequence[Any]) -> Sequence[Result]:
        return [
            place if isinstance(place, Fallback) else _read(case, output, place)
            for (case, _), output, place in zip(
                jobs, outputs, self._places(loaded.net, len(jobs)), strict=True
            )
        ]

    def _places(self, net: Any, count: int) -> Sequence[str | Fallback]:
        """Where each case ran; "" if OpenCV does not tell."""
        if self._is_classic:
            layers = defaultdict(list)
            for number, layer_type, label in layers_in_dump(net.dump()):
                layers[number].append((layer_type, label))
            return [self._classic_place(layers[number]) for number in range(count)]
        if self.device == "cuda":
            return [""] * count  # the graph engine keeps its CUDA executors out of Python's sight
        # It gives one target to a whole graph, and works on the CPU where folding leaves no layer.
        target = net.getLayer(0).preferableTarget if net.getLayerNames() else cv2.dnn.DNN_TARGET_CPU
        label = next(each.label for each in _TARGETS.values() if each.target == target)
        return [label if label == self._target.label else Fallback(f"the graph ran on {label}")] * count

    def _classic_place(self, layers: Sequence[tuple[str, str]]) -> str | Fallback:
        for layer_type, label in layers:
            if label != self._target.label:
                return Fallback(f"the {layer_type} layer ran on the CPU ({label} in Net.dump())")
            if self.device == "opencl" and layer_type not in _LAYERS_WITH_OPENCL:
                return Fallback(f"the {layer_type} layer has no OpenCL kernel, and ran on the CPU")
        if self.device != "cpu" and not layers:
            return Fallback("the importer folded this case on the CPU")
        return "" if self.device == "opencl" else self._target.label


def _read(case: Case, output: Array | None, ran_on: str) -> Result:
    if output is None:
        if 0 in output_shape(case):
            return Unsupported("this release gives None for an empty output, so its shape cannot be judged")
        return Answer(np.empty(0, numpy_dtype(output_dtype(case))), ran_on)
    return Answer(output, ran_on)
