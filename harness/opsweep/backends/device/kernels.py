"""What the launchers of our OpenCL and CUDA kernels share."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any

from opsweep.backend import Result
from opsweep.backends.device.base import DeviceBackend, Tensor
from opsweep.backends.device.launches import Launches, can_pack, lone, pack
from opsweep.backends.device.layout import BatchLayout
from opsweep.backends.device.planner import PLANNERS, Launch, plan_launch
from opsweep_cases.case import Case
from opsweep_cases.operators import OPERATORS


def plan_unless_empty(
    case: Case, inputs: Sequence[Tensor], output: Tensor, vector_width: int
) -> Launch | None:
    if 0 in output.shape:
        return None
    return plan_launch(case, inputs, output, vector_width)


def _dtypes_with_kernels(op: str) -> tuple[str, ...]:
    """Those that the operator came with."""
    operator = OPERATORS[op]
    own = (each for each in operator.signatures if operator.edition_for(each) == operator.edition)
    return tuple(sorted({name for each in own for name in operator.value_dtypes(each)}))


class KernelLauncher(DeviceBackend):
    """`dtypes` are always the output's and then the inputs'."""

    supported_operators = MappingProxyType({op: _dtypes_with_kernels(op) for op in PLANNERS})
    features = ("aliasing", "layouts")

    def read_source(self, path: Path) -> str:
        """Selfcheck replaces this, to plant faults."""
        return path.read_text()

    def _vector_width(self, dtypes: tuple[str, ...]) -> int:
        raise NotImplementedError

    def _make_kernel(self, name: str, width: int, dtypes: tuple[str, ...]) -> Any:
        raise NotImplementedError

    def _enqueue(self, launches: Launches, kernels: Mapping[int, Any]) -> None:
        """`kernels` has one for each width."""
        raise NotImplementedError

    def launch(self, case: Case, inputs: Sequence[Tensor], output: Tensor) -> None:
        vector_width = self._vector_width((output.dtype, *case.dtypes))
        if launch := plan_unless_empty(case, inputs, output, vector_width):
            launches = lone(launch)
            self._enqueue(launches, self._kernels_for(launches))

    def _launch_all(self, cases: Sequence[Case], layout: BatchLayout, buffer: Any) -> dict[int, Result]:
        if type(self).launch is not KernelLauncher.launch or len(cases) == 1 or not can_pack(cases, layout):
            return super()._launch_all(cases, layout, buffer)
        vector_width = self._vector_width((layout.output_dtypes[0], *cases[0].dtypes))
        try:
            launches = pack(cases, layout, buffer, plan_unless_empty, vector_width)
            kernels = self._kernels_for(launches)
        except Exception:
            # One by one, the error falls on just those cases that have it.
            return super()._launch_all(cases, layout, buffer)
        self._enqueue(launches, kernels)
        return {}

    @cached_property
    def _kernels(self) -> dict[tuple[str, int, tuple[str, ...]], Any]:
        return {}

    def _kernels_for(self, launches: Launches) -> dict[int, Any]:
        keys = {width: (launches.kernel, width, launches.dtypes) for width in set(launches.widths.tolist())}
        for key in keys.values():
            if key not in self._kernels:
                self._kernels[key] = self._make_kernel(*key)
        return {width: self._kernels[key] for width, key in keys.items()}
