"""What the launchers of our OpenCL and CUDA kernels share."""

from collections.abc import Sequence
from pathlib import Path

from opsweep.backends.device.base import DeviceBackend, Tensor
from opsweep_cases.case import Case


class KernelLauncher(DeviceBackend):
    features = ("aliasing", "layouts")

    def read_source(self, path: Path) -> str:
        """Selfcheck replaces this, to plant faults."""
        return path.read_text()

    def launch(self, case: Case, inputs: Sequence[Tensor], output: Tensor) -> None:
        if 0 in output.shape:
            return
        self._enqueue(case, inputs, output)

    def _enqueue(self, case: Case, inputs: Sequence[Tensor], output: Tensor) -> None:
        """For an output that is not empty."""
        raise NotImplementedError
