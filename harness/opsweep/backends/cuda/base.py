"""The base class for a backend whose kernels run on a CUDA device."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

import cupy

from opsweep.backend import BadOption, Unavailable
from opsweep.backends.cache import cache_folder
from opsweep.backends.device.base import DeviceBackend
from opsweep_cases.dtypes import Array


def _dotted(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"


def _model(gpu: int) -> str:
    return str(cupy.cuda.runtime.getDeviceProperties(gpu)["name"].decode())


def need_compiler() -> None:
    """The driver alone lets CuPy start, and then every kernel fails to build."""
    try:
        cupy.cuda.nvrtc.getVersion()
    except Exception as error:
        raise Unavailable(
            f"CuPy finds no CUDA Toolkit ({error}); opsweep's cuda12 and cuda13 extras install what it needs"
        ) from None


class CudaBackend(DeviceBackend):
    """Define `launch`, and launch on the default stream. `target` is a GPU's number."""

    device = "cuda"

    def __init__(self, target: str = "0") -> None:
        if not target.isdecimal():
            raise BadOption(f"target is a GPU's number, not {target!r}")
        try:
            count = cupy.cuda.runtime.getDeviceCount()
        except cupy.cuda.runtime.CUDARuntimeError as error:
            raise Unavailable(f"CuPy finds no NVIDIA GPU with a working driver ({error})") from None
        if int(target) >= count:
            raise Unavailable(f"there is no GPU {target}; CuPy finds {count}")
        self._gpu = cupy.cuda.Device(int(target))
        self._gpu.use()
        self._gpu.synchronize()
        self._arena: Any = None
        self._finished = cupy.cuda.Event(block=True, disable_timing=True)
        # Only those of one model, so that what the report says of the device holds for all.
        self.shared_targets = [str(n) for n in range(count) if _model(n) == _model(self._gpu.id)]

    def describe(self) -> Mapping[str, str]:
        return {
            "device": _model(self._gpu.id),
            "driver": f"CUDA {_dotted(cupy.cuda.runtime.driverGetVersion())}",
            "version": cupy.__version__,
        }

    def build(self, source: str, options: Sequence[str] = ()) -> Any:
        """A cupy.RawModule. Unlike CuPy's own compiler route, this one does not flush subnormals."""
        recipe = (source, tuple(options), self._gpu.compute_capability, cupy.cuda.nvrtc.getVersion())
        path = cache_folder("cuda") / f"{hashlib.sha256(repr(recipe).encode()).hexdigest()}.cubin"
        if not path.exists():
            with self.building("a CUDA module"):
                binary, _ = cupy.cuda.compiler.compile_using_nvrtc(source, tuple(options))
            # Other workers may be building the same module.
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(binary)
            partial.replace(path)
        return cupy.RawModule(path=str(path))

    def _upload(self, image: Array) -> int:
        if self._arena is None or len(self._arena) < len(image):
            self._arena = None
            self._arena = cupy.empty(len(image), cupy.uint8)
        self._arena.data.copy_from_host(image.ctypes.data, len(image))
        return int(self._arena.data.ptr)

    def _download(self, image: Array) -> None:
        # Asleep, since a worker that spins while others have the GPU takes a core from them.
        self._finished.record()
        self._finished.synchronize()
        self._gpu.synchronize()
        self._arena.data.copy_to_host(image.ctypes.data, len(image))
