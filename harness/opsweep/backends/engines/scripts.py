"""The middle of an engine's reproducer: its runner's text, a model, and `run(inputs)`."""

import base64
import inspect
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from opsweep.backends.engines.base import Lowered
from opsweep.backends.engines.runners import reruns
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

_WIDTH = 100
_DOCSTRING = re.compile(r'\A""".*?"""\n', re.DOTALL)
_FOR_LINTERS = re.compile(r"  # (type|noqa): .*")


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def function(signature: str, body: Iterable[str]) -> str:
    return "\n".join([f"def {signature}:", *indented(body)])


def script_of(case: Case, runners: Sequence[ModuleType], *parts: str, run: Iterable[str]) -> str:
    """`parts` stand between the runners and `run(inputs)`, whose body is `run`."""
    imported = {"import numpy as np"}
    texts = []
    for runner in (*runners, *[reruns] * bool(case.variant.after)):
        lines = _FOR_LINTERS.sub("", _DOCSTRING.sub("", inspect.getsource(runner))).splitlines()
        kept = [line for line in lines if line not in imported and not line.startswith("from opsweep")]
        imported.update(line for line in kept if line.startswith(("import ", "from ")))
        texts.append(re.sub(r"\n{4,}", "\n\n\n", "\n".join(kept)).strip())
    return "\n\n\n".join([*texts, *parts, function("run(inputs)", run)]) + "\n"


def decoded(content: bytes) -> list[str]:
    """An expression for the bytes. The script must import base64."""
    lines = textwrap.wrap(base64.b64encode(content).decode(), _WIDTH)
    return ["base64.b64decode(", *indented(f'"{line}"' for line in lines), ")"]


def embedded(name: str, content: bytes, description: Iterable[str]) -> str:
    """Assigns the bytes to `name`, under a comment."""
    first, *rest = decoded(content)
    return "\n".join(
        ["import base64", "", *(f"# {line}" for line in description), f"{name} = {first}", *rest]
    )


def input_number(values: Array, inputs: Sequence[Array]) -> int | None:
    """Of the input that a lowering took this array from."""
    return next(
        (n for n, each in enumerate(inputs) if each is values or np.shares_memory(each, values)), None
    )


def spell_runs(inputs: Sequence[Array], model: Lowered[Any]) -> list[str]:
    """A lowered case's feeds as an expression, for each of its runs: the earlier one, if any, comes first."""
    earlier, last = {}, {}
    for key, values in model.feeds.items():
        if (number := input_number(values, inputs)) is None:  # a parameter
            earlier[key] = last[key] = f"np.array({values.tolist()}, np.{values.dtype})"
            continue
        last[key] = f"inputs[{number}]" + f".reshape({values.shape})" * (values.shape != inputs[number].shape)
        if model.earlier_feeds:
            earlier[key] = f"resized(inputs[{number}], {model.earlier_feeds[key].shape})"
    return list(map(_dictionary, [earlier, last] if model.earlier_feeds else [last]))


def calls(inputs: Sequence[Array], model: Lowered[Any]) -> list[str]:
    """The end of `run`, for a `runner` that takes feeds and gives outputs."""
    *earlier, last = spell_runs(inputs, model)
    return [
        *(f"runner({feeds})  # it meets other shapes first" for feeds in earlier),
        f"return runner({last})[0]",
    ]


def _dictionary(texts: Mapping[Any, str]) -> str:
    return "{" + ", ".join(f"{key!r}: {text}" for key, text in texts.items()) + "}"
