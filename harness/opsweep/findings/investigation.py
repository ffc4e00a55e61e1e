"""From one backend's failures to its findings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import cast

import numpy as np

from opsweep import __version__
from opsweep.driver.running_backends import RunningBackends
from opsweep.findings.confirming import Confirmer
from opsweep.findings.diagnosis.neighbours import shape_map
from opsweep.findings.examining import Examination
from opsweep.findings.examples import ExampleMaker, tried_in
from opsweep.findings.grouping.carving import carved
from opsweep.findings.grouping.causes import cause_of, find_causes
from opsweep.findings.grouping.fitted_clauses import ClauseFitter, FittedClause
from opsweep.findings.grouping.joining import Cause
from opsweep.findings.grouping.revising import (
    NEARLY_ALL,
    failing_share,
    revised,
    without_guesses,
    without_new_guesses,
)
from opsweep.findings.grouping.trigger import NOT_EMPTY, Trigger, learn_trigger
from opsweep.findings.harm import harm_of_finding, unsettled_in
from opsweep.findings.nearest_pass import nearest_pass
from opsweep.findings.population import Population
from opsweep.findings.probe import Probe
from opsweep.findings.stand_ins import StandIns
from opsweep.findings.writing.markdown import finding_markdown
from opsweep.findings.writing.sentence import graphs_with_its_node, sentence
from opsweep.known.rule import KnownFailure
from opsweep.results.format import RANKS, Example, Failure, Finding, Results
from opsweep.sweep.settings import Settings
from opsweep_cases.case import Case
from opsweep_cases.groups import Group
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parse import parse_case

# A case that meets a trigger under which fewer fail than this says little of that cause.
_TELLING_SHARE = 0.3


class Investigation:
    def __init__(
        self,
        results: Results,
        running: RunningBackends,
        probe: Probe,
        failures: list[Failure],
        groups: Sequence[Group],
        settings: Settings,
    ) -> None:
        self._probe, self._settings = probe, settings
        self.label = probe.backend.spec.label
        self._backend = results["backends"][self.label]
        self._stand_ins = StandIns(failures)
        self._failures = failures = self._stand_ins.failures
        ran = self._backend["groups"]
        verdicts = [(group, ran[group.name][1]) for group in groups if group.name in ran]
        verdicts += self._stand_ins.groups
        ops = {failure["op"] for failure in failures}
        self._population = Population([pair for pair in verdicts if pair[0].op in ops], failures)
        self.example_maker = ExampleMaker(self._backend, running, probe, self._population, settings)
        self._confirmer = Confirmer(probe, self.example_maker, failures, self._examination)
        self._fitter = fitter = ClauseFitter(self._population)
        ops_judged = ops | {group.op for group, runs in verdicts if "pass" in runs}
        self._triggers: dict[Cause, Trigger] = {}
        self._shares: dict[Cause, float] = {}
        self.carved_from: dict[Cause, list[Case]] = {}  # the smallest cases of the parts that left it over
        self._tested: list[tuple[Cause, Trigger]] = []
        self.examinations: dict[Cause, Examination] = {}
        self._add(find_causes(fitter, failures, probe, len(ops_judged)))

    def _add(self, causes: Sequence[Cause]) -> None:
        self._triggers |= {cause: self._learnt(cause) for cause in causes}
        self._shares |= {each: failing_share(self._fitter, each.fit, self._triggers[each]) for each in causes}
        self.examinations |= {cause: self._examination(cause) for cause in causes}

    def _learnt(self, cause: Cause) -> Trigger:
        trigger = learn_trigger(self._fitter, cause.fit)
        # It goes without saying that a wrong value needs an element, and so does a fault in some values.
        needs_values = cause.symptom.verdict == "wrong-value" or "ordinary" not in cause.fit.scope["data"]
        return trigger.without(NOT_EMPTY) if needs_values else trigger

    def failures_of(self, cause: Cause) -> list[Failure]:
        """With a graph's node in the graph's place."""
        return [self._failures[index] for index in self._population.failure[cause.rows]]

    def _rules_of(self, cause: Cause) -> list[KnownFailure]:
        return [rule for rule in self._settings.known_failures if rule.name == cause.rule]

    def _examination(self, cause: Cause) -> Examination:
        confusable = [
            trigger
            for other, trigger in self._triggers.items()
            if other is not cause
            and cause.symptom in other.symptoms
            and self._shares[other] >= _TELLING_SHARE
        ]
        failures, learnt = self.failures_of(cause), self._triggers[cause]
        return Examination(self._fitter, cause, failures, learnt, confusable, self._rules_of(cause))

    def prepare(self) -> None:
        """So that no one finding's turn is spent on a worker that all of them use."""
        if any(cause.symptom.verdict == "wrong-value" for cause in self.examinations):
            self.example_maker.other_heaps.prepare_to_compare()

    def example(self, cause: Cause) -> Example:
        """Runs cases, for as long as the budget allows."""
        examination = self.examinations[cause]
        examination.avoid([trigger for other, trigger in self._tested if cause.symptom in other.symptoms])
        examination.carry_out(self._probe, self.example_maker.other_heaps)
        self._confirmer.has_lasting_state |= examination.has_not_repeated
        return self.example_maker.example(
            examination, cause, has_lasting_state=self._confirmer.has_lasting_state
        )

    def confirmed(self, cause: Cause, example: Example) -> Example:
        return self._confirmer.confirmed(cause, example, has_varied=self.examinations[cause].has_varied)

    def split(self, cause: Cause, example: Example) -> list[Cause]:
        """Into the cause of the example, and any others that it proves to hold. No case runs."""
        if example["repeats"] not in ("always", "unconfirmed") or cause.rule:
            return [cause]
        examination, own, others = self.examinations[cause], cause, []
        learnt, earlier = self._triggers[cause], self.carved_from.get(cause, [])
        if examination.strays:
            own = self._part(self._fitter.fit(np.setdiff1d(cause.rows, examination.strays)))
            others = [self._part(self._fitter.fit(np.array(examination.strays)))]
        trigger = self._revised(own, learnt if own is cause else self._learnt(own), example)
        if fits := self._carved(own, trigger, example):
            own, rest = map(self._part, fits)
            others.insert(0, rest)
            self.carved_from[rest] = [*earlier, parse_case(example["smallest"]["case"])]
        if own is not cause:
            del self.examinations[cause], self._triggers[cause]
            self._add([own, *others])
            known = {*chain(*learnt.alternatives), *own.fit.named}
            self._triggers[own] = without_new_guesses(self._triggers[own], tried_in(example), known)
            self.examinations[own].has_varied, self.carved_from[own] = examination.has_varied, earlier
            trigger = self.tested_trigger(own, example)
        self._tested += [(own, trigger)] * (failing_share(self._fitter, own.fit, trigger) >= _TELLING_SHARE)
        return [own, *others]

    def _part(self, fit: FittedClause) -> Cause:
        return cause_of(self._fitter, self._failures, fit)

    def tested_trigger(self, cause: Cause, example: Example) -> Trigger:
        return self._revised(cause, self._triggers[cause], example)

    def _revised(self, cause: Cause, learnt: Trigger, example: Example) -> Trigger:
        smallest, tried = parse_case(example["smallest"]["case"]), tried_in(example)
        if OPERATORS[smallest.op].has_nodes and not cause.rule and tried.passing:
            learnt = without_guesses(learnt, tried)
        return revised(self._fitter, cause.fit, learnt, smallest, tried)

    def _carved(
        self, cause: Cause, trigger: Trigger, example: Example
    ) -> tuple[FittedClause, FittedClause] | None:
        smallest, tried = parse_case(example["smallest"]["case"]), tried_in(example)
        is_a_chain = OPERATORS[smallest.op].is_composite and not OPERATORS[smallest.op].has_nodes
        # On unusual values, few cases fail under even the true trigger.
        if cause.symptom.is_telling or is_a_chain or smallest.data != "ordinary":
            return None
        failing = [parse_case(example["witness"]), smallest, *tried.failing]
        return carved(self._fitter, cause.fit, trigger, failing, tried.passing)

    def joined(self, causes: Sequence[Cause], examples: Mapping[Cause, Example]) -> Cause:
        if len(causes) == 1:
            return causes[0]
        named = tuple(each for each in causes[0].fit.named if all(each in own.fit.named for own in causes))
        fit = self._fitter.fit(np.concatenate([each.rows for each in causes]), named)
        cause = Cause(fit, sum((each.symptoms for each in causes), Counter()), causes[0].core)
        trigger, example = self._learnt(cause), examples[causes[0]]
        # Where values play a part, the shapes that happened to get them say nothing.
        if "operands" in example:
            tested = (self.tested_trigger(each, examples[each]) for each in causes)
            known = [each for own in tested for each in chain(*own.alternatives)]
            trigger = without_new_guesses(trigger, tried_in(example), known)
        self._triggers[cause] = trigger
        return cause

    def finding(self, cause: Cause, trigger: Trigger, example: Example) -> tuple[Finding, list[Failure]]:
        """With its failures. No case runs."""
        population, rows, failures = self._population, cause.rows, self.failures_of(cause)
        smallest = parse_case(example["smallest"]["case"])
        if "operands" in example:
            passing: Case | None = tried_in(example).passing[0]
        else:
            passing = nearest_pass(self._fitter, trigger, example, self._of_other_faults(cause))
        witness = next(each for each in failures if each["case"] == example["witness"])
        harm, reported = harm_of_finding(smallest, witness), self._stand_ins.reported(failures)
        finding: Finding = {
            **cast(Finding, example),
            "backend": self.label,
            "count": len(reported),
            "verdict": witness["verdict"],
            "verdicts": sorted({failure["verdict"] for failure in reported}),
            "known": cause.rule is not None,
            "rule": cause.rule,
            "ops": population.values("op", rows),
            "dtypes": population.values("dtype", rows),
            "rank": list(RANKS)[harm],
            "trigger": sentence(
                trigger, self._fitter, len(rows), self._backend["counts"].get("pass", 0), example
            ),
            "selectors": trigger.selectors(),
            "nearest_pass": passing.id if passing else None,
            "shape_map": shape_map(population, rows),
            # The first is made from the rest, and the paths from the order of all findings.
            "markdown": "",
            "reproducer": "",
            "summary": "",
        }
        if kind := next((rule.kind for rule in self._rules_of(cause)), ""):
            finding["kind"] = kind
        if text := unsettled_in(kind, smallest, witness, harm):
            finding["unsettled"] = text
        finding["trigger"] += graphs_with_its_node(finding["verdict"], reported)
        finding["markdown"] = finding_markdown(finding, self._backend["description"], __version__)
        return finding, reported

    def _of_other_faults(self, cause: Cause) -> list[Trigger]:
        """Those under which a pass is luck: nearly all cases give wrong values, or any may now and then."""
        return [
            self._triggers[other]
            for other, examination in self.examinations.items()
            if other.symptom.verdict == "wrong-value"
            and (
                examination.repeats in ("sometimes", "not alone")
                or (cause.symptom not in other.symptoms and self._shares[other] >= NEARLY_ALL)
            )
        ]
