"""More workers for one backend, with other settings of the heap, for faults that luck can hide.

An output that nothing wrote holds whatever was there before, and is now and then right. In filled memory it
is wrong on every run. An overrun ends a process only if it meets something, which another heap may lack.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from opsweep.driver.running_backends import RunningBackends
from opsweep.findings.budget import OutOfTime
from opsweep.findings.diagnosis.trials import holds_filling
from opsweep.findings.probe import Probe
from opsweep_cases.case import Case

# A run that has less time than this many starts of a worker needs it for shrinking.
_STARTS = 4
# A loop whose count was never written now runs for hours, and would take the time of all findings.
_SECONDS_FOR_A_CASE, _TIMES_THE_SLOWEST = 5, 3


class Comparison(NamedTuple):
    is_wrong: bool  # in filled memory
    differs: bool  # from what the usual worker gives
    is_unwritten: bool
    hangs: bool


class OtherHeaps:
    def __init__(self, running: RunningBackends, usual: Probe) -> None:
        backend, self._usual = usual.backend, usual

        def extra_seconds() -> float:
            return min(0, max(_SECONDS_FOR_A_CASE, _TIMES_THE_SLOWEST * usual.slowest) - running.case_timeout)

        self.filled = usual.in_a_second_worker(running, replace(backend.spec, fill_memory=True))
        self.checked = usual.in_a_second_worker(running, replace(backend.spec, check_heap=True))
        self.filled.extra_seconds = self.checked.extra_seconds = extra_seconds
        # glibc has no say in a device's memory, and a second worker might not fit there.
        # A backend with a GPU for its target may have left `device` at its default.
        is_on_cpu = backend.greeting.device == backend.options.get("target", "cpu").lower() == "cpu"
        self.may_help = is_on_cpu and not running.in_process
        self._seconds_to_start = running.seconds_to_start.get(backend.spec.label, 0)
        self._can_compare = False

    def prepare_to_compare(self) -> None:
        """Starts the worker with filled memory, if it may help and there is time."""
        if self.may_help and not self._usual.backend.spec.fill_memory:
            with suppress(OutOfTime):
                self.filled.check_time(_STARTS * self._seconds_to_start)
                self.filled.backend.worker.wake()
                self._can_compare = True

    def compared(self, case: Case) -> Comparison | None:
        """None if it could not be tried."""
        if not self._can_compare:
            return None
        try:
            usual, filled = (probe.run(case).outcome for probe in (self._usual, self.filled))
        except OutOfTime:
            return None
        return Comparison(
            is_wrong=filled.verdict == "wrong-value",
            differs=filled.message != usual.message,
            is_unwritten=holds_filling(filled),
            hangs=filled.verdict == "timeout",
        )

    def close(self) -> None:
        for probe in (self.filled, self.checked):
            probe.backend.worker.close()
