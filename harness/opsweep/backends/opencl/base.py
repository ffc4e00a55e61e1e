"""The base class for a backend whose kernels run on an OpenCL device."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import pyopencl as cl

from opsweep.backend import Result, Unavailable
from opsweep.backends.device.base import DeviceBackend
from opsweep.backends.device.layout import BatchLayout
from opsweep.backends.opencl.split_arena import SplitArena
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array


def _devices() -> list[Any]:
    devices = []
    try:
        for platform in cl.get_platforms():
            devices += platform.get_devices()
    except cl.Error as error:
        if not devices:
            raise Unavailable(f"no OpenCL driver answers ({error}); install your device's, or PoCL") from None
    # A driver that is registered twice lists each of its devices twice.
    listed = list({device.int_ptr: device for device in devices}.values())
    usable = [device for device in listed if not _is_pocl_without_this_cpu(device)]
    if listed and not usable:
        raise Unavailable(
            "this PoCL is older than the CPU, and cannot compile for it; "
            "install the system's, such as Debian's pocl-opencl-icd"
        )
    return usable


def _is_pocl_without_this_cpu(device: Any) -> bool:
    """The wheel's LLVM does not know AMD's Zen 5, for one, and then fails every build."""
    if device.platform.name != "Portable Computing Language":
        return False
    try:
        cl.Program(cl.Context([device]), "kernel void nothing() {}").build()
    except cl.Error as error:
        return "unknown target CPU" in str(error)
    return False


class OpenCLBackend(DeviceBackend):
    """Define `launch`, and enqueue on `self.queue`. `target` is a device's number, or part of its name."""

    device = "opencl"

    def __init__(self, target: str = "0") -> None:
        devices = _devices()
        self.targets = [str(number) for number in range(len(devices))]
        names = [f"{device.name.strip()} ({device.platform.name.strip()})" for device in devices]
        if target.isdigit():
            matches = devices[int(target) :][:1]
        else:
            matches = [
                device for device, name in zip(devices, names, strict=True) if target.lower() in name.lower()
            ]
        if not matches:
            found = "; ".join(f"{number}: {name}" for number, name in enumerate(names)) or "none"
            raise Unavailable(f"no OpenCL device matches target={target}; the devices here are {found}")
        self.context = cl.Context(matches[:1])
        self.queue = cl.CommandQueue(self.context)
        self._buffer: Any = None
        self._transfer = cl.mem_flags.COPY_HOST_PTR

    def describe(self) -> Mapping[str, str]:
        device = self.queue.device
        return {
            "device": device.name.strip(),
            "driver": f"{device.platform.name.strip()} {device.driver_version.strip()}",
            "version": cl.VERSION_TEXT,
        }

    def build(self, source: str, options: Sequence[str] = ()) -> Any:
        """A built pyopencl.Program. If the build fails, the exception holds its log."""
        with self.building("an OpenCL program"), warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            return cl.Program(self.context, source).build(list(options))

    def _round_trip(self, cases: Sequence[Case], layout: BatchLayout) -> dict[int, Result]:
        if len(layout.arena.bytes) <= self.queue.device.max_mem_alloc_size:
            return super()._round_trip(cases, layout)
        self._buffer = None
        split = SplitArena(self.queue, layout.arena)
        tensors = (
            (list(map(split.placed, inputs)), split.placed(output)) for inputs, output in layout.tensors(None)
        )
        results = self._launch_each(cases, tensors)
        split.download()
        return results

    def _upload(self, image: Array) -> Any:
        self._buffer = None
        self._buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE | self._transfer, hostbuf=image)
        return self._buffer

    def _download(self, image: Array) -> None:
        cl.enqueue_copy(self.queue, image, self._buffer)
