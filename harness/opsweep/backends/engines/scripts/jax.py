"""A case as a script for JAX."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opsweep.backends.engines.scripts.source import expression, function, module, operand_names
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS

_TRUNCATING_DIVIDE = function(
    "truncating_divide(a, b)",
    [
        "rank = max(a.ndim, b.ndim)",
        "return jax.lax.div(jax.lax.broadcast_to_rank(a, rank), jax.lax.broadcast_to_rank(b, rank))",
    ],
)


def script(case: Case, functions: Mapping[str, Callable[..., Any]], device: str, *, compiles: bool) -> str:
    templates = {
        "div": "jnp.divide({})" if case.dtypes[-1] in FLOATS else "truncating_divide({})",
        "squared_diff": "jnp.square(jnp.subtract({}))",
        "prelu": "jax.nn.leaky_relu({})",
    }

    def call(op: str, arguments: Sequence[str]) -> str:
        return templates.get(op, f"jnp.{functions[op].__name__}({{}})").format(", ".join(arguments))

    head = ["import jax", "import jax.numpy as jnp", "", 'jax.config.update("jax_enable_x64", True)']
    head += [f'jax.config.update("jax_platforms", {"cpu" if device == "cpu" else "cuda,cpu"!r})']
    if device != "cpu":
        head[:0] = ["import os", "", 'os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"']

    names, constants, result = operand_names(case), case.variant.constants, expression(case, call)
    fed = [number for number in range(len(names)) if number not in constants]
    model = function(
        f"model({', '.join(names[number] for number in fed)})",
        [*(f"{names[number]} = jnp.asarray(inputs[{number}])" for number in constants), f"return {result}"],
    )
    arguments = ", ".join(f"jax.device_put(inputs[{number}], device)" for number in fed)
    body = [
        *model.splitlines(),
        "",
        f"device = jax.devices({device!r})[0]",
        f"operands = [{arguments}]",
        "with jax.default_device(device):",
        f"    return np.asarray({'jax.jit(model)' if compiles else 'model'}(*operands))",
    ]
    helpers = [_TRUNCATING_DIVIDE] if "truncating_divide" in result else []
    return module(head, *helpers, function("run(inputs)", body))
