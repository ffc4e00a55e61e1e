"""Makes a failing case smaller and plainer on the real backend, for as long as it fails in the same way."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from math import prod

from opsweep.findings.budget import OutOfTime
from opsweep.findings.diagnosis.literals import carried, plainer_cases, unsigned
from opsweep.findings.diagnosis.trials import Trials
from opsweep_cases.case import Case
from opsweep_cases.operators import OPERATORS
from opsweep_cases.simpler import simpler_cases
from opsweep_cases.validate import valid_among

_RUNS_FOR_SHAPES, _RUNS_FOR_VALUES = 150, 100
_REPEATS, _REPEATS_OF_A_RARE_ERROR = 3, 20


def repeats_of(trials: Trials, case: Case, *, is_rare_error: bool = False) -> str:
    """A key of REPEATS."""
    # A crash costs a restart, and one more has already shown that it repeats.
    count = 1 if trials.symptom.verdict == "crash" else _REPEATS
    runs = []
    with suppress(OutOfTime):
        for _ in range(_REPEATS_OF_A_RARE_ERROR if is_rare_error else count):
            runs.append(trials.probe.run(case))
    if not (failed := list(filter(trials.shows_the_fault, runs))):
        if any(each.outcome.fails for each in runs):
            return "sometimes"
        return "not alone" if runs else "untested"
    trials.remember(case, failed[0])
    if len(failed) < len(runs):
        return "sometimes"
    return "untested" if is_rare_error and len(runs) < _REPEATS_OF_A_RARE_ERROR else "always"


def without_literals(case: Case) -> Case:
    """A graph's literals are its constants, and stay."""
    is_kept = OPERATORS[case.op].has_nodes or not case.literals
    return case if is_kept else next(iter(valid_among([replace(case, literals=())])), case)


def needs_no_values(case: Case) -> bool:
    return case.data == "ordinary" and not case.literals


def _simpler(case: Case) -> Iterator[Case]:
    """Values that are spelt keep the kind of data that they came from, so that a rule for it covers them."""
    return (each for each in simpler_cases(case) if each.data == case.data or not each.literals)


class Shrinker:
    def __init__(self, trials: Trials, case: Case, belongs: Callable[[Case], bool]) -> None:
        """`belongs` is false for a case that might fail for another reason."""
        self.case, self._trials, self._belongs = case, trials, belongs

    def shrink(self) -> None:
        trials = self._trials
        with suppress(OutOfTime):
            trials.allow(_RUNS_FOR_SHAPES)
            self._descend(_simpler)
        if OPERATORS[self.case.op].has_nodes:
            return
        with suppress(OutOfTime):
            trials.allow(_RUNS_FOR_SHAPES)
            if not self._may_need_values():
                return
            self._descend(self._smaller_with_values)
        with suppress(OutOfTime):
            trials.allow(_RUNS_FOR_VALUES)
            drawn = without_literals(self.case)
            if drawn.data == "ordinary" and self._belongs(drawn) and self._fails_on_any_values(drawn):
                self.case = drawn
                return
            if not self.case.literals:
                self._step(carried(trials.run(self.case), self.case))
            self._descend(plainer_cases)
            self._descend(self._smaller_with_values)

    def _fails_on_any_values(self, case: Case) -> bool:
        """Lone elements are drawn with much the same signs on every seed."""
        trials = self._trials
        if not trials.fails_on_any_data(case):
            return False
        if trials.symptom.verdict != "wrong-value" or any(prod(shape) != 1 for shape in case.shapes):
            return True
        return not any(trials.passes(unsigned(each)) for each in carried(trials.run(case), case)[:1])

    def _may_need_values(self) -> bool:
        case, trials = self.case, self._trials
        if not (trials.may_be_luck or case.literals or case.data != "ordinary"):
            trials.may_be_luck = trials.run(case, other_seed=1).outcome.verdict != trials.symptom.verdict
            return trials.may_be_luck
        return True

    def _smaller_with_values(self, case: Case) -> Iterator[Case]:
        for bare in filter(self._belongs, simpler_cases(without_literals(case))):
            if bare.data == case.data:
                yield from carried(self._trials.run(case), bare)

    def _descend(self, steps: Callable[[Case], Iterable[Case]]) -> None:
        while self._step(steps(self.case)):
            pass

    def _step(self, candidates: Iterable[Case]) -> bool:
        smaller = next(
            (each for each in candidates if self._belongs(each) and self._trials.fails(each)), None
        )
        self.case = smaller or self.case
        return smaller is not None
