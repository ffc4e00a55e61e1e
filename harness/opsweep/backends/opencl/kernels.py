"""The `opencl` backend: builds and launches the kernels in this folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from opsweep.backend import Convention, Result, Unsupported
from opsweep.backends.device.base import Tensor
from opsweep.backends.device.kernels import KernelLauncher
from opsweep.backends.device.layout import BatchLayout
from opsweep.backends.device.planner import GENERAL_OPS, PLAN_BYTES, PLAN_HEADER, Launch, plan_launch
from opsweep.backends.geometry import COMPARISONS
from opsweep.backends.opencl.base import OpenCLBackend
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, numpy_dtype

_FOLDER = Path(__file__).parent
_VECTOR_WIDTH = 8
# A GPU wants neighbouring items in neighbouring work items. A CPU wants a run of them in each.
_GPU_GROUP_SIZE = 64
_CPU_RUN_LENGTH = 1024
# Unless it is told the type, PyOpenCL spends 20 microseconds on guessing it.
_PLAN = np.dtype((np.void, PLAN_BYTES))
_ARM_OPS = ("pixelwise_mul", "arithmetic_add", "quantized_prelu", "laplacian_reconstruct")


class OpenCLKernels(KernelLauncher, OpenCLBackend):
    def __init__(self, target: str = "0") -> None:
        super().__init__(target)
        device = self.queue.device
        is_cpu = device.type & cl.device_type.CPU
        self._group_size = 1 if is_cpu else min(_GPU_GROUP_SIZE, device.max_work_group_size)
        self._run_length = _CPU_RUN_LENGTH if is_cpu else 1
        self._has_doubles = bool(device.double_fp_config)
        exact_division = device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        self._options = ["-cl-fp32-correctly-rounded-divide-sqrt"] if exact_division else []
        if not device.single_fp_config & cl.device_fp_config.DENORM:
            source = "OpenCL C specification, edge case behavior in flush to zero mode; no CL_FP_DENORM here"
            self.conventions = [Convention("subnormals-flush", source, dtypes=("float32", "bfloat16"))]
        self._gate: Any = None
        self._programs: dict[tuple[str, int], Any] = {}
        self._kernels: dict[tuple[str, int, tuple[str, ...], str], Any] = {}

    def _launch_all(self, cases: Sequence[Case], layout: BatchLayout, buffer: Any) -> dict[int, Result]:
        """Holds the queue until all are in it: waking a CPU driver's threads costs more than a case."""
        if self._run_length > 1 and type(self).launch is KernelLauncher.launch:
            self._gate = cl.UserEvent(self.context)
            cl.enqueue_marker(self.queue, wait_for=[self._gate])
        try:
            return super()._launch_all(cases, layout, buffer)
        finally:
            self._open_gate()

    def _open_gate(self) -> None:
        gate, self._gate = self._gate, None
        if gate is not None:
            gate.set_status(cl.command_execution_status.COMPLETE)

    def _enqueue(self, case: Case, inputs: Sequence[Tensor], output: Tensor) -> None:
        launch = plan_launch(case, inputs, output, _VECTOR_WIDTH)
        arguments = [part for tensor in launch.tensors for part in tensor[:2]]
        groups = -(-launch.items // (self._group_size * self._run_length))
        sizes = (groups * self._group_size,), (self._group_size,)
        key = (launch.kernel, launch.width, case.dtypes, output.dtype)
        if kernel := self._kernels.get(key):
            kernel(self.queue, *sizes, *arguments, launch.plan)
            return
        self._open_gate()
        kernel = self._make_kernel(launch)
        # PoCL finishes compiling a kernel at its first launch.
        with self.building(f"the kernel {launch.kernel}"):
            kernel(self.queue, *sizes, *arguments, launch.plan).wait()
        self._kernels[key] = kernel

    def _make_kernel(self, launch: Launch) -> Any:
        dtypes = [tensor.dtype for tensor in launch.tensors]
        name, dtype = launch.kernel, dtypes[-1]
        if name in _ARM_OPS:
            name, dtype = "_".join([name, *dtypes[1:3], dtypes[0]]), "arm"
        elif name in ("strided_copy", "where") or dtype == "bool":
            # These only move bits, so the element's size is all that matters.
            dtype = f"int{8 * numpy_dtype(dtype).itemsize}"
        if name in GENERAL_OPS and name != "pow":
            name = "comparison" if name in COMPARISONS else "arithmetic"
        if dtype == "float64" and not self._has_doubles:
            raise Unsupported("the device has no double precision (cl_khr_fp64)")
        kernel = cl.Kernel(self._program(dtype, launch.width), f"run_{name}")
        kernel.set_scalar_arg_dtypes([None, np.int64] * len(launch.tensors) + [_PLAN])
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
            defines += [f"-DIS_INT64={int(dtype == 'int64')}", f"-DRUN_LENGTH={self._run_length}"]
            try:
                program = self.build("\n".join(map(self.read_source, files)), self._options + defines)
            except cl.Error as error:
                program = error
            self._programs[dtype, width] = program
        if isinstance(program := self._programs[dtype, width], Exception):
            raise program.with_traceback(None)
        return program
