"""A finding's trigger: the clauses that pick its cases out, and the sentence that says so."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opsweep.findings.learning import FIELDS, Clause, OneOf, envelope, meets
from opsweep.findings.population import Population
from opsweep_cases.case import Case
from opsweep_cases.conditions import Condition
from opsweep_cases.dtypes import Array
from opsweep_cases.traits import FLAGS, NUMBERS, WORDS, traits_of

_MAX_ALTERNATIVES = 3
_OPERANDS = {
    "pow": ("the base", "the exponent", ""),
    "div": ("the dividend", "the divisor", ""),
    "prelu": ("x", "the slope", ""),
    "quantized_prelu": ("x", "the slope", ""),
    "where": ("a", "b", "the condition"),
    "strided_slice": ("x", "", ""),
}
_DATA = {
    "ordinary": "ordinary data",
    "special": "special values",
    "edges": "integer edges",
    "near": "near-equal operands",
    "ties": "rounding ties",
}


@dataclass(frozen=True)
class Trigger:
    """A case must be within `scope`, and meet all of the conditions of one alternative."""

    scope: dict[str, tuple[str, ...]]  # by op, and by dtype and data where they matter
    alternatives: tuple[tuple[Condition, ...], ...]

    def covers(self, case: Case) -> bool:
        own = {"op": case.op, "dtype": case.dtypes[-1], "data": case.data}
        traits = traits_of(case)
        in_scope = all(own[field] in words for field, words in self.scope.items())
        return in_scope and any(
            all(each.holds(traits) for each in conditions) for conditions in self.alternatives
        )

    def rows(self, population: Population, rows: Array) -> Array:
        in_scope = meets(population, [OneOf(*item) for item in self.scope.items()], rows)
        met: Array = in_scope & np.logical_or.reduce(
            [meets(population, each, rows) for each in self.alternatives]
        )
        return met

    def selectors(self) -> dict[str, Any]:
        """As a known-failure rule spells it."""
        when = [list(map(str, conditions)) for conditions in self.alternatives]
        return {**self.scope, **({"when": when} if all(when) else {})}


def _joined(clauses: Sequence[Clause], population: Population, failing: Array) -> Trigger:
    fields = {test.field for clause in clauses for test in clause if isinstance(test, OneOf)}
    scope = {field: population.values(field, failing) for field in FIELDS if field in fields}
    # A field that rules nothing out for these operators is not worth a word.
    same_ops = np.flatnonzero(population.among("op", scope["op"], np.arange(len(population.form))))
    scope = {f: words for f, words in scope.items() if f == "op" or words != population.values(f, same_ops)}
    alternatives = [tuple(test for test in clause if isinstance(test, Condition)) for clause in clauses]
    return Trigger(scope, tuple(dict.fromkeys(alternatives)) if all(alternatives) else ((),))


def learn_trigger(population: Population, parts: Sequence[Array]) -> Trigger:
    """One clause for all of the parts, unless a few alternatives are much sharper."""
    failing = np.concatenate(parts)
    passing = np.flatnonzero(population.passes)
    whole = _joined([envelope(population, failing)], population, failing)
    if len(parts) == 1:
        return whole
    parts = sorted(parts, key=len, reverse=True)
    few = [
        *parts[: _MAX_ALTERNATIVES - 1],
        *([np.concatenate(rest)] if (rest := parts[_MAX_ALTERNATIVES - 1 :]) else []),
    ]
    split = _joined([envelope(population, part) for part in few], population, failing)
    whole_size, split_size = (len(failing) + each.rows(population, passing).sum() for each in (whole, split))
    is_short = all(len(conditions) <= _MAX_ALTERNATIVES + 1 for conditions in split.alternatives)
    return split if is_short and split_size < min(0.6 * whole_size, 1.5 * len(failing)) else whole


def _listed(words: Sequence[str], joiner: str = "and") -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} {joiner} {words[-1]}"


def _phrase(condition: Condition, operands: Sequence[str]) -> str:
    name, relation, value = condition
    if name in FLAGS:
        text = FLAGS[name][relation == "not"]
    elif name.endswith("_elements") and (relation, value) == ("=", 1):
        text = NUMBERS[name].removesuffix("'s size") + " has one element"
    else:
        bound = {"=": "", "<=": "at most ", ">=": "at least "}[relation]
        text = f"{NUMBERS.get(name) or WORDS[name]} is {bound}{value}"
    return text.format(**dict(zip("abc", operands, strict=True)))


def sentence(trigger: Trigger, population: Population, failing: int, backend_passes: int) -> str:
    ops = trigger.scope["op"]
    operands = _OPERANDS.get(ops[0], "abc") if len(ops) == 1 else "abc"
    text = _listed(ops) if len(ops) <= 5 else f"{', '.join(ops[:3])} and {len(ops) - 3} more operators"
    if "dtype" in trigger.scope:
        text += f" in {_listed(trigger.scope['dtype'])}"
    if "data" in trigger.scope:
        text += f", on {_listed([_DATA[kind] for kind in trigger.scope['data']], 'or')}"
    if all(trigger.alternatives):
        clauses = [
            _listed([_phrase(each, operands) for each in conditions]) for conditions in trigger.alternatives
        ]
        text += ", when " + ", or when ".join(clauses)

    passing = np.flatnonzero(population.passes)
    inside = int(trigger.rows(population, passing).sum())
    same_ops = int(population.among("op", ops, passing).sum())
    others = same_ops - inside or backend_passes - inside
    text += f": {failing:,} of {failing + inside:,} such cases fail"
    return text + (f", and none of {others:,} others" if others else "")
