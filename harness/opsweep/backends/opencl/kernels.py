"""The `opencl` backend: builds and launches the kernels in this folder."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from opsweep.backend import Convention, Unsupported
from opsweep.backends.device.kernels import KernelLauncher
from opsweep.backends.device.launches import Launches
from opsweep.backends.device.planner import GENERAL_OPS, PLAN_BYTES, PLAN_HEADER
from opsweep.backends.opencl.base import OpenCLBackend
from opsweep_cases.dtypes import FLOATS, numpy_dtype

_FOLDER = Path(__file__).parent
_VECTOR_WIDTH = 8
# A GPU wants neighbouring items in neighbouring work items. A CPU wants a run of them in each.
_GPU_GROUP_SIZE = 64
_CPU_RUN_LENGTH = 1024
# Unless it is told the type, PyOpenCL spends 20 microseconds on guessing it.
_PLAN = np.dtype((np.void, PLAN_BYTES))
_COMPARISONS = ("equal", "greater", "less")
_ARM_OPS = ("pixelwise_mul", "arithmetic_add", "quantized_prelu", "laplacian_reconstruct")


class OpenCLKernels(KernelLauncher, OpenCLBackend):
    def __init__(self, target: str = "0") -> None:
        super().__init__(target)
        device = self.queue.device
        is_cpu = device.type & cl.device_type.CPU
        self._group_size = 1 if is_cpu else min(_GPU_GROUP_SIZE, device.max_work_group_size)
        self._run_length = _CPU_RUN_LENGTH if is_cpu else 1
        if is_cpu:
            # A CPU can work on the arena where it lies.
            self._transfer = cl.mem_flags.USE_HOST_PTR
        self._has_doubles = bool(device.double_fp_config)
        exact_division = device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        self._options = ["-cl-fp32-correctly-rounded-divide-sqrt"] if exact_division else []
        if not device.single_fp_config & cl.device_fp_config.DENORM:
            source = "OpenCL C specification, edge case behavior in flush to zero mode; no CL_FP_DENORM here"
            self.conventions = [Convention("subnormals-flush", source, dtypes=("float32", "bfloat16"))]
        self._programs: dict[tuple[str, int], Any] = {}
        self._shared_kernels: dict[tuple[str, int, str], Any] = {}
        self._launched: set[Any] = set()

    def _vector_width(self, dtypes: tuple[str, ...]) -> int:
        return _VECTOR_WIDTH

    def _enqueue(self, launches: Launches, kernels: Mapping[int, Any]) -> None:
        widths, local = launches.widths.tolist(), (self._group_size,)
        groups = -(-launches.items // (self._group_size * self._run_length))
        columns: list[Iterable[Any]] = [zip((groups * self._group_size).tolist()), repeat(local)]
        for buffer, offsets in zip(launches.buffers, launches.offsets.T.tolist(), strict=True):
            columns += repeat(buffer), offsets
        calls = list(zip(repeat(self.queue), *columns, launches.plans.view(_PLAN).ravel().tolist()))
        for width, kernel in kernels.items():
            if kernel not in self._launched:
                first = widths.index(width)
                # PoCL finishes compiling a kernel at its first launch.
                with self.building(f"the kernel {launches.kernel}"):
                    kernels[widths.pop(first)](*calls.pop(first)).wait()
                self._launched.add(kernel)
        with self._queue_held() if self._run_length > 1 and len(calls) > 1 else nullcontext():
            for width, arguments in zip(widths, calls, strict=True):
                kernels[width](*arguments)

    @contextmanager
    def _queue_held(self) -> Iterator[None]:
        """Waking a CPU driver's threads for each launch would cost more than a case."""
        gate = cl.UserEvent(self.context)
        cl.enqueue_marker(self.queue, wait_for=[gate])
        try:
            yield
        finally:
            gate.set_status(cl.command_execution_status.COMPLETE)

    def _make_kernel(self, name: str, width: int, dtypes: tuple[str, ...]) -> Any:
        dtype = dtypes[-1]
        if name in _ARM_OPS:
            name, dtype = "_".join([name, *dtypes[1:3], dtypes[0]]), "arm"
        elif name in ("strided_copy", "where") or dtype in ("bool", "uint32", "uint64"):
            # These only move bits, or add them up with wrapping, so the element's size is all that matters.
            dtype = f"int{8 * numpy_dtype(dtype).itemsize}"
        if name in GENERAL_OPS and name != "pow":
            name = "comparison" if name in _COMPARISONS else "arithmetic"
        if dtype == "float64" and not self._has_doubles:
            raise Unsupported("the device has no double precision (cl_khr_fp64)")
        # One kernel serves many operators, and PyOpenCL generates code for each that it is asked for.
        if (key := (name, width, dtype)) not in self._shared_kernels:
            kernel = cl.Kernel(self._program(dtype, width), f"run_{name}")
            kernel.set_scalar_arg_dtypes([None, np.int64] * len(dtypes) + [_PLAN])
            self._shared_kernels[key] = kernel
        return self._shared_kernels[key]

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
