"""The `cuda` backend: builds and launches the kernels in this folder."""

import ctypes
import struct
from collections.abc import Sequence
from functools import cache
from typing import Any

import cupy

from opsweep.backends.cuda.base import CudaBackend
from opsweep.backends.cuda.source import SOURCE_FILES, module_options, vector_width
from opsweep.backends.device.base import Tensor
from opsweep.backends.device.kernels import KernelLauncher
from opsweep.backends.device.planner import PLAN_BYTES, Launch, plan_launch
from opsweep_cases.case import Case

_BLOCK = 128
_DEFAULT_STREAM = 0

_launch_kernel = cupy.cuda.driver.launchKernel
_width_for = cache(vector_width)


class _Kernel:
    """Goes straight to the driver: a RawKernel takes longer to convert its arguments than to launch."""

    def __init__(self, raw_kernel: Any, tensor_count: int) -> None:
        self._raw_kernel = raw_kernel  # keeps the module loaded
        self._function = raw_kernel.kernel.ptr
        self._layout = struct.Struct(f"={tensor_count}Q{PLAN_BYTES}s")
        self._values = ctypes.create_string_buffer(self._layout.size)
        addresses = [ctypes.addressof(self._values) + 8 * number for number in range(tensor_count + 1)]
        self._addresses = (ctypes.c_void_p * len(addresses))(*addresses)
        self._parameters = ctypes.addressof(self._addresses)

    def enqueue(self, launch: Launch) -> None:
        pointers = [tensor.buffer + tensor.offset for tensor in launch.tensors]
        # The driver has copied the values by the time that it returns.
        self._layout.pack_into(self._values, 0, *pointers, launch.plan)
        blocks = -(-launch.leap_items // _BLOCK)
        _launch_kernel(self._function, blocks, 1, 1, _BLOCK, 1, 1, 0, _DEFAULT_STREAM, self._parameters, 0)


class CudaKernels(KernelLauncher, CudaBackend):
    def __init__(self, target: str = "0") -> None:
        super().__init__(target)
        self._source = "\n".join(map(self.read_source, SOURCE_FILES))
        self._kernels: dict[tuple[str, int, tuple[str, ...], str], _Kernel] = {}

    def _enqueue(self, case: Case, inputs: Sequence[Tensor], output: Tensor) -> None:
        launch = plan_launch(case, inputs, output, _width_for((output.dtype, *case.dtypes)))
        key = (launch.kernel, launch.width, case.dtypes, output.dtype)
        if not (kernel := self._kernels.get(key)):
            kernel = self._kernels[key] = self._make_kernel(launch)
        kernel.enqueue(launch)

    def _make_kernel(self, launch: Launch) -> _Kernel:
        dtypes = [tensor.dtype for tensor in launch.tensors]
        module = self.build(self._source, module_options(launch.kernel, dtypes))
        return _Kernel(
            module.get_function("scalar_path" if launch.width == 1 else "vector_path"), len(dtypes)
        )
