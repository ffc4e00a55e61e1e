"""One case's outputs on several seeds, and the form of what they prove."""

from math import prod
from typing import NamedTuple

import numpy as np

from opsweep.findings.probe import Probe
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import output_dtype
from opsweep_references.conventions import InForce
from opsweep_references.expected import Expected
from opsweep_references.operators import REFERENCES
from opsweep_references.reference import Mistake, Reference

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
    is_for_params: bool = False  # it is a mistake that only some of the operator's cases could show

    @property
    def is_about_place(self) -> bool:
        return self.about == "place"


class Evidence(NamedTuple):
    """Each list has an item for each seed, and each array a row."""

    case: Case
    reference: Reference
    conventions: InForce
    shape: tuple[int, ...]
    inputs: list[list[Array]]
    expected: list[Expected]
    actual: Array
    wrong: Array

    def explained_by(self, mistake: Mistake) -> bool:
        if not all(map(mistake.fits, self.inputs, self.actual)):
            return False
        # One that is undefined on these inputs, as an integer power that overflows, fits anything.
        right = (each.nominal for each in self.expected)
        return mistake.is_plain or not all(map(mistake.fits, self.inputs, right))

    def equals(self, values: Array) -> bool:
        return bool(((values == self.actual) | ((values != values) & (self.actual != self.actual))).all())


def gather(probe: Probe, case: Case) -> Evidence | None:
    reference, conventions = REFERENCES[case.op], probe.in_force(case)
    shape = reference.output_shape(case.shapes, case.params, conventions)
    if 0 in shape or max(map(prod, (shape, *case.shapes))) > MAX_ELEMENTS:
        return None
    batch, outcomes = probe.run_on_seeds(
        case, _SEEDS_FOR_BOOLEANS if output_dtype(case) == "bool" else _SEEDS
    )
    if {each.verdict for each in outcomes} - {"pass"} != {"wrong-value"}:
        return None
    expected = list(map(batch.expected, range(len(outcomes))))
    actual = np.stack([each.nominal for each in expected])
    wrong = np.zeros(actual.shape, bool)
    for row, outcome in enumerate(outcomes):
        if outcome.actual is not None:
            actual[row], wrong[row, outcome.wrong] = outcome.actual, True
    inputs = list(map(batch.inputs.of, range(len(outcomes))))
    return Evidence(case, reference, conventions, shape, inputs, expected, actual, wrong)
