"""Runs the cases around one finding, and tells those that show its fault from those that do not."""

from opsweep.backend import BadOption, Unavailable
from opsweep.driver.heap_settings import is_filling
from opsweep.findings.budget import OutOfTime
from opsweep.findings.harm import is_wrong_integer
from opsweep.findings.probe import Probe, Probed
from opsweep.judging.severity import SLIGHT_SEVERITIES
from opsweep.judging.symptoms import has_one_kind, symptom_in, symptom_of
from opsweep.results.format import Failure
from opsweep.sweep.failing_nodes import failing_nodes
from opsweep.verdicts import Outcome
from opsweep_cases.case import Case

_RUNS_FOR_A_RESTART = 10
_OTHER_SEEDS = 3
# The kind of many wrong elements, and those that one of them may have alone.
_NARROWER_KINDS = {"special": ("nan", "tiny", "saturated")}


def fails_by_itself(probe: Probe, run: Probed) -> bool:
    """A simpler graph may fail for a new reason: one of its nodes now does."""
    try:
        return not failing_nodes(probe.backend, run.batch, [run.outcome])
    except (BadOption, Unavailable):
        raise OutOfTime from None


def holds_filling(outcome: Outcome) -> bool:
    """In each of its wrong elements."""
    return outcome.actual is not None and is_filling(outcome.actual[outcome.wrong])


class Trials:
    """Whatever runs a case raises OutOfTime once the time or the allowance is spent."""

    def __init__(self, probe: Probe, failure: Failure, *, is_unwritten: bool = False) -> None:
        """`is_unwritten` is whether the failure's case gives just the filling of new memory."""
        self.probe, self.symptom = probe, symptom_in(failure)
        self._is_unwritten = is_unwritten
        self._is_slight = failure.get("severity") in SLIGHT_SEVERITIES
        self._runs: dict[tuple[str, int], Probed] = {}
        self._runs_left = 0
        # Whether other values might pass. An error on ordinary data must show that first.
        self.may_be_luck = self.symptom.verdict == "wrong-value"

    def allow(self, runs: int) -> None:
        self._runs_left = runs

    def run(self, case: Case, other_seed: int = 0) -> Probed:
        if (key := (case.id, other_seed)) not in self._runs:
            if self._runs_left <= 0:
                raise OutOfTime
            run = self._runs[key] = self.probe.run(case, self.probe.seed + other_seed)
            self._runs_left -= _RUNS_FOR_A_RESTART if run.outcome.verdict in ("crash", "timeout") else 1
        return self._runs[key]

    def remember(self, case: Case, run: Probed) -> None:
        self._runs[case.id, 0] = run

    def has_run(self, case: Case) -> bool:
        return (case.id, 0) in self._runs

    def shows_the_fault(self, run: Probed) -> bool:
        outcome, (verdict, detail) = run.outcome, self.symptom
        # Its kind then says only which values were due.
        if self._is_unwritten and holds_filling(outcome):
            return True
        case = run.batch.cases[0]
        own = symptom_of(case.op, outcome.verdict, outcome.message, outcome.error_kind)
        kinds = (detail, *_NARROWER_KINDS.get(detail, ()))
        is_alike = own.verdict == verdict and (own.detail in kinds or not has_one_kind(case.op, verdict))
        is_slight = outcome.severity in SLIGHT_SEVERITIES and not is_wrong_integer(case, outcome.error_kind)
        return is_alike and (self._is_slight or not is_slight)

    def fails(self, case: Case) -> bool:
        """In the way of the finding."""
        return self.shows_the_fault(run := self.run(case)) and fails_by_itself(self.probe, run)

    def passes(self, case: Case) -> bool:
        """And not by the luck of its data, or of what an output that was never written held before."""
        return all(self.run(case, seed).outcome.verdict == "pass" for seed in {*self._seeds(case), 1})

    def fails_on_any_data(self, case: Case) -> bool:
        verdicts = (self.run(case, seed).outcome.verdict for seed in self._seeds(case))
        return self.fails(case) and all(each == self.symptom.verdict for each in verdicts)

    def _seeds(self, case: Case) -> range:
        has_drawn_input = len(case.literals) < len(case.shapes)
        may_be_luck = self.may_be_luck or case.data != "ordinary"
        return range(1 + _OTHER_SEEDS * (has_drawn_input and may_be_luck))
