"""The built-in backends. Each is imported only in its own worker."""

from typing import NamedTuple


class BuiltIn(NamedTuple):
    location: str
    install: str


_NEEDS_CUPY = (
    "install opsweep's cuda12 or cuda13 extra, and run on a machine with an NVIDIA GPU and its driver"
)

BUILT_IN = {
    "numpy": BuiltIn("opsweep.backends.array_library:NumPy", "install numpy"),
    "opencl": BuiltIn("opsweep.backends.opencl.kernels:OpenCLKernels", "install pyopencl"),
    "cuda": BuiltIn("opsweep.backends.cuda.kernels:CudaKernels", _NEEDS_CUPY),
    "cupy": BuiltIn("opsweep.backends.cuda.ufuncs:CuPy", _NEEDS_CUPY),
}
DEFAULT_BACKENDS = ("numpy", "opencl", "cuda", "cupy")
