"""Tries wrong values in a second worker, whose new memory is filled with one byte.

An output that nothing wrote holds whatever was there before, and is now and then right. In that worker it is
wrong on every run, so that shrinking, the trigger's tests and the script follow the fault and not the heap.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.supervised_worker import SupervisedWorker
from opsweep.findings.budget import OutOfTime
from opsweep.findings.diagnosis.trials import holds_filling
from opsweep.findings.probe import Probe
from opsweep_cases.case import Case

# A run that has less time than this many starts of a worker needs it for shrinking.
_STARTS = 4
# A loop whose count was never written now runs for hours, and would take the time of all findings.
_SECONDS_FOR_A_CASE = 5


class Comparison(NamedTuple):
    is_wrong: bool  # in filled memory
    differs: bool  # from what the usual worker gives
    is_unwritten: bool


class FilledMemory:
    def __init__(self, running: RunningBackends, usual: Probe) -> None:
        backend, self._usual = usual.backend, usual
        spec = replace(backend.spec, fill_memory=True)
        second = replace(backend, spec=spec, worker=SupervisedWorker(lambda: running.start(spec)))
        self.probe = usual.on(second, extra_seconds=min(0, _SECONDS_FOR_A_CASE - running.case_timeout))
        # glibc fills no device's memory, and a second worker might not fit there.
        is_on_cpu = backend.greeting.device == backend.options.get("target", "cpu").lower() == "cpu"
        self._may_help = is_on_cpu and not running.in_process and spec != backend.spec
        self._seconds_to_start = running.seconds_to_start.get(spec.label, 0)
        self._is_started = False

    def start(self) -> None:
        """If it may help, and there is time."""
        if self._may_help:
            with suppress(OutOfTime):
                self.probe.check_time(_STARTS * self._seconds_to_start)
                self.probe.backend.worker.wake()
                self._is_started = True

    def compared(self, case: Case) -> Comparison | None:
        """None if it could not be tried."""
        if not self._is_started:
            return None
        try:
            usual, filled = (probe.run(case).outcome for probe in (self._usual, self.probe))
        except OutOfTime:
            return None
        return Comparison(
            filled.verdict == "wrong-value", filled.message != usual.message, holds_filling(filled)
        )

    def close(self) -> None:
        self.probe.backend.worker.close()
