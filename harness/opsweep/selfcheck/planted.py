"""The backend that carries a fault. `opsweep run` can load it like any other."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from opsweep.backend import Backend, Result, choose
from opsweep.backends.array_library import NumPy
from opsweep.selfcheck.fault import Override
from opsweep.selfcheck.faults import FAULTS
from opsweep.selfcheck.patching import Patch, patched_modules, patched_text
from opsweep_cases.case import FEATURES, Case
from opsweep_cases.dtypes import Array


class _Overridden(Backend):
    def __init__(self, override: Override) -> None:
        self._override = override

    def run(self, case: Case, inputs: Sequence[Array]) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self._override(case, inputs))


def _opencl(patches: Sequence[Patch]) -> Backend:
    def read_source(path: Path) -> str:
        return patched_text(path, patches)

    backend = patched_modules(patches)["opencl.kernels"].OpenCLKernels()
    backend.read_source = read_source
    assert isinstance(backend, Backend)
    return backend


class Planted(Backend):
    """`fault` names the fault. Each batch that it cannot touch goes to the sound backend."""

    def __init__(self, fault: str) -> None:
        self._fault = FAULTS[choose("fault", fault, FAULTS)]
        if self._fault.override:
            self._sound: Backend = NumPy()
            self._broken: Backend = _Overridden(self._fault.override)
            # An override stands for an engine, so it is told of constants, reruns and axes as well.
            self.features = FEATURES
        else:
            self._sound, self._broken = _opencl(()), _opencl(self._fault.patches)
            self.features = self._sound.features
        self.supported_operators = self._sound.supported_operators
        self.device, self.conventions = self._sound.device, self._sound.conventions

    def describe(self) -> Mapping[str, str]:
        return self._sound.describe()

    def run_batch(self, cases: Sequence[Case], inputs: Sequence[Sequence[Array]]) -> Iterable[Result]:
        first = cases[0]
        is_touched = self._fault.touches(first.op, first.dtypes, first.variant.features)
        return (self._broken if is_touched else self._sound).run_batch(cases, inputs)
