"""A group's cases with their inputs and expected outputs, as the parent holds them."""

from collections.abc import Iterator, Sequence

import numpy as np

from opsweep.judging.batch_plan import BatchPlan
from opsweep.wire.protocol import Request
from opsweep_cases.case import Case
from opsweep_cases.case_list import CaseList
from opsweep_cases.data.inputs import Inputs
from opsweep_cases.dtypes import Array, numpy_dtype
from opsweep_references.by_element import Expectation, Piece, expect, pieces
from opsweep_references.conventions import InForce

_MAX_NOMINAL_BYTES = 32 << 20


class Batch:
    """Cases that share an operator, dtypes and kind of data. Methods pick them by number."""

    def __init__(
        self, cases: Sequence[Case], seed: int, conventions: InForce, plan: BatchPlan | None = None
    ) -> None:
        self.cases = cases = CaseList.of(cases)
        self.conventions = conventions
        self.plan = plan or BatchPlan(cases, conventions)
        self.inputs = Inputs(cases, seed, self.plan.input_sizes)
        _, dtype, self._rule_op, params = self.expectation(0)
        if "out_dtype" in params:
            self.output_dtypes: list[str] = [
                configuration.params["out_dtype"] for configuration in cases.configurations
            ]
            widths = np.array([numpy_dtype(name).itemsize for name in self.output_dtypes])
        else:
            self.output_dtypes, widths = [dtype] * len(cases), np.array(numpy_dtype(dtype).itemsize)
        output_bytes = self.plan.output_sizes * widths
        self.output_bytes: list[int] = output_bytes.tolist()
        self.total_bytes = int(output_bytes.sum())
        self._nominal: Array | None = None
        self._nominal_steps: Iterator[None] | None = None

    def expectation(self, number: int) -> Expectation:
        case = self.cases[number]
        return expect(case.op, case.shapes, case.dtypes, case.params, self.conventions)

    def preparing(self) -> Iterator[None]:
        """Works out the inputs and then the nominal outputs, in steps short enough to fit into a wait."""
        if self._nominal_steps is None:
            self._nominal_steps = self._work_out_nominal()
        return self._nominal_steps

    def _work_out_nominal(self) -> Iterator[None]:
        for _ in self.inputs.steps:
            yield
        if self.total_bytes > _MAX_NOMINAL_BYTES:
            return
        nominal, done = np.empty(self.total_bytes, np.uint8), 0
        for _, rule, operands in self.pieces(range(len(self.cases))):
            result = rule.result(operands).view(np.uint8)
            nominal[done : done + len(result)] = result
            done += len(result)
            yield
        assert done == self.total_bytes
        self._nominal = nominal

    def nominal(self) -> Array | None:
        """The bytes of every nominal output, end to end, unless they are too many to hold."""
        for _ in self.preparing():
            pass
        return self._nominal

    def pieces(self, numbers: Sequence[int]) -> Iterator[Piece]:
        starts = self.inputs.starts
        if len(numbers) == len(self.cases):
            planned = self.plan.gathers(starts)
        else:
            planned = self.plan.gathers_of(numbers, starts)
        return pieces(self._rule_op, planned, self.inputs.columns, self.conventions)

    def request(self, numbers: Sequence[int], serial: int) -> Request:
        """`numbers` ascend."""
        cases, limits, columns = self.cases, self.output_bytes, self.inputs.columns
        if len(numbers) != len(cases):
            cases, limits = cases.only(numbers), [limits[n] for n in numbers]
            columns = [np.concatenate([self.inputs.flat(n, k) for n in numbers]) for k in range(len(columns))]
        return Request("batch", serial, cases, limits, [column.view(np.uint8).data for column in columns])
