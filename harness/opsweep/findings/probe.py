"""Runs single cases on the real backend after the sweep, within a budget."""

import time
from dataclasses import replace
from math import inf
from typing import NamedTuple

from opsweep.backend import BadOption, Unavailable
from opsweep.driver.running_backends import RunningBackend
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
        self._slowest = 0.0

    def on(self, backend: RunningBackend) -> "Probe":
        return Probe(backend, self.seed, self._budget)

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

    def check_time(self) -> None:
        """Raises OutOfTime, unless there is time for a run, and then for a new worker to write a script."""
        self._budget.check(2 * self._slowest)

    def run(self, case: Case, seed: int | None = None) -> Probed:
        """Raises OutOfTime."""
        self.check_time()
        began = time.monotonic()
        batch = self.batch(case, seed)
        if not all(map(self.backend.greeting.supports, (case, *nodes_of(case)))):
            return Probed(batch, UNDECLARED)
        try:
            return Probed(batch, self.backend.worker.attempt(batch, [0])[0])
        except Lost as lost:
            return Probed(batch, lost.outcome)
        except (BadOption, Unavailable):
            self._slowest = inf
            raise OutOfTime from None
        finally:
            self._slowest = max(self._slowest, time.monotonic() - began)
