"""For engines whose model is Python: a case becomes one expression, for the adapter and the reproducer.

Only a table's own text and the checked values of parameters go into one.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep_cases.case import Case
from opsweep_cases.operators import OPERATORS, all_outputs, input_names, run_steps

# In a template, {0} and {1} are operands and other names are parameters. A function may raise Unsupported.
Table = Mapping[str, str | Callable[[Case], str]]


def expression(engine: str, table: Table, case: Case, operands: Sequence[str], **words: str) -> str:
    """`words` are further names for the templates."""

    def spell(step: Case, operands: Sequence[str]) -> str:
        if (entry := table.get(step.op)) is None:
            raise UnsupportedTypes(f"{engine} has no {step.op}")
        return (entry if isinstance(entry, str) else entry(step)).format(*operands, **step.params, **words)

    if not OPERATORS[case.op].has_nodes:
        return run_steps(case, operands, spell)
    # Each value is named, since it may have two readers. The judged output comes first, beside any others.
    names, named = (node["output"] for node in case.params["nodes"]), []

    def name(step: Case, operands: Sequence[str]) -> str:
        named.append(f"{(own := next(names))} := {spell(step, operands)}")
        return str(own)

    outputs = all_outputs(case, operands, name)
    return "[\n    " + "".join(f"{each},\n    " for each in named) + f"({', '.join(outputs)},),\n][-1]"


def with_params(template: str, **fixed: object) -> Callable[[Case], str]:
    """An entry for a function that has these values built in."""

    def entry(case: Case) -> str:
        for name in (each for each in fixed if case.params[each] != fixed[each]):
            raise Unsupported(f"its {case.op} has no other {name} than {fixed[name]}")
        return template

    return entry


def operands_of(case: Case) -> str:
    """A template for all of its inputs: "{0}, {1}"."""
    return ", ".join(f"{{{at}}}" for at in range(len(case.shapes)))


def by_keyword(case: Case) -> str:
    """A template for the inputs after the first, where some are optional: ", max={1}"."""
    return "".join(f", {name}={{{at}}}" for at, name in enumerate(input_names(case)) if at)


@lru_cache(maxsize=1024)
def function_of(arguments: str, result: str, runner: ModuleType) -> Callable[..., Any]:
    return eval(f"lambda {arguments}: {result}", vars(runner))
