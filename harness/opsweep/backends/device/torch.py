"""The base class for a backend whose kernels take torch tensors: Triton's, or a PyTorch extension's."""

import platform
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch

from opsweep.backend import Result, Unavailable, choose
from opsweep.backends.device.base import DeviceBackend, Tensor
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array


class TorchBackend(DeviceBackend):
    """Define `launch`, which writes into `output`. All of its tensors are views into one guarded arena."""

    def __init__(self, target: str = "cpu") -> None:
        self.device = choose("target", target, ("cpu", "cuda"))
        if target == "cuda" and not torch.cuda.is_available():
            raise Unavailable(f"torch {torch.__version__} finds no CUDA device")

    def describe(self) -> Mapping[str, str]:
        if self.device == "cpu":
            return {"device": f"{platform.machine()} CPU", "version": str(torch.__version__)}
        driver = f"CUDA {torch.version.cuda}"
        return {"device": torch.cuda.get_device_name(), "driver": driver, "version": str(torch.__version__)}

    def launch(self, case: Case, inputs: Sequence[Any], output: Any) -> object:
        """Computes one case into `output`, and need not wait for it. An empty output comes here too."""
        return super().launch(case, inputs, output)

    def _upload(self, image: Array) -> Any:
        self._arena = torch.from_numpy(image).to(self.device)
        return self._arena

    def _download(self, image: Array) -> None:
        if self.device == "cuda":
            # Of the whole device, since a kernel may have gone to any stream.
            torch.cuda.synchronize()
            torch.from_numpy(image).copy_(self._arena)

    def _launch_each(
        self, cases: Sequence[Case], tensors: Iterable[tuple[list[Tensor], Tensor]]
    ) -> dict[int, Result]:
        return super()._launch_each(
            cases, ((list(map(_view, own)), _view(output)) for own, output in tensors)
        )


def _view(tensor: Tensor) -> Any:
    elements = tensor.buffer.view(getattr(torch, tensor.dtype))
    return elements.as_strided(tensor.shape, tensor.strides, tensor.offset // elements.element_size())
