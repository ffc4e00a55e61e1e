"""What a batch's shapes and params settle, whatever its dtypes."""

from math import prod

import numpy as np

from opsweep_cases.case_list import CaseList
from opsweep_cases.data.inputs import input_sizes
from opsweep_references.conventions import InForce
from opsweep_references.operators import REFERENCES


class BatchPlan:
    """Batches that list the same configurations share one, if their references give the same `key`."""

    def __init__(self, cases: CaseList, conventions: InForce) -> None:
        reference = REFERENCES[cases.op]
        self.key = reference.plan_key(conventions)
        self.input_sizes = input_sizes(cases)
        plan = reference.plan(
            [configuration.shapes for configuration in cases.configurations],
            [configuration.params for configuration in cases.configurations],
            conventions,
        )
        self.pieces, self.output_shapes = plan.pieces, plan.shapes
        self.output_sizes = np.fromiter(map(prod, plan.shapes), np.int64, len(cases))
