"""PyTorch's operators, eager or through torch.compile."""

import os
import platform
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch

from opsweep.backend import Answer, Convention, Fallback, Result, Unavailable, Unsupported, choose
from opsweep.backends.cache import cache_folder
from opsweep.backends.engines.base import Job, ModelBackend, declaration, earlier_inputs
from opsweep.backends.engines.expressions import function_of
from opsweep.backends.engines.runners import torch as runner
from opsweep.backends.engines.scripts import function, script_of
from opsweep.backends.engines.torch_lowering import TABLE, lower, reads_a_number
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array


class Torch(ModelBackend):
    supported_operators = declaration(TABLE)
    conventions = (
        Convention(
            "zero-point-may-be-added-first",
            "PyTorch, Quantization API Reference: Q(x, scale, zero_point) = round(x / scale + zero_point)",
            ops=("quantize_linear",),
        ),
    )

    def __init__(self, target: str = "cpu", compile: str = "off") -> None:
        self.device = choose("target", target, ("cpu", "cuda"))
        self._compiles = choose("compile", compile, ("on", "off")) == "on"
        if target == "cuda" and not torch.cuda.is_available():
            raise Unavailable(f"torch {torch.__version__} finds no CUDA device")
        self.features = ("aliasing", "layouts", "reruns") if self._compiles else ("aliasing", "layouts")
        self.cases_per_model = 32 if self._compiles else 1
        if self._compiles:
            self.supported_operators = declaration(TABLE, with_graphs=True)
            os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(cache_folder("torch")))
            # A pool of compiler processes would outlive a worker that crashes.
            os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")

    def describe(self) -> Mapping[str, str]:
        described = {"version": str(torch.__version__), "proof": "the output tensor's device"}
        if self.device == "cpu":
            return {**described, "device": f"{platform.machine()} CPU"}
        return {**described, "device": torch.cuda.get_device_name(), "driver": f"CUDA {torch.version.cuda}"}

    def check(self, case: Case) -> None:
        _, result = lower(case, self.device)
        if self._compiles and reads_a_number(case, result):
            raise Unsupported("torch takes this input as a Python number, which one whole graph cannot read")

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        arguments, result = lower(case, self.device)
        earlier = f"[list(map(resized, inputs, {case.variant.after}))], " * bool(case.variant.after)
        options = f"{self.device!r}, compiles={self._compiles}"
        run = [
            f"[output] = run_models([model], [{earlier}[inputs]], {options})",
            "return array_of(output)",
        ]
        return script_of(case, [runner], function(f"model({arguments})", [f"return {result}"]), run=run)

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        models = [function_of(*lower(case, self.device), runner) for case, _ in jobs]
        runs = [[inputs for _, inputs in jobs]]
        if any(case.variant.after for case, _ in jobs):
            runs.insert(0, [earlier_inputs(*job) for job in jobs])
        with self.building("a torch.compile graph") if self._compiles else nullcontext():
            return list(map(self._answer, runner.run_models(models, runs, self.device, self._compiles)))

    def _answer(self, output: Any) -> Result:
        if output.device.type != self.device:
            return Fallback(f"the output is on {output.device}")
        return Answer(runner.array_of(output), ran_on=str(output.device))
