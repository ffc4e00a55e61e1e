"""The `cuda` backend: builds and launches the kernels in this folder."""

from collections.abc import Mapping
from typing import Any

import cupy
import numpy as np

from opsweep.backends.cuda.base import CudaBackend
from opsweep.backends.cuda.source import SOURCE_FILES, module_options, vector_width
from opsweep.backends.device.kernels import KernelLauncher
from opsweep.backends.device.launches import Launches

_BLOCK = 128
_DEFAULT_STREAM = 0
_POINTER_BYTES = 8


class CudaKernels(KernelLauncher, CudaBackend):
    def __init__(self, target: str = "0") -> None:
        super().__init__(target)
        self._source = "\n".join(map(self.read_source, SOURCE_FILES))

    def _vector_width(self, dtypes: tuple[str, ...]) -> int:
        return vector_width(dtypes)

    def _make_kernel(self, name: str, width: int, dtypes: tuple[str, ...]) -> Any:
        module = self.build(self._source, module_options(name, dtypes))
        return module.get_function("scalar_path" if width == 1 else "vector_path")

    def _enqueue(self, launches: Launches, kernels: Mapping[int, Any]) -> None:
        """Straight to the driver: a RawKernel takes longer to convert its arguments than to launch."""
        pointers = np.ascontiguousarray(launches.offsets + launches.buffers, np.uint64)
        rows = np.ascontiguousarray(np.hstack((pointers.view(np.uint8), launches.plans)))
        # The driver takes the address of a list, which holds the address of each argument.
        numbers = np.arange(len(rows))
        row_starts = rows.ctypes.data + rows.shape[1] * numbers
        addresses = row_starts[:, None] + _POINTER_BYTES * np.arange(len(launches.buffers) + 1)
        lists = addresses.ctypes.data + _POINTER_BYTES * addresses.shape[1] * numbers
        functions = {width: kernel.kernel.ptr for width, kernel in kernels.items()}
        blocks = -(-launches.leap_items // _BLOCK)
        launch_kernel = cupy.cuda.driver.launchKernel
        for width, count, arguments in zip(
            launches.widths.tolist(), blocks.tolist(), lists.tolist(), strict=True
        ):
            launch_kernel(functions[width], count, 1, 1, _BLOCK, 1, 1, 0, _DEFAULT_STREAM, arguments, 0)
