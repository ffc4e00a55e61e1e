"""A group's cases with their inputs and expected outputs, as the parent holds them."""

from collections.abc import Iterator, Sequence

import numpy as np

from opsweep.judging.batch_plan import BatchPlan
from opsweep.wire.protocol import Request
from opsweep_cases.case import Case
from opsweep_cases.case_list import CaseList
from opsweep_cases.data.inputs import Inputs, InputsBySeed
from opsweep_cases.dtypes import Array, numpy_dtype
from opsweep_references.conventions import InForce
from opsweep_references.expected import Expected, under
from opsweep_references.operators import REFERENCES

_MAX_NOMINAL_BYTES = 32 << 20


class Batch:
    """Cases that share an operator, dtypes and kind of data. Methods pick them by number."""

    def __init__(
        self, cases: Sequence[Case], seed: int, conventions: InForce, plan: BatchPlan | None = None
    ) -> None:
        self.cases = cases = CaseList.of(cases)
        self.seed, self.conventions = seed, conventions
        self.plan = plan or BatchPlan(cases, conventions)
        self.inputs = Inputs(cases, seed, self.plan.input_sizes)
        self.reference = reference = REFERENCES[cases.op]
        deciding = cases.configurations if cases.operator.mixes_output_dtypes else cases.configurations[:1]
        dtypes = [reference.output_dtype(cases.dtypes, configuration.params) for configuration in deciding]
        self.output_dtypes = dtypes * (len(cases) // len(dtypes))
        widths = np.array([numpy_dtype(name).itemsize for name in dtypes])
        output_bytes = self.plan.output_sizes * widths
        self.output_bytes: list[int] = output_bytes.tolist()
        self.total_bytes = int(output_bytes.sum())
        self._nominal: Array | None = None
        self._nominal_steps: Iterator[None] | None = None

    @classmethod
    def on_seeds(cls, case: Case, seeds: Sequence[int], conventions: InForce) -> "Batch":
        batch = cls([case] * len(seeds), seeds[0], conventions)
        batch.inputs = InputsBySeed(case, seeds)
        return batch

    def expected(self, number: int, at: Array | None = None) -> Expected:
        """One case's output, or some ascending positions in it."""
        params = self.cases.configurations[number].params
        return under(
            self.reference.expect(self.inputs.of(number), params, self.conventions, at), self.conventions
        )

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
        for piece in self.pieces(range(len(self.cases))):
            result = piece.nominal.view(np.uint8)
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

    def pieces(self, numbers: Sequence[int]) -> Iterator[Expected]:
        """These cases' outputs, end to end."""
        columns, starts = self.inputs.columns, self.inputs.starts
        for piece in self.plan.pieces(self.reference, numbers, columns, starts, self.conventions):
            yield under(piece, self.conventions)

    def request(self, numbers: Sequence[int], serial: int) -> Request:
        """`numbers` ascend."""
        cases, limits, columns = self.cases, self.output_bytes, self.inputs.columns
        if len(numbers) != len(cases):
            cases, limits = cases.only(numbers), [limits[n] for n in numbers]
            columns = [np.concatenate([self.inputs.flat(n, k) for n in numbers]) for k in range(len(columns))]
        return Request("batch", serial, cases, limits, [column.view(np.uint8).data for column in columns])
