"""PyTorch's operators, eager or through torch.compile."""

import os
import platform
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from opsweep.backend import Answer, Fallback, Result, Unavailable, Unsupported, UnsupportedTypes, choose
from opsweep.backends.cache import cache_folder
from opsweep.backends.engines.base import Job, ModelBackend, earlier_inputs
from opsweep.backends.geometry import python_index, slices_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, Array, numpy_dtype

Function = Callable[..., Any]


def _div(a: Any, b: Any, out: Any = None) -> Any:
    return torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc", out=out)


_FUNCTIONS: dict[str, Function] = {
    **{op: getattr(torch, op) for op in ("add", "sub", "mul", "pow", "where", "greater", "less")},
    **{op: getattr(torch, op) for op in ("bitwise_and", "bitwise_or", "bitwise_xor")},
    "min": torch.minimum,
    "max": torch.maximum,
    "equal": torch.eq,
    "div": _div,
    "squared_diff": lambda a, b, out=None: torch.square(torch.sub(a, b, out=out), out=out),
    "prelu": lambda x, slope: torch.nn.functional.prelu(x, slope.reshape(-1)),
}
# torch supports uint16 case by case, and keeps no list. These have CPU kernels.
_UINT16_OPS = {
    "cpu": ("mul", "equal", "where", "bitwise_and", "bitwise_or", "bitwise_xor"),
    "cuda": ("equal",),
}


class Torch(ModelBackend):
    def __init__(self, target: str = "cpu", compile: str = "off") -> None:
        self.device = choose("target", target, ("cpu", "cuda"))
        self._compiles = choose("compile", compile, ("on", "off")) == "on"
        if target == "cuda" and not torch.cuda.is_available():
            raise Unavailable(f"torch {torch.__version__} finds no CUDA device")
        self.features = ("aliasing", "layouts", "reruns") if self._compiles else ("aliasing", "layouts")
        self.cases_per_model = 32 if self._compiles else 1
        if self._compiles:
            os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(cache_folder("torch")))
            # A pool of compiler processes would outlive a worker that crashes.
            os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")

    def describe(self) -> Mapping[str, str]:
        described = {"version": str(torch.__version__), "proof": "the output tensor's device"}
        if self.device == "cpu":
            return {**described, "device": f"{platform.machine()} CPU"}
        return {**described, "device": torch.cuda.get_device_name(), "driver": f"CUDA {torch.version.cuda}"}

    def check(self, case: Case) -> None:
        if slices := slices_of(case):
            items = [item for params in slices for item in python_index(params)]
            if any(isinstance(item, slice) and item.step < 0 for item in items):
                raise Unsupported("torch's slicing has no negative steps")
        elif case.op not in _FUNCTIONS and case.op != "chain":
            raise UnsupportedTypes(f"torch has no {case.op}")
        elif case.dtypes[-1] == "uint16" and case.op not in _UINT16_OPS[self.device]:
            raise UnsupportedTypes("torch documents uint16 as a shell dtype, with limited operator support")
        elif case.op == "prelu":
            _check_prelu(case)

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        from opsweep.backends.engines.scripts.torch import script

        return script(case, _FUNCTIONS, self.device, compiles=self._compiles)

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        functions = [_function(case) for case, _ in jobs]

        def model(operands: Sequence[Sequence[Any]]) -> list[Any]:
            return [function(*tensors) for function, tensors in zip(functions, operands, strict=True)]

        operands = [self._tensors(inputs) for _, inputs in jobs]
        if not self._compiles:
            return list(map(self._answer, model(operands)))
        reruns = any(case.variant.after for case, _ in jobs)
        with self.building("a torch.compile graph"):
            torch.compiler.reset()
            # Without fullgraph, what does not compile would quietly run eagerly.
            compiled = torch.compile(model, fullgraph=True, dynamic=reruns)
            if reruns:
                compiled([self._tensors([each.copy() for each in earlier_inputs(*job)]) for job in jobs])
            return list(map(self._answer, compiled(operands)))

    def _tensors(self, inputs: Sequence[Array]) -> list[Any]:
        tensors = [
            torch.from_numpy(values.view(np.int16)).view(torch.bfloat16)
            if values.dtype.kind == "V"
            else torch.from_numpy(values)
            for values in inputs
        ]
        if self.device == "cpu":
            return tensors
        # `to` would close the gaps in a strided input.
        return [
            torch.empty_strided(each.shape, each.stride(), dtype=each.dtype, device=self.device).copy_(each)
            for each in tensors
        ]

    def _answer(self, output: Any) -> Result:
        if output.device.type != self.device:
            return Fallback(f"the output is on {output.device}")
        if output.dtype == torch.bfloat16:
            values = output.cpu().view(torch.int16).numpy().view(numpy_dtype("bfloat16"))
        else:
            values = output.cpu().numpy()
        return Answer(values, ran_on=str(output.device))


def _check_prelu(case: Case) -> None:
    x, slope = case.shapes
    aligned = (1,) * (len(x) - len(slope)) + slope
    if case.dtypes[0] not in FLOATS:
        raise Unsupported("torch's prelu takes floats only")
    if any(extent != 1 for axis, extent in enumerate(aligned) if axis != 1):
        raise Unsupported("torch's prelu takes one slope, or one for each index of axis 1")
    if case.variant.after:
        raise Unsupported("torch's prelu cannot take every slope that the model would meet first")
    if case.variant.alias is not None:
        raise Unsupported("torch's prelu cannot write over an input")


def _function(case: Case) -> Function:
    if slices := slices_of(case):
        return partial(_sliced, [python_index(params) for params in slices])
    if case.op == "chain":
        first, second = (_FUNCTIONS[step["op"]] for step in case.params["steps"])
        return lambda a, b, c: second(first(a, b), c)
    function, alias = _FUNCTIONS[case.op], case.variant.alias
    return function if alias is None else lambda *tensors: function(*tensors, out=tensors[alias])


def _sliced(indices: Sequence[Any], tensor: Any) -> Any:
    for index in indices:
        tensor = tensor[index]
    # A slice is only a view; the copy makes the device read it.
    return tensor.clone(memory_format=torch.contiguous_format)
