"""Makes a failing case smaller on the real backend, for as long as it fails in the same way."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from opsweep.backend import BadOption, Unavailable
from opsweep.findings.budget import OutOfTime
from opsweep.findings.probe import Probe, Probed
from opsweep.judging.symptoms import Symptom, symptom_of
from opsweep.sweep.failing_nodes import failing_nodes
from opsweep_cases.case import Case
from opsweep_cases.simpler import simpler_cases

MAX_RUNS = 150
_RUNS_FOR_A_RESTART = 25
_REPEATS = 3


@dataclass
class Shrunk:
    case: Case
    run: Probed | None = None  # a failing run of it
    nearest_pass: Case | None = None
    repeats: str = "untested"


def fails_by_itself(probe: Probe, run: Probed) -> bool:
    """A simpler graph may fail for a new reason: one of its nodes now does."""
    try:
        return not failing_nodes(probe.backend, run.batch, [run.outcome])
    except (BadOption, Unavailable):
        raise OutOfTime from None


def shrink(probe: Probe, case: Case, symptom: Symptom, belongs: Callable[[Case], bool]) -> Shrunk:
    """`belongs` is false for a case that would fail for another finding's reason."""
    state = Shrunk(case)

    def fails_alike(run: Probed) -> bool:
        return symptom_of(run.outcome.verdict, run.outcome.message, run.outcome.error_kind) == symptom

    try:
        # A crash costs a restart, and one more has already shown that it repeats.
        tries = [probe.run(case)]
        with suppress(OutOfTime):
            for _ in range(0 if symptom.verdict == "crash" else _REPEATS - 1):
                tries.append(probe.run(case))
        failed = list(filter(fails_alike, tries))
        state.repeats = "always" if len(failed) == len(tries) else "sometimes" if failed else "not alone"
        if not failed:
            return state
        state.run = failed[0]
        runs_left = MAX_RUNS
        candidates = filter(belongs, simpler_cases(case))
        while runs_left > 0 and (candidate := next(candidates, None)):
            run = probe.run(candidate)
            runs_left -= _RUNS_FOR_A_RESTART if run.outcome.verdict in ("crash", "timeout") else 1
            if fails_alike(run) and fails_by_itself(probe, run):
                state.case, state.run, state.nearest_pass = candidate, run, None
                candidates = filter(belongs, simpler_cases(candidate))
            elif run.outcome.verdict == "pass":
                # Later steps are the smaller ones.
                state.nearest_pass = candidate
    except OutOfTime:
        pass
    return state
