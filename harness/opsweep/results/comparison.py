"""What changed between two runs, case by case."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from opsweep.driver.specs import split_specs
from opsweep.results.case_verdicts import ListedCases
from opsweep.results.format import Failure, Results
from opsweep.results.verdict_runs import split_runs
from opsweep.verdicts import FAILING, UNCHOSEN

NEW, STOPPED, CHANGED, FIXED, STARTED = KINDS = (
    "New failures",
    "Stopped running",
    "Changed verdicts",
    "Fixed",
    "Started running",
)
# What stands for a verdict where a run has none, or has one that cannot be tied to the case's id.
NOT_RUN, NOT_FAILING = "not run", "not failing"
_UNJUDGED = ("unsupported", "skipped", NOT_RUN)


@dataclass(frozen=True, slots=True)
class Change:
    backend: str  # its label in the new run, if it has one
    case: str  # an id, or a place in a group
    old: str
    new: str
    failure: Failure | None = None  # in the new run

    @property
    def is_known(self) -> bool:
        return bool(self.failure and self.failure["known"])

    @property
    def kind(self) -> str:
        if self.new in FAILING:
            return CHANGED if self.old in FAILING else NEW
        if self.new == "pass":
            return FIXED if self.old in FAILING else STARTED
        return STOPPED if self.new in _UNJUDGED and self.old not in _UNJUDGED else CHANGED

    @property
    def is_regression(self) -> bool:
        # A rule excuses a failure only in a case that cannot have passed before.
        is_excused = self.is_known and self.old in _UNJUDGED
        return self.old == "pass" or (self.kind == NEW and not is_excused)


@dataclass
class Comparison:
    old: Results
    new: Results
    pairs: list[tuple[str | None, str | None]]  # of labels
    changes: list[Change] = field(default_factory=list)
    compared: int = 0
    unselected: int = 0  # cases of the old run that the new one was not asked to run
    added: int = 0  # cases that only the new run has, and that do not fail
    untraced: int = 0  # passes of the old run whose fate in the new one cannot be told
    has_unnamed_groups: bool = False

    @property
    def regressions(self) -> int:
        return sum(change.is_regression for change in self.changes)

    @property
    def status(self) -> str:
        if self.regressions:
            return "regressed"
        return "inconclusive" if self.untraced or not self.compared else "no regression"


def compare(old: Results, new: Results) -> Comparison:
    """Raises ValueError if a group's verdicts are damaged."""
    comparison = Comparison(old, new, _pairs(list(old["backends"]), list(new["backends"])))
    old_list = ListedCases(old)
    new_list = old_list if old["selection"] == new["selection"] else ListedCases(new)
    for old_label, new_label in comparison.pairs:
        before, after = _Side(old, old_label, old_list), _Side(new, new_label, new_list)
        _Pair(comparison, before, after).compare()
    return comparison


def _pairs(old: list[str], new: list[str]) -> list[tuple[str | None, str | None]]:
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    before, after = ({split_specs(label)[0].identity: label for label in labels} for labels in (old, new))
    return [(before.get(identity), after.get(identity)) for identity in {**before, **after}]


class _Side:
    """One backend in one run."""

    def __init__(self, results: Results, label: str | None, cases: ListedCases) -> None:
        self.label = label
        self.cases = cases
        self.groups = {} if label is None else results["backends"][label]["groups"]
        self.failures = {each["case"]: each for each in results["failures"] if each["backend"] == label}

    def read(self, settled: set[str]) -> tuple[dict[str, str], dict[str, list[str]]]:
        return self.cases.verdicts(item for item in self.groups.items() if item[0] not in settled)


class _Pair:
    def __init__(self, comparison: Comparison, old: _Side, new: _Side) -> None:
        self._comparison = comparison
        self._old, self._new = old, new
        self._label = str(new.label or old.label)

    def compare(self) -> None:
        comparison, old, new = self._comparison, self._old, self._new
        # Most groups are the same in both runs, and need no ids.
        same = {name for name, stored in old.groups.items() if new.groups.get(name) == stored}
        runs = (run for name in same for run in split_runs(old.groups[name][1]))
        comparison.compared += sum(length for length, verdict in runs if verdict != UNCHOSEN)
        (before, unnamed_before), (after, unnamed_after) = old.read(same), new.read(same)
        old_hides, new_hides = bool(unnamed_before), bool(unnamed_after)
        comparison.has_unnamed_groups |= old_hides or new_hides
        for name in [name for name in unnamed_before if name in unnamed_after]:
            if old.groups[name][0] == new.groups[name][0]:
                comparison.compared += len(unnamed_before[name])
                comparison.changes += self._by_place(name, unnamed_before.pop(name), unnamed_after[name])
        comparison.untraced += sum(verdicts.count("pass") for verdicts in unnamed_before.values())
        comparison.compared += len(before.keys() & after.keys())
        self._by_id(before, after, old_hides, new_hides)

    def _by_place(self, group: str, before: list[str], after: list[str]) -> Iterator[Change]:
        """For a group that both runs list alike, and this opsweep does not. Failures go by their ids."""
        for place, (old, new) in enumerate(zip(before, after, strict=True), 1):
            if old != new and {old, new}.isdisjoint((*FAILING, UNCHOSEN)):
                yield Change(self._label, f"case {place} of group {group}", old, new)

    def _by_id(self, before: dict[str, str], after: dict[str, str], old_hides: bool, new_hides: bool) -> None:
        """A run that `hides` has verdicts without ids, so a case that seems absent from it may not be."""
        comparison = self._comparison
        for verdicts, side in ((before, self._old), (after, self._new)):
            verdicts.update((case, failure["verdict"]) for case, failure in side.failures.items())
        for case in {**self._new.failures, **before, **after}:
            old = before.get(case, NOT_FAILING if old_hides else NOT_RUN)
            new = after.get(case, NOT_FAILING if new_hides else NOT_RUN)
            if old == new:
                continue
            if new == NOT_FAILING and old not in FAILING:
                comparison.untraced += old == "pass"
            elif case not in before and new not in FAILING:
                comparison.added += old == NOT_RUN
            elif new == NOT_RUN and not self._was_asked_for(case):
                comparison.unselected += 1
            else:
                comparison.changes.append(Change(self._label, case, old, new, self._new.failures.get(case)))

    def _was_asked_for(self, case: str) -> bool:
        cases = self._new.cases
        return cases is self._old.cases or (not cases.is_filtered and case in cases.ids)
