"""The `opencl` backend: builds and launches the kernels in this folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from opsweep.backend import Convention, Unsupported
from opsweep.backends.device.base import Tensor
from opsweep.backends.device.planner import PLAN_HEADER, Launch, plan_launch
from opsweep.backends.opencl.base import OpenCLBackend
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, numpy_dtype

_FOLDER = Path(__file__).parent
_VECTOR_WIDTH = 8
# Fixed, because PoCL compiles a kernel again for each work-group size.
_GROUP_SIZE = 64
_ARM_OPS = ("pixelwise_mul", "arithmetic_add", "quantized_prelu", "laplacian_reconstruct")


class OpenCLKernels(OpenCLBackend):
    features = ("aliasing", "layouts")

    def __init__(self, target: str = "0") -> None:
        super().__init__(target)
        device = self.queue.device
        self._group_size = min(_GROUP_SIZE, device.max_work_group_size)
        self._has_doubles = bool(device.double_fp_config)
        exact_division = device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        self._options = ["-cl-fp32-correctly-rounded-divide-sqrt"] if exact_division else []
        if not device.single_fp_config & cl.device_fp_config.DENORM:
            source = "OpenCL C specification, edge case behavior in flush to zero mode; no CL_FP_DENORM here"
            self.conventions = [Convention("subnormals-flush", source, dtypes=("float32", "bfloat16"))]
        self._programs: dict[tuple[str, int], Any] = {}
        self._kernels: dict[tuple[str, int, tuple[str, ...], str], Any] = {}

    def read_source(self, path: Path) -> str:
        return path.read_text()

    def launch(self, case: Case, inputs: Sequence[Tensor], output: Tensor) -> None:
        if 0 in output.shape:
            return
        launch = plan_launch(case, inputs, output, _VECTOR_WIDTH)
        arguments = [part for tensor in launch.tensors for part in tensor[:2]]
        work_items = (launch.items + self._group_size - 1) // self._group_size * self._group_size
        key = (launch.kernel, launch.width, case.dtypes, output.dtype)
        if kernel := self._kernels.get(key):
            kernel(self.queue, (work_items,), (self._group_size,), *arguments, launch.plan)
            return
        kernel = self._make_kernel(launch)
        # PoCL finishes compiling a kernel at its first launch.
        with self.building(f"the kernel {launch.kernel}"):
            kernel(self.queue, (work_items,), (self._group_size,), *arguments, launch.plan).wait()
        self._kernels[key] = kernel

    def _make_kernel(self, launch: Launch) -> Any:
        dtypes = [tensor.dtype for tensor in launch.tensors]
        name, dtype = launch.kernel, dtypes[-1]
        if name in _ARM_OPS:
            name, dtype = "_".join([name, *dtypes[1:3], dtypes[0]]), "arm"
        elif name in ("strided_copy", "where") or dtype == "bool":
            # These only move bits, so the element's size is all that matters.
            dtype = f"int{8 * numpy_dtype(dtype).itemsize}"
        if dtype == "float64" and not self._has_doubles:
            raise Unsupported("the device has no double precision (cl_khr_fp64)")
        kernel = cl.Kernel(self._program(dtype, launch.width), f"run_{name}")
        kernel.set_scalar_arg_dtypes([None, np.int64] * len(launch.tensors) + [None])
        return kernel

    def _program(self, dtype: str, width: int) -> Any:
        """Programs are slow to build, so each holds every operator of a dtype, or all of Arm's."""
        if (dtype, width) not in self._programs:
            files = [
                PLAN_HEADER,
                _FOLDER / "access.cl",
                _FOLDER / ("arm.cl" if dtype == "arm" else "operators.cl"),
            ]
            defines = [f"-DWIDTH={width}", f"-DDTYPE={dtype}", f"-DIS_FLOAT={int(dtype in FLOATS)}"]
            defines.append(f"-DIS_INT64={int(dtype == 'int64')}")
            try:
                program = self.build("\n".join(map(self.read_source, files)), self._options + defines)
            except cl.Error as error:
                program = error
            self._programs[dtype, width] = program
        if isinstance(program := self._programs[dtype, width], Exception):
            raise program.with_traceback(None)
        return program
