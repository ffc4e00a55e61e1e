"""Brings a known-failures file into line with a run, and says what that changed."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from opsweep.known.baseline import FAILING_STATES, NOT_FAILING, NOT_RUN, Baseline, is_no_worse
from opsweep.known.document import Document, RuleText
from opsweep.known.drafting import draft_rules, worst_of
from opsweep.known.finished_run import Failure, FinishedRun
from opsweep.known.rule import KnownFailure
from opsweep.known.setup import Setup
from opsweep.results.case_verdicts import ListedCases
from opsweep.results.format import Finding, Results
from opsweep.text import counted, one_line, printable
from opsweep_cases.parse import parse_case

_CASES_NAMED = 3


def update(document: Document, results: Results, name: str) -> list[str]:
    """`name` is the document's file. Gives a line for each change. Raises ResultsError."""
    cases = ListedCases(results)
    runs = [FinishedRun(results, label, cases) for label in results["backends"]]
    return list(_Update(document, runs, results["findings"], name).changes())


class _Update:
    def __init__(
        self, document: Document, runs: list[FinishedRun], findings: list[Finding], name: str
    ) -> None:
        self._document, self._runs, self._findings, self._name = document, runs, findings, name
        self._earlier = {run: next(filter(run.replaces, document.baselines), None) for run in runs}
        # What the run is said to differ from.
        self._compared = {run: self._earlier[run] or self._nearest_baseline(run) for run in runs}
        self._excused: dict[RuleText, list[Failure]] = defaultdict(list)

    def changes(self) -> Iterator[str]:
        written = list(self._document.rules)
        for run in self._runs:
            yield from self._give_each_failure_a_rule(run)
        for text in written:
            yield from self._revise(text)
        for run in self._runs:
            rules = [each.rule for each in self._document.rules if each.rule.is_for(run.setup)]
            self._document.put(run.baseline(rules, self._earlier[run]), self._earlier[run])
        for run in self._runs:
            yield from self._case_changes(run)
        self._drop_idle_baselines()

    def _nearest_baseline(self, run: FinishedRun) -> Baseline | None:
        alike = [each for each in self._document.baselines if each.setup.is_on_device_of(run.setup)]
        return max(alike, key=lambda each: run.setup.likeness(each.setup), default=None)

    def _give_each_failure_a_rule(self, run: FinishedRun) -> Iterator[str]:
        left = run.failures
        rules = self._document.rules
        for text in rules:
            left = self._take(text, left) if text.rule.is_for(run.setup) else left
        for text in rules:
            is_outgrown = text.rule.versions and replace(text.rule, versions=None).is_for(run.setup)
            if is_outgrown and any(each.is_within(text.rule) for each in left):
                yield f"{self._title(text)}: dropped its versions, {text.rule.versions}, as this one fails"
                text.set("versions", None)
                left = self._take(text, left)
        for draft in draft_rules([each for each in left if not self._is_another_files(each)], self._findings):
            rules.append(text := RuleText.of(draft.keys, draft.comments))
            self._excused[text] += draft.failures
            yield f"added a rule for {counted(len(draft.failures), 'failure')}: {one_line(draft.comments[0])}"

    def _is_another_files(self, failure: Failure) -> bool:
        file = failure.excused_by.rpartition(", rule ")[0]
        return bool(file) and os.path.basename(file) != os.path.basename(self._name)

    def _take(self, text: RuleText, failures: Sequence[Failure]) -> list[Failure]:
        """Gives those that the rule leaves."""
        left: list[Failure] = []
        for failure in failures:
            (self._excused[text] if failure.is_within(text.rule) else left).append(failure)
        return left

    def _revise(self, text: RuleText) -> Iterator[str]:
        rule, excused = text.rule, self._excused[text]
        if excused and not rule.worst and (worst := worst_of(excused)):
            text.set("worst", worst)
        runs = [run for run in self._runs if any(rule.is_for(each) for each in self._setups(run))]
        if not runs or self._witness_fails(rule):
            return
        has_witness_run = any(run.state(rule.witness) != NOT_RUN for run in runs)
        if failing := (excused[0].case.id if excused else self._failure_elsewhere(rule)):
            if has_witness_run and rule.is_steady:
                yield f"{self._title(text)}: its witness is now {failing}"
                text.set("witness", failing)
        elif not rule.is_steady:
            yield f"{self._title(text)}: kept, though nothing failed, since it may pass by luck"
        elif has_witness_run:
            self._document.rules.remove(text)
            yield "dropped a rule that excuses nothing now:"
            yield from (f"    {printable(line)}" for line in text.text.splitlines())

    def _setups(self, run: FinishedRun) -> list[Setup]:
        earlier = self._earlier[run]
        return [run.setup, *([earlier.setup] if earlier else [])]

    def _witness_fails(self, rule: KnownFailure) -> bool:
        """In this run, or in a baseline of another."""
        own = (each for run in self._runs if rule.is_for(run.setup) for each in run.failures)
        others = (failure for setup, failure in self._failures_elsewhere if rule.is_for(setup))
        return any(each.case.id == rule.witness and each.is_within(rule) for each in (*own, *others))

    def _failure_elsewhere(self, rule: KnownFailure) -> str | None:
        own = (failure for setup, failure in self._failures_elsewhere if rule.is_for(setup))
        return next((failure.case.id for failure in own if failure.is_within(rule)), None)

    @cached_property
    def _failures_elsewhere(self) -> list[tuple[Setup, Failure]]:
        """Those in the baselines that this run did not try again."""
        found = []
        for baseline in self._document.baselines:
            run = next((each for each in self._runs if each.replaces(baseline)), None)
            found += [
                (baseline.setup, Failure(parse_case(case_id), state))
                for case_id, state in baseline.failures()
                if run is None or run.state(case_id) == NOT_RUN
            ]
        return found

    def _case_changes(self, run: FinishedRun) -> Iterator[str]:
        earlier = self._compared[run]
        if earlier and not self._earlier[run]:
            yield one_line(
                f"added a baseline for {run.setup}, seed {run.seed}; beside that for {earlier.setup}:"
            )
        changes = defaultdict(list)
        for failure in (each for each in run.failures if run.state(each.case.id) != NOT_RUN):
            state = earlier.state(failure.case.id) if earlier else NOT_RUN
            if self._is_another_files(failure) or (
                state in FAILING_STATES and is_no_worse(failure.state, state)
            ):
                continue
            words = {NOT_RUN: "added {}", NOT_FAILING: "added {} that did not fail before"}
            changes[words.get(state, "kept {} that got worse")].append(failure.case.id)
        for case_id, _ in earlier.failures() if earlier else ():
            if run.state(case_id) == NOT_FAILING:
                changes["dropped {}"].append(case_id)
        for phrase, ids in changes.items():
            named = " ".join(ids[:_CASES_NAMED]) + " ..." * (len(ids) > _CASES_NAMED)
            yield f"{one_line(str(run.setup))}: {phrase.format(counted(len(ids), 'failure'))}: {named}"

    def _drop_idle_baselines(self) -> None:
        document = self._document
        for baseline in list(document.baselines):
            if not any(each.rule.is_for(baseline.setup) for each in document.rules):
                del document.baselines[baseline]

    def _title(self, text: RuleText) -> str:
        return f'the rule "{one_line(text.rule.reason or text.rule.witness, 60)}"'
