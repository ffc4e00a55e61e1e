"""JAX's operators, one at a time or through jax.jit."""

import platform
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import jax
import numpy as np

from opsweep.backend import Answer, Convention, Fallback, Result, Unavailable, choose
from opsweep.backends.engines.base import Job, ModelBackend, declaration
from opsweep.backends.engines.expressions import function_of
from opsweep.backends.engines.jax_lowering import TABLE, lower
from opsweep.backends.engines.runners import jax as runner
from opsweep.backends.engines.scripts import function, script_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

_CASES_BETWEEN_CLEARS = 250


class Jax(ModelBackend):
    supported_operators = declaration(TABLE)
    conventions = (
        Convention(
            "subnormals-flush",
            "JAX, The Sharp Bits, Miscellaneous divergences from NumPy: some backends flush subnormals",
            dtypes=("bfloat16", "float32", "float64"),
        ),
    )

    def __init__(self, target: str = "cpu", compile: str = "off") -> None:
        self.device = choose("target", target, ("cpu", "cuda"))
        self._compiles = choose("compile", compile, ("on", "off")) == "on"
        self.features = ("constants",) if self._compiles else ()
        self.cases_per_model = 32 if self._compiles else 1
        self.supported_operators = declaration(TABLE, with_graphs=self._compiles)
        try:
            self._device = runner.start(target)
        except RuntimeError as error:
            raise Unavailable(f"JAX {jax.__version__} finds no {target} device ({error})") from None
        self._cases_cached = 0

    def describe(self) -> Mapping[str, str]:
        device = f"{platform.machine()} CPU" if self.device == "cpu" else self._device.device_kind
        return {"device": device, "version": jax.__version__, "proof": "the output array's devices"}

    def check(self, case: Case) -> None:
        lower(case)

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        arguments, result = lower(case)
        models = f"[(model, inputs, {case.variant.constants})]"
        run = [
            f"[output] = prepare({models}, start({self.device!r}), compiles={self._compiles})()",
            "return output",
        ]
        return script_of(case, [runner], function(f"model({arguments})", [f"return {result}"]), run=run)

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        self._bound_caches(len(jobs))
        models = [
            (function_of(*lower(case), runner), inputs, case.variant.constants) for case, inputs in jobs
        ]
        with self.building("a jax.jit program") if self._compiles else nullcontext():
            prepared = runner.prepare(models, self._device, self._compiles)
        return list(map(self._answer, prepared()))

    def _bound_caches(self, new_cases: int) -> None:
        """JAX keeps a program for each shape that it meets, and a sweep's would take gigabytes."""
        self._cases_cached += new_cases
        if self._cases_cached > _CASES_BETWEEN_CLEARS:
            jax.clear_caches()
            self._cases_cached = 0

    def _answer(self, output: Any) -> Result:
        if output.devices() != {self._device}:
            return Fallback(f"the output is on {', '.join(map(str, output.devices()))}")
        return Answer(np.asarray(output), ran_on=str(self._device))
