"""Runs single cases on the real backend after the sweep, within a budget."""

import time
from typing import NamedTuple

from opsweep.backend import BadOption, Unavailable
from opsweep.batch import Batch
from opsweep.driver.pipe import Lost
from opsweep.driver.roster import Member
from opsweep.verdicts import Outcome
from opsweep_cases.case import Case
from opsweep_references.conventions import InForce

# No case with more elements is run again.
MAX_ELEMENTS = 1 << 22


class Probed(NamedTuple):
    batch: Batch
    outcome: Outcome


class OutOfTime(Exception):
    pass


class Probe:
    def __init__(self, member: Member, seed: int) -> None:
        self.member = member
        self.seed = seed
        self.seconds_left = 0.0  # only time on the backend counts

    def in_force(self, case: Case) -> InForce:
        return self.member.greeting.in_force(case.op, case.dtypes[-1])

    def batch(self, case: Case, seed: int | None = None) -> Batch:
        return Batch([case], self.seed if seed is None else seed, self.in_force(case))

    def run(self, case: Case, seed: int | None = None) -> Probed:
        """Raises OutOfTime."""
        if self.seconds_left <= 0:
            raise OutOfTime
        began = time.monotonic()
        batch = self.batch(case, seed)
        try:
            return Probed(batch, self.member.link.attempt(batch, [0])[0])
        except Lost as lost:
            return Probed(batch, Outcome(lost.verdict, lost.message))
        except (BadOption, Unavailable):
            self.seconds_left = 0
            raise OutOfTime from None
        finally:
            self.seconds_left -= time.monotonic() - began
