"""The built-in backends. Each is imported only in its own worker."""

from typing import NamedTuple


class BuiltIn(NamedTuple):
    location: str
    install: str


def _engine(name: str, class_name: str) -> BuiltIn:
    return BuiltIn(f"opsweep.backends.engines.{name}:{class_name}", f"install opsweep's {name} extra")


_NEEDS_CUPY = (
    "install opsweep's cuda12 or cuda13 extra, and run on a machine with an NVIDIA GPU and its driver"
)

BUILT_IN = {
    "numpy": BuiltIn("opsweep.backends.array_library:NumPy", "install numpy"),
    "opencl": BuiltIn("opsweep.backends.opencl.kernels:OpenCLKernels", "install pyopencl"),
    "cuda": BuiltIn("opsweep.backends.cuda.kernels:CudaKernels", _NEEDS_CUPY),
    "cupy": BuiltIn("opsweep.backends.cuda.ufuncs:CuPy", _NEEDS_CUPY),
    "onnxruntime": _engine("onnxruntime", "OnnxRuntime"),
    "opencv": _engine("opencv", "OpenCV"),
    "openvino": _engine("openvino", "OpenVINO"),
    "litert": _engine("litert", "LiteRT"),
    "ncnn": _engine("ncnn", "Ncnn"),
    "torch": _engine("torch", "Torch"),
    "jax": _engine("jax", "Jax"),
    "tract": _engine("tract", "Tract"),
    "mnn": _engine("mnn", "MNN"),
    "array-api": BuiltIn("opsweep.backends.array_api:ArrayApi", "install the library that module= names"),
}
# The option, and its value, with which a backend runs each node as it is written.
WITHOUT_OPTIMISER = {
    "onnxruntime": ("optimize", "off"),
    "litert": ("delegate", "off"),
    "torch": ("compile", "off"),
    "jax": ("compile", "off"),
}
DEFAULT_BACKENDS = ("numpy", "opencl", "cuda", "cupy")
# CuPy has faults in the newer operators, which must not turn a run red that never asked for it.
FIRST_CASES_UNLESS_NAMED = ("cupy",)
