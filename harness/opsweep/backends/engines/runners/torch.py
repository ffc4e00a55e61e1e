"""PyTorch, eager or through torch.compile."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

# By default cuDNN may take float32 for TF32, which has 10 bits of mantissa.
torch.backends.cudnn.allow_tf32 = False


def tensor_of(values: Any, device: str) -> Any:
    if values.dtype.kind == "V":
        return tensor_of(values.view(np.int16), device).view(torch.bfloat16)
    host = torch.from_numpy(values)
    if device == "cpu":
        return host
    # `to` would close the gaps in a strided input.
    return torch.empty_strided(host.shape, host.stride(), dtype=host.dtype, device=device).copy_(host)


def array_of(tensor: Any) -> Any:
    if tensor.dtype == torch.bfloat16:
        return tensor.cpu().view(torch.int16).numpy().view("bfloat16")
    return tensor.cpu().numpy()


def run_models(
    models: Sequence[Callable[..., Any]], runs: Sequence[Sequence[Sequence[Any]]], device: str, compiles: bool
) -> list[Any]:
    """Each run has the inputs of each model. Gives the last run's outputs."""

    def together(operands: Sequence[Sequence[Any]]) -> list[Any]:
        return [model(*tensors) for model, tensors in zip(models, operands, strict=True)]

    call = together
    if compiles:
        torch.compiler.reset()
        # Without fullgraph, what does not compile would quietly run eagerly.
        call = torch.compile(together, fullgraph=True, dynamic=len(runs) > 1)
    outputs = [call([[tensor_of(values, device) for values in own] for own in inputs]) for inputs in runs]
    return list(map(judged, outputs[-1]))


def judged(output: Any) -> Any:
    """A graph gives a tuple."""
    return output[0] if isinstance(output, tuple) else output
