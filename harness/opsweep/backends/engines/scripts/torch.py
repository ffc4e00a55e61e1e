"""A case as a script for PyTorch."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opsweep.backends.engines.scripts.source import earlier_input, expression, function, module, operand_names
from opsweep.backends.geometry import output_dtype, slices_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS


def script(case: Case, functions: Mapping[str, Callable[..., Any]], device: str, *, compiles: bool) -> str:
    names, variant = operand_names(case), case.variant
    out = "" if variant.alias is None else f", out={names[variant.alias]}"

    def call(op: str, arguments: Sequence[str]) -> str:
        listed = ", ".join(arguments)
        if op == "div":
            rounding = "" if case.dtypes[-1] in FLOATS else ', rounding_mode="trunc"'
            return f"torch.div({listed}{rounding}{out})"
        if op == "squared_diff":
            return f"torch.square(torch.sub({listed}{out}){out})"
        if op == "prelu":
            return f"torch.nn.functional.prelu({listed}.reshape(-1))"
        return f"torch.{functions[op].__name__}({listed}{out})"

    copy = ".clone(memory_format=torch.contiguous_format)" if slices_of(case) else ""
    model = function(f"model({', '.join(names)})", [f"return {expression(case, call)}{copy}"])

    tensor = []
    if "bfloat16" in case.dtypes:
        tensor += [
            'if values.dtype.name == "bfloat16":',
            "    return tensor(values.view(np.int16)).view(torch.bfloat16)",
        ]
    if device == "cpu":
        tensor += ["return torch.from_numpy(values)"]
    else:
        tensor += [
            "host = torch.from_numpy(values)",
            f"empty = torch.empty_strided(host.shape, host.stride(), dtype=host.dtype, device={device!r})",
            "return empty.copy_(host)",
        ]
    helpers = [function("tensor(values)", tensor)] if len(tensor) > 1 else []
    convert = "tensor" if helpers else "torch.from_numpy"

    body = []
    if compiles:
        body += [f"compiled = torch.compile(model, fullgraph=True, dynamic={bool(variant.after)})"]
    if compiles and variant.after:
        body += ["# The compiled model meets other shapes first.", "compiled("]
        body += [f"    {convert}({earlier_input(case, *each)})," for each in enumerate(variant.after)] + [")"]
    body += [f"output = {'compiled' if compiles else 'model'}(*map({convert}, inputs)).cpu()"]
    if output_dtype(case) == "bfloat16":
        body += [
            'assert output.dtype == torch.bfloat16, f"wrong dtype {output.dtype}"',
            "return output.view(torch.int16).numpy().view(inputs[-1].dtype)",
        ]
    else:
        body += ["return output.numpy()"]
    return module(["import torch"], model, *helpers, function("run(inputs)", body))
