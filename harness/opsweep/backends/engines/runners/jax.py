"""JAX, an operator at a time or through jax.jit."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp


def start(target: str) -> Any:
    """Gives the device."""
    # By default JAX takes most of the GPU's memory.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax.config.update("jax_enable_x64", True)
    # On a GPU, float32 would be multiplied as TF32.
    jax.config.update("jax_default_matmul_precision", "highest")
    # Named, so that JAX probes for no other accelerator.
    jax.config.update("jax_platforms", "cpu" if target == "cpu" else "cuda,cpu")
    return jax.devices(target)[0]


def truncating_divide(a: Any, b: Any) -> Any:
    """lax.div broadcasts only operands of one rank."""
    rank = max(a.ndim, b.ndim)
    return jax.lax.div(jax.lax.broadcast_to_rank(a, rank), jax.lax.broadcast_to_rank(b, rank))


def prepare(
    models: Sequence[tuple[Callable[..., Any], Sequence[Any], Sequence[int]]], device: Any, compiles: bool
) -> Callable[[], list[Any]]:
    """Each model comes with its inputs, and the numbers of those that are constants."""
    operands = [
        {at: jax.device_put(values, device) for at, values in enumerate(inputs) if at not in constants}
        for _, inputs, constants in models
    ]

    def together(operands: Sequence[dict[int, Any]]) -> list[Any]:
        with jax.default_device(device):
            return [
                model(*[fed[at] if at in fed else jnp.asarray(values) for at, values in enumerate(inputs)])
                for (model, inputs, _), fed in zip(models, operands, strict=True)
            ]

    with jax.default_device(device):
        call = jax.jit(together).lower(operands).compile() if compiles else together
    # A graph gives a tuple, of which the first is judged.
    return lambda: [each[0] if isinstance(each, tuple) else each for each in call(operands)]
