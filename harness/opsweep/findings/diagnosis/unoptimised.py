"""Runs a finding's smallest case again, with the engine's optimiser turned off."""

from dataclasses import replace

from opsweep.backends import WITHOUT_OPTIMISER
from opsweep.driver.running_backends import RunningBackends
from opsweep.findings.budget import OutOfTime
from opsweep.findings.probe import Probe
from opsweep.results.format import Unoptimised
from opsweep_cases.case import Case


class WithoutOptimiser:
    """Its worker starts when it is first needed."""

    def __init__(self, running: RunningBackends, probe: Probe) -> None:
        backend = probe.backend
        name, value = WITHOUT_OPTIMISER.get(backend.spec.name, ("", ""))
        self._option = f"{name}={value}" if name and backend.options.get(name) != value else ""
        spec = replace(backend.spec, options={**backend.spec.options, name: value})
        self._usual, self._probe = probe, probe.in_a_second_worker(running, spec)

    def run(self, case: Case) -> Unoptimised | None:
        if not self._option:
            return None
        try:
            self._usual.check_time()
            outcome = self._probe.run(case).outcome
        except OutOfTime:
            return None
        is_judged = outcome.verdict not in ("unsupported", "skipped", "fallback")
        return {"option": self._option, "verdict": outcome.verdict} if is_judged else None

    def close(self) -> None:
        self._probe.backend.worker.close()
