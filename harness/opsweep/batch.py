"""A group's cases with their inputs and expected outputs, as the parent holds them."""

from collections.abc import Sequence

import numpy as np

from opsweep import protocol
from opsweep_cases.case import Case
from opsweep_cases.data import Inputs
from opsweep_cases.dtypes import numpy_dtype
from opsweep_references.conventions import InForce
from opsweep_references.expectation import expect


class Batch:
    """Cases that share an operator, dtypes and kind of data. Methods pick them by number."""

    def __init__(self, cases: Sequence[Case], seed: int, conventions: InForce) -> None:
        self.cases = cases
        self.conventions = conventions
        self.inputs = Inputs(cases, seed)
        self.expectations = [
            expect(case.op, case.shapes, case.dtypes, case.params, conventions) for case in cases
        ]
        self.output_bytes = [
            expectation.reads.size * numpy_dtype(expectation.dtype).itemsize
            for expectation in self.expectations
        ]

    def request(self, numbers: Sequence[int], serial: int) -> tuple[protocol.Message, list[memoryview]]:
        """`numbers` ascend."""
        if len(numbers) == len(self.cases):
            columns = self.inputs.columns
        else:
            parts = [
                [self.inputs.flat(n, operand) for n in numbers] for operand in range(len(self.inputs.columns))
            ]
            columns = [np.concatenate(part) for part in parts]
        payload = [column.view(np.uint8).data for column in columns]
        first = self.cases[0]
        message = {
            "type": "batch",
            "batch": serial,
            "op": first.op,
            "dtypes": first.dtypes,
            "data": first.data,
            "cases": [protocol.describe_case(self.cases[n], self.output_bytes[n]) for n in numbers],
            "bytes": sum(map(len, payload)),
        }
        return message, payload
