"""One case's outputs on several seeds, and the form of what they prove."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from opsweep.findings.probe import Probe
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_references.by_element import expect
from opsweep_references.reads import Maps
from opsweep_references.rules import ElementRule

MAX_ELEMENTS = 5000
_SEEDS = 6
# A boolean proves one bit at a time.
_SEEDS_FOR_BOOLEANS = 32
FEWEST_WRONG = 4


class Diagnosis(NamedTuple):
    kind: str  # equal for equal causes
    text: str
    # "arithmetic" names the computation, "place" the elements read or written, "operands" only a trigger.
    about: str
    op: str = ""  # of the case that proved it

    @property
    def is_about_place(self) -> bool:
        return self.about == "place"


class Evidence(NamedTuple):
    """Every array has a row for each seed."""

    case: Case
    rule: ElementRule
    shape: tuple[int, ...]
    maps: Maps
    inputs: list[Array]
    operands: list[Array]
    actual: Array
    wrong: Array

    def explained_by(self, rule: ElementRule, operands: Sequence[Array] | None = None) -> bool:
        flat = [values.ravel() for values in operands or self.operands]
        return not rule.wrong(flat, self.actual.ravel()).size

    def equals(self, values: Array) -> bool:
        return bool(((values == self.actual) | ((values != values) & (self.actual != self.actual))).all())


def gather(probe: Probe, case: Case) -> Evidence | None:
    reads, dtype, rule_op, rule_params = expect(
        case.op, case.shapes, case.dtypes, case.params, probe.in_force(case)
    )
    if not 0 < reads.size <= MAX_ELEMENTS or max(map(prod, case.shapes)) > MAX_ELEMENTS:
        return None
    maps = reads.between(0, reads.size)
    runs = []
    for number in range(_SEEDS_FOR_BOOLEANS if dtype == "bool" else _SEEDS):
        runs.append(probe.run(case, probe.seed + number))
        if runs[-1].outcome.verdict not in ("pass", "wrong-value"):
            return None
    if all(outcome.verdict == "pass" for _, outcome in runs):
        return None
    rule = ElementRule(rule_op, rule_params, runs[0].batch.conventions)
    inputs = [np.stack(columns) for columns in zip(*(batch.inputs.columns for batch, _ in runs), strict=True)]
    operands = [values[:, index_map] for values, index_map in zip(inputs, maps, strict=True)]
    actual = rule.result([values.ravel() for values in operands]).reshape(len(runs), -1).copy()
    wrong = np.zeros(actual.shape, bool)
    for row, (_, outcome) in enumerate(runs):
        if outcome.actual is not None:
            actual[row], wrong[row, outcome.wrong] = outcome.actual, True
    return Evidence(case, rule, reads.shape, maps, inputs, operands, actual, wrong)
