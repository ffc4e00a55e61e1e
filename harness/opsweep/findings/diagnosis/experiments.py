"""Tests what a trigger says, by changing one thing in a failing case and running that."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from opsweep.findings.budget import OutOfTime
from opsweep.findings.diagnosis.differences import distance, in_dtype, parts_changed, sideways, with_a_part_of
from opsweep.findings.diagnosis.literals import carried
from opsweep.findings.diagnosis.shrinking import without_literals
from opsweep.findings.diagnosis.trials import Trials
from opsweep_cases.case import Case
from opsweep_cases.conditions import Condition
from opsweep_cases.operators import OPERATORS
from opsweep_cases.simpler import simpler_cases
from opsweep_cases.traits.of_cases import traits_of
from opsweep_cases.validate import valid_among

_RUNS = 100
_CHANGES_FOR_A_CONDITION = 3
_MAX_STEPS_TRIED = 12
_MAX_STEPS_CLOSER = 8


@dataclass
class Tried:
    failing: list[Case] = field(default_factory=list)  # in the way of the finding
    passing: list[Case] = field(default_factory=list)


class Experiments:
    """Each method adds to `tried` for as long as there is time."""

    def __init__(self, trials: Trials, tried: Tried, is_fair: Callable[[Case], bool]) -> None:
        """`is_fair` is false for a case that the backend never gets, or that another fault would fail."""
        self._trials, self._tried, self._is_fair = trials, tried, is_fair
        self.unproven: set[Condition] = set()  # those that no case has broken alone, here or in the sweep

    def vary_condition(
        self,
        case: Case,
        condition: Condition,
        others: Sequence[Condition],
        passed: Case | None,
        *,
        is_guess: bool,
    ) -> list[Case]:
        """`passed` is from the sweep, and meets just the others. Gives the failing changes that refute it.

        `is_guess` is whether so few failures share it that this says nothing.
        """

        def breaks_just_that(candidate: Case) -> bool:
            traits = traits_of(candidate)
            is_due = not condition.holds(traits) and all(each.holds(traits) for each in others)
            return is_due and self._is_fair(candidate)

        bare = without_literals(case)
        near = [
            *self._steps(bare),
            *sideways(bare),
            *(_closing_in(bare, passed, breaks_just_that) if passed else ()),
        ]
        changes = sorted(dict.fromkeys(filter(breaks_just_that, near)), key=partial(distance, bare))
        # One size that passes does not make up for another that fails.
        is_exact_size = condition.relation == "=" and isinstance(condition.value, int)
        # Nor does a graph, where almost any change keeps a rewrite from matching.
        is_one_failure_enough = is_guess or is_exact_size or OPERATORS[case.op].has_nodes
        failing = []
        if not (passed or any(map(breaks_just_that, self._tried.passing))):
            self.unproven.add(condition)
        with suppress(OutOfTime):
            self._trials.allow(_RUNS)
            for change in changes[:_CHANGES_FOR_A_CONDITION]:
                versions = self._with_values(case, change)
                found = next(filter(self._trials.fails, versions), None)
                if versions:
                    self.unproven.discard(condition)
                if found:
                    failing.append(found)
                elif self._note_pass(versions) and not is_one_failure_enough:
                    return []
        return failing

    def vary_dtype(self, case: Case, dtypes: Iterable[str]) -> None:
        with suppress(OutOfTime):
            self._trials.allow(_RUNS)
            for change in filter(self._is_fair, (each for dtype in dtypes for each in in_dtype(case, dtype))):
                if not self._note_pass([change]) and self._trials.fails(change):
                    self._tried.failing.append(change)

    def vary_data(self, case: Case, kinds: Iterable[str]) -> None:
        """Another kind of data gives another kind of wrong value, so the verdict is enough."""
        with suppress(OutOfTime):
            self._trials.allow(_RUNS)
            for each in filter(self._is_fair, valid_among(replace(case, data=kind) for kind in kinds)):
                if self._trials.run(each).outcome.verdict == self._trials.symptom.verdict:
                    self._tried.failing.append(each)
                else:
                    self._note_pass([each])

    def try_nearby(self, case: Case, passed: Case | None, *, is_doubtful: bool) -> None:
        """The shortest steps, which shrinking has run, and more if the trigger may lack a condition.

        `passed` is a case of the sweep that the trigger lets in.
        """
        bare = without_literals(case)
        closing_in = self._way_from(passed, bare) if passed else []
        towards = [*sideways(bare), *closing_in] if passed or is_doubtful else []
        with suppress(OutOfTime):
            self._trials.allow(_RUNS)
            for near in (self._steps(bare), (each for each in towards if parts_changed(bare, each) == 1)):
                changes = sorted(filter(self._is_fair, dict.fromkeys(near)), key=partial(distance, bare))
                for change in changes[:_MAX_STEPS_TRIED]:
                    self._note_pass(self._with_values(case, change))
            self._note_the_closest(case, closing_in)

    def try_within(self, case: Case, passed: Case | None, covers: Callable[[Case], bool]) -> bool:
        """Whether it finds a pass that the trigger `covers`, and so shows that it lacks a condition.

        It looks near `passed`, or else among the passes so far, each with a part of the failing case.
        """
        bare, count = without_literals(case), len(self._tried.passing)
        like = (replace(each, literals=()) for each in self._tried.passing if each.dtypes == case.dtypes)
        mixed = (each for one in valid_among(like) for each in with_a_part_of(one, bare))
        way = self._way_from(passed, bare) if passed else filter(self._is_fair, mixed)
        with suppress(OutOfTime):
            self._trials.allow(_RUNS)
            self._note_the_closest(case, list(filter(covers, way)))
        return len(self._tried.passing) > count

    def _way_from(self, passed: Case, bare: Case) -> list[Case]:
        return list(filter(self._is_fair, _closing_in(bare, passed, self._is_fair)))

    def _note_the_closest(self, case: Case, way: Sequence[Case]) -> None:
        """One that differs in much is no nearest pass, but still shows that the trigger lacks something."""
        bare = without_literals(case)
        closest = sorted({*way} - {bare}, key=lambda each: (distance(bare, each), each.id))
        for each in (*closest[:_MAX_STEPS_CLOSER], *way[:1]):
            if self._note_pass(self._with_values(case, each)):
                break

    def _steps(self, bare: Case) -> Iterator[Case]:
        return (each for each in simpler_cases(bare) if each.data == bare.data)

    def _with_values(self, case: Case, change: Case) -> list[Case]:
        """None where the values that matter cannot be spelt."""
        return [change] if without_literals(case) == case else carried(self._trials.run(case), change)

    def _note_pass(self, versions: Sequence[Case]) -> bool:
        if has_passed := bool(versions) and all(map(self._trials.passes, versions)):
            self._tried.passing.append(versions[0])
        return has_passed


def _closing_in(case: Case, far: Case, is_wanted: Callable[[Case], bool]) -> Iterator[Case]:
    """Cases on a way from `far` towards `case`."""
    if OPERATORS[case.op].has_nodes or len(far.shapes) != len(case.shapes):
        return
    far = next(iter(valid_among([replace(far, dtypes=case.dtypes, data=case.data, literals=())])), case)
    for _ in range(_MAX_STEPS_CLOSER):
        yield far
        yield from with_a_part_of(case, far)
        steps = (
            each
            for each in (*with_a_part_of(far, case), *islice(simpler_cases(far), 30))
            if each.data == case.data
        )
        closer = min(filter(is_wanted, steps), key=partial(distance, case), default=far)
        if distance(case, closer) >= distance(case, far):
            return
        far = closer
