"""tract, on its default runtime: the CPU."""

import platform
from collections.abc import Mapping, Sequence

from opsweep.backend import UnsupportedTypes
from opsweep.backends.engines.onnx_backend import OnnxBackend, Run
from opsweep.backends.engines.runners import tract as runner
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array


class Tract(OnnxBackend):
    def describe(self) -> Mapping[str, str]:
        return {"device": f"{platform.machine()} CPU", "version": runner.tract.version()}

    def check(self, case: Case) -> None:
        super().check(case)
        if "bfloat16" in (*case.dtypes, case.output_dtype):
            raise UnsupportedTypes("tract's DatumType has no bfloat16")

    def load(self, model: bytes) -> Run:
        return runner.Runner(model)

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        return self._runner_script(case, inputs, runner, lambda model: ())
