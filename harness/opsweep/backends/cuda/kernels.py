"""The `cuda` backend: builds and launches the kernels in this folder."""

import ctypes
import struct
from collections.abc import Sequence
from functools import cache
from typing import Any

import cupy
import numpy as np

from opsweep.backend import Result
from opsweep.backends.cuda.arguments import can_pack, pack_launches
from opsweep.backends.cuda.base import CudaBackend
from opsweep.backends.cuda.source import SOURCE_FILES, module_options, vector_width
from opsweep.backends.device.base import Tensor
from opsweep.backends.device.kernels import KernelLauncher
from opsweep.backends.device.layout import BatchLayout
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
        self.function = raw_kernel.kernel.ptr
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
        _launch_kernel(self.function, blocks, 1, 1, _BLOCK, 1, 1, 0, _DEFAULT_STREAM, self._parameters, 0)


class CudaKernels(KernelLauncher, CudaBackend):
    def __init__(self, target: str = "0") -> None:
        super().__init__(target)
        self._source = "\n".join(map(self.read_source, SOURCE_FILES))
        self._kernels: dict[tuple[str, int, tuple[str, ...]], _Kernel] = {}

    def _enqueue(self, case: Case, inputs: Sequence[Tensor], output: Tensor) -> None:
        launch = plan_launch(case, inputs, output, _width_for((output.dtype, *case.dtypes)))
        dtypes = tuple([tensor.dtype for tensor in launch.tensors])
        self._kernel(launch.kernel, launch.width, dtypes).enqueue(launch)

    def _launch_all(self, cases: Sequence[Case], layout: BatchLayout, buffer: int) -> dict[int, Result]:
        if type(self).launch is not KernelLauncher.launch or len(cases) == 1 or not can_pack(cases, layout):
            return super()._launch_all(cases, layout, buffer)
        dtypes = (layout.output_dtypes[0], *cases[0].dtypes)
        widths, leap_items, rows = pack_launches(cases, layout, buffer, _width_for(dtypes))
        name = "strided_copy" if len(dtypes) == 2 else cases[0].op
        functions = {width: self._kernel(name, width, dtypes).function for width in set(widths.tolist())}
        # The driver takes the address of a list, which holds the address of each argument.
        row_starts = rows.ctypes.data + rows.strides[0] * np.arange(len(rows))
        addresses = row_starts[:, None] + 8 * np.arange(len(dtypes) + 1)
        lists = addresses.ctypes.data + addresses.strides[0] * np.arange(len(rows))
        for width, blocks, parameters in zip(
            widths.tolist(), (-(-leap_items // _BLOCK)).tolist(), lists.tolist(), strict=True
        ):
            _launch_kernel(functions[width], blocks, 1, 1, _BLOCK, 1, 1, 0, _DEFAULT_STREAM, parameters, 0)
        return {}

    def _kernel(self, name: str, width: int, dtypes: tuple[str, ...]) -> _Kernel:
        """`dtypes` are the output's and then the inputs'."""
        if not (kernel := self._kernels.get((name, width, dtypes))):
            module = self.build(self._source, module_options(name, dtypes))
            function = module.get_function("scalar_path" if width == 1 else "vector_path")
            kernel = self._kernels[name, width, dtypes] = _Kernel(function, len(dtypes))
        return kernel
