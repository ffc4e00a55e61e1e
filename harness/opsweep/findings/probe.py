"""Runs single cases on the real backend after the sweep, within a budget."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from opsweep.backend import BadOption, Unavailable
from opsweep.driver.running_backends import RunningBackend, RunningBackends
from opsweep.driver.specs import Spec
from opsweep.driver.supervised_worker import SupervisedWorker
from opsweep.findings.budget import Budget, OutOfTime
from opsweep.judging.batch import Batch
from opsweep.verdicts import UNDECLARED, Outcome
from opsweep.wire.pipe import Lost
from opsweep_cases.case import Case
from opsweep_cases.case_set import FIRST_EDITION
from opsweep_cases.editions import edition_of
from opsweep_cases.operators import OPERATORS, nodes_of
from opsweep_references.conventions import InForce

# No case with more elements is run again.
MAX_ELEMENTS = 1 << 22


class Probed(NamedTuple):
    batch: Batch
    outcome: Outcome


class Probe:
    def __init__(self, backend: RunningBackend, seed: int, budget: Budget) -> None:
        self.backend = backend
        self.seed = seed
        self._budget = budget
        self.extra_seconds: Callable[[], float] = lambda: 0  # beyond the time limit of a case
        self.slowest = 0.0  # the seconds of a run, with its worker's start

    def on(self, backend: RunningBackend) -> "Probe":
        return Probe(backend, self.seed, self._budget)

    def in_a_second_worker(self, running: RunningBackends, spec: Spec) -> "Probe":
        """That starts when it is first needed, and is the caller's to close."""
        other = self.on(
            replace(self.backend, spec=spec, worker=SupervisedWorker(lambda: running.start(spec)))
        )
        other.extra_seconds = self.extra_seconds
        return other

    def is_offered(self, case: Case) -> bool:
        """Whether a sweep could have given it to this backend, whatever its values."""
        greeting = self.backend.greeting
        is_first = edition_of(replace(case, literals=())) == FIRST_EDITION
        has_variant = {*OPERATORS[case.op].features_of(case.variant)} <= {*greeting.features}
        return has_variant and (greeting.supported_operators is not None or is_first)

    def in_force(self, case: Case) -> InForce:
        return self.backend.greeting.in_force(case)

    def batch(self, case: Case, seed: int | None = None) -> Batch:
        return Batch([case], self.seed if seed is None else seed, self.in_force(case))

    @property
    def has_run_out_of_time(self) -> bool:
        return self._budget.has_run_out

    def check_time(self, seconds_more: float = 0) -> None:
        """Raises OutOfTime, unless there is time for a run, and then for a new worker to write a script."""
        self._budget.check(2 * self.slowest + seconds_more)

    def run(self, case: Case, seed: int | None = None) -> Probed:
        """Raises OutOfTime."""
        batch = self.batch(case, seed)
        return Probed(batch, self._outcomes(batch, [0])[0])

    def run_in_a_new_worker(self, case: Case) -> Probed:
        """Raises OutOfTime."""
        self.check_time()
        self.backend.worker.close()
        return self.run(case)

    def run_on_seeds(self, case: Case, count: int) -> tuple[Batch, list[Outcome]]:
        """An engine takes them all in one model. Raises OutOfTime."""
        batch = Batch.on_seeds(case, range(self.seed, self.seed + count), self.in_force(case))
        parts = (
            [range(count)] if self.backend.greeting.batched else [range(at, at + 1) for at in range(count)]
        )
        return batch, [outcome for numbers in parts for outcome in self._outcomes(batch, numbers)]

    def _outcomes(self, batch: Batch, numbers: Sequence[int]) -> list[Outcome]:
        self.check_time()
        began, case = time.monotonic(), batch.cases[0]
        if not all(map(self.backend.greeting.supports, (case, *nodes_of(case)))):
            return [UNDECLARED] * len(numbers)
        try:
            by_number = self.backend.worker.attempt(batch, numbers, self.extra_seconds())
            outcomes = [by_number[number] for number in numbers]
        except Lost as lost:
            outcomes = [lost.outcome] * len(numbers)
        except (BadOption, Unavailable):
            self.slowest = inf
            raise OutOfTime from None
        if outcomes[0].verdict == "timeout":
            self._budget.forgive_a_hang(time.monotonic() - began)
        else:
            self.slowest = max(self.slowest, time.monotonic() - began)
        return outcomes
