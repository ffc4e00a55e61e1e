"""JAX's operators, one at a time or through jax.jit."""

import os
import platform
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from opsweep.backend import (
    Answer,
    Convention,
    Fallback,
    Result,
    Unavailable,
    Unsupported,
    UnsupportedTypes,
    choose,
)
from opsweep.backends.engines.base import Job, ModelBackend
from opsweep.backends.geometry import python_index, slices_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import COMPARISONS


def _div(a: Any, b: Any) -> Any:
    if jnp.issubdtype(a.dtype, jnp.floating):
        return jnp.divide(a, b)
    # lax.div truncates, and broadcasts operands of one rank.
    rank = max(a.ndim, b.ndim)
    return jax.lax.div(jax.lax.broadcast_to_rank(a, rank), jax.lax.broadcast_to_rank(b, rank))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{op: getattr(jnp, op) for op in ("add", "pow", "where", *COMPARISONS)},
    **{op: getattr(jnp, op) for op in ("bitwise_and", "bitwise_or", "bitwise_xor")},
    "sub": jnp.subtract,
    "mul": jnp.multiply,
    "min": jnp.minimum,
    "max": jnp.maximum,
    "div": _div,
    "squared_diff": lambda a, b: jnp.square(jnp.subtract(a, b)),
    "prelu": jax.nn.leaky_relu,
}
_CASES_BETWEEN_CLEARS = 250


class Jax(ModelBackend):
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
        # By default JAX takes most of the GPU's memory, which other workers need.
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        jax.config.update("jax_enable_x64", True)
        # Named, so that JAX probes for no other accelerator.
        jax.config.update("jax_platforms", "cpu" if target == "cpu" else "cuda,cpu")
        try:
            self._device = jax.devices(target)[0]
        except RuntimeError as error:
            raise Unavailable(f"JAX {jax.__version__} finds no {target} device ({error})") from None
        self._cases_cached = 0

    def describe(self) -> Mapping[str, str]:
        device = f"{platform.machine()} CPU" if self.device == "cpu" else self._device.device_kind
        return {"device": device, "version": jax.__version__, "proof": "the output array's devices"}

    def check(self, case: Case) -> None:
        if case.op not in (*_FUNCTIONS, "strided_slice", "chain"):
            raise UnsupportedTypes(f"JAX has no {case.op}")
        if case.variant.runtime_bounds:
            raise Unsupported("jax.jit needs a slice's bounds as constants")

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        from opsweep.backends.engines.scripts.jax import script

        return script(case, _FUNCTIONS, self.device, compiles=self._compiles)

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        def model(operands: Sequence[Sequence[Any]]) -> list[Any]:
            return [
                _compute(
                    case, [jnp.asarray(inputs[at]) if fed is None else fed for at, fed in enumerate(feeds)]
                )
                for (case, inputs), feeds in zip(jobs, operands, strict=True)
            ]

        self._bound_caches(len(jobs))
        operands = [
            [
                None if at in case.variant.constants else jax.device_put(values, self._device)
                for at, values in enumerate(inputs)
            ]
            for case, inputs in jobs
        ]
        with jax.default_device(self._device):
            if not self._compiles:
                return list(map(self._answer, model(operands)))
            with self.building("a jax.jit program"):
                compiled = jax.jit(model).lower(operands).compile()
            return list(map(self._answer, compiled(operands)))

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


def _compute(case: Case, arrays: Sequence[Any]) -> Any:
    if slices := slices_of(case):
        output = arrays[0]
        for params in slices:
            output = output[python_index(params)]
        return output
    if case.op == "chain":
        first, second = (_FUNCTIONS[step["op"]] for step in case.params["steps"])
        return second(first(*arrays[:2]), arrays[2])
    return _FUNCTIONS[case.op](*arrays)
