"""The `cuda` backend: builds and launches the kernels in this folder."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from opsweep.backends.cuda.base import CudaBackend
from opsweep.backends.cuda.source import SOURCE_FILES, module_options, vector_width
from opsweep.backends.device.base import Tensor
from opsweep.backends.device.planner import PLAN_BYTES, Launch, plan_launch
from opsweep_cases.case import Case

_BLOCK = 256
# CuPy passes an array of one record by value.
_PLAN = np.dtype([("bytes", np.uint8, PLAN_BYTES)])

_width_for = cache(vector_width)


class CudaKernels(CudaBackend):
    features = ("aliasing", "layouts")

    def __init__(self, target: str = "0") -> None:
        super().__init__(target)
        self._source = "\n".join(map(self.read_source, SOURCE_FILES))
        self._kernels: dict[tuple[str, int, tuple[str, ...], str], Any] = {}

    def read_source(self, path: Path) -> str:
        return path.read_text()

    def launch(self, case: Case, inputs: Sequence[Tensor], output: Tensor) -> None:
        if 0 in output.shape:
            return
        launch = plan_launch(case, inputs, output, _width_for((output.dtype, *case.dtypes)))
        key = (launch.kernel, launch.width, case.dtypes, output.dtype)
        if key not in self._kernels:
            self._kernels[key] = self._make_kernel(launch)
        pointers = [tensor.buffer + tensor.offset for tensor in launch.tensors]
        blocks = (launch.items + _BLOCK - 1) // _BLOCK
        self._kernels[key]((blocks,), (_BLOCK,), (*pointers, np.frombuffer(launch.plan, _PLAN)))

    def _make_kernel(self, launch: Launch) -> Any:
        module = self.build(
            self._source, module_options(launch.kernel, [tensor.dtype for tensor in launch.tensors])
        )
        return module.get_function("scalar_path" if launch.width == 1 else "vector_path")
