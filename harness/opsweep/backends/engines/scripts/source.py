"""Pieces of Python source that the engines' scripts share."""

import base64
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from opsweep.backends.geometry import slices_of, spell_slice
from opsweep_cases.case import Case, Shape
from opsweep_cases.dtypes import Array

_WIDTH = 100


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def function(signature: str, body: Iterable[str]) -> str:
    return "\n".join([f"def {signature}:", *indented(body)])


def module(head: Iterable[str], *functions: str) -> str:
    return "\n\n\n".join(["\n".join(head), *functions]) + "\n"


def embedded(name: str, content: bytes, description: Iterable[str]) -> list[str]:
    """Assigns the bytes to `name`, under a comment. The script must import base64."""
    lines = textwrap.wrap(base64.b64encode(content).decode(), _WIDTH)
    return [
        "",
        *(f"# {line}" for line in description),
        f"{name} = base64.b64decode(",
        *indented(f'"{line}"' for line in lines),
        ")",
    ]


def earlier_input(case: Case, number: int, shape: Shape) -> str:
    """What `earlier_inputs` gives for one operand."""
    if 0 in case.shapes[number]:
        return f"np.ones({shape}, inputs[{number}].dtype)"
    return f"np.resize(inputs[{number}].ravel()[::-1], {shape})"


def spell_runs(case: Case, inputs: Sequence[Array], model: Any) -> list[dict[Any, str]]:
    """A lowered model's feeds as expressions, for each of its runs: the earlier one, if any, comes first."""
    earlier, last = {}, {}
    for key, values in model.feeds.items():
        numbers = [n for n, each in enumerate(inputs) if each is values or np.shares_memory(each, values)]
        if not numbers:  # a slice's bounds
            earlier[key] = last[key] = f"np.array({values.tolist()}, np.{values.dtype})"
            continue
        number = numbers[0]
        reshape = f".reshape({values.shape})" if values.shape != case.shapes[number] else ""
        last[key] = f"inputs[{number}]{reshape}"
        if model.earlier_feeds:
            earlier[key] = earlier_input(case, number, model.earlier_feeds[key].shape)
    return [earlier, last] if model.earlier_feeds else [last]


def dictionary(texts: Mapping[Any, str]) -> str:
    return "{" + ", ".join(f"{key!r}: {text}" for key, text in texts.items()) + "}"


def for_each_run(runs: Sequence[Mapping[Any, str]], body: Sequence[str]) -> list[str]:
    """Repeats `body` with `feeds` set for each run."""
    if len(runs) == 1:
        return [f"feeds = {dictionary(runs[0])}", *body]
    earlier, last = map(dictionary, runs)
    return [
        "# The loaded model meets other shapes first.",
        f"earlier = {earlier}",
        f"for feeds in earlier, {last}:",
        *indented(body),
    ]


def operand_names(case: Case) -> list[str]:
    return ["x"] if slices_of(case) else list("abc"[: len(case.shapes)])


def expression(case: Case, call: Callable[[str, Sequence[str]], str]) -> str:
    """The case in terms of `operand_names`. `call` spells one elementwise operator on its arguments."""
    names = operand_names(case)
    if slices := slices_of(case):
        return names[0] + "".join(map(spell_slice, slices))
    if case.op == "chain":
        first, second = (step["op"] for step in case.params["steps"])
        return call(second, [call(first, names[:2]), names[2]])
    return call(case.op, names)
