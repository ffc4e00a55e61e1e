"""The `cuda` backend: builds and launches the kernels in this folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import cupy
import numpy as np

from opsweep.backends.cuda.base import CudaBackend, need_compiler
from opsweep.backends.cuda.source import SOURCE_FILES, module_options, vector_width
from opsweep.backends.device.kernels import KernelLauncher
from opsweep.backends.device.launches import Launches

_BLOCK = 128
# In one stream, the GPU spends longer waiting for each small kernel to end than the host takes to launch it.
_STREAMS = 16
_LEAST_PER_STREAM = 8
_POINTER_BYTES = 8


class CudaKernels(KernelLauncher, CudaBackend):
    def __init__(self, target: str = "0") -> None:
        super().__init__(target)
        need_compiler()
        self._source = "\n".join(map(self.read_source, SOURCE_FILES))
        self._streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(_STREAMS)]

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
        calls = zip(launches.widths.tolist(), blocks.tolist(), lists.tolist(), strict=True)
        with self._side_by_side(len(rows)) as streams:
            for (width, count, arguments), stream in zip(calls, cycle(streams), strict=False):
                launch_kernel(functions[width], count, 1, 1, _BLOCK, 1, 1, 0, stream, arguments, 0)

    @contextmanager
    def _side_by_side(self, launch_count: int) -> Iterator[list[int]]:
        """Streams whose work comes after what the default stream has, and before what it gets next."""
        default = cupy.cuda.Stream.null
        if launch_count < _STREAMS * _LEAST_PER_STREAM:
            yield [default.ptr]
            return
        uploaded = default.record()
        for stream in self._streams:
            stream.wait_event(uploaded)
        try:
            yield [stream.ptr for stream in self._streams]
        finally:
            for stream in self._streams:
                default.wait_event(stream.record())
