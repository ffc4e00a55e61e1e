"""From one backend's failures to its findings."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import cast

import numpy as np

from opsweep import __version__
from opsweep.driver.running_backends import RunningBackends
from opsweep.findings.budget import OutOfTime
from opsweep.findings.diagnosis.diagnosing import diagnosis_of
from opsweep.findings.diagnosis.differences import distance, is_one_change
from opsweep.findings.diagnosis.experiments import Tried
from opsweep.findings.diagnosis.neighbours import most_similar, shape_map
from opsweep.findings.diagnosis.odd_operands import call_of, phrases_of
from opsweep.findings.diagnosis.unoptimised import WithoutOptimiser
from opsweep.findings.examining import Examination
from opsweep.findings.grouping.carving import SHARP, carved
from opsweep.findings.grouping.causes import find_causes
from opsweep.findings.grouping.fitted_clauses import ClauseFitter
from opsweep.findings.grouping.joining import Cause
from opsweep.findings.grouping.revising import failing_share, revised
from opsweep.findings.grouping.trigger import Trigger, learn_trigger
from opsweep.findings.harm import EDGE, SEVERE, harm_of, oddities_of
from opsweep.findings.population import Population
from opsweep.findings.probe import Probe
from opsweep.findings.stand_ins import StandIns
from opsweep.findings.writing.markdown import finding_markdown
from opsweep.findings.writing.scripting import script_for
from opsweep.findings.writing.sentence import graphs_with_its_node, sentence
from opsweep.judging.detail import detail_of
from opsweep.judging.symptoms import shows_a_lasting_state, symptom_in
from opsweep.known.rule import KnownFailure
from opsweep.results.format import RANKS, Example, Failure, Finding, Results, SmallestCase
from opsweep.results.wording import case_command
from opsweep.sweep.settings import Settings
from opsweep_cases.case import Case
from opsweep_cases.conditions import Condition
from opsweep_cases.dtypes import FLOATS, Array
from opsweep_cases.groups import Group
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parse import parse_case
from opsweep_references.unsettled import OF_OVERFLOW, overflows_midway, unsettled

# A case that meets a trigger under which fewer fail than this says little of that cause.
_TELLING_SHARE = 0.3
_NEARLY_ALL = 0.8
_NOT_EMPTY = Condition("empty", "not")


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
        self._has_lasting_state = any(map(shows_a_lasting_state, failures))
        self._others = [probe.on(each) for each in running.backends.values() if each is not probe.backend]
        self.without_optimiser = WithoutOptimiser(running, probe)
        ran = self._backend["groups"]
        verdicts = [(group, ran[group.name][1]) for group in groups if group.name in ran]
        verdicts += self._stand_ins.groups
        ops = {failure["op"] for failure in failures}
        self._population = Population([pair for pair in verdicts if pair[0].op in ops], failures)
        self._fitter = fitter = ClauseFitter(self._population)
        ops_judged = ops | {group.op for group, runs in verdicts if "pass" in runs}
        self._triggers: dict[Cause, Trigger] = {}
        self._shares: dict[Cause, float] = {}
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
        return trigger.without(_NOT_EMPTY) if needs_values else trigger

    def failures_of(self, cause: Cause) -> list[Failure]:
        """With a graph's node in the graph's place."""
        return self._failures_at(cause.rows)

    def _failures_at(self, rows: Array) -> list[Failure]:
        return [self._failures[index] for index in self._population.failure[rows]]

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

    def example(self, cause: Cause) -> Example:
        """Runs cases, for as long as the budget allows."""
        examination = self.examinations[cause]
        examination.carry_out(self._probe)
        self._has_lasting_state |= examination.repeats == "not alone"
        return self._example_from(examination, cause)

    def _example_from(self, examination: Examination, cause: Cause) -> Example:
        case, run, tried = examination.smallest, examination.run, examination.tried
        is_wrong = cause.symptom.verdict == "wrong-value"
        example: Example = {
            "witness": examination.witness["case"],
            "smallest": self._smallest(examination),
            "nearest_pass": None,  # it depends on the trigger
            "diagnosis": diagnosis_of(self._probe, self._population, cause.rows, case) if is_wrong else None,
            "repeats": examination.repeats,
            "needs_other_cases": examination.repeats == "not alone",
            "script": "",
        }
        if run:
            passing = [*(each.without for each in examination.operands), *tried.passing]
            example["changes"] = {"failing": _ids(tried.failing), "passing": _ids(passing)}
        if phrases := phrases_of(examination.operands):
            example["operands"] = phrases
        if run and case.literals and (call := call_of(run)):
            example["call"] = call
        if run and not cause.rule:
            if OPERATORS[case.op].is_composite and (unoptimised := self.without_optimiser.run(case)):
                example["unoptimised"] = unoptimised
            if labels := self._passing(case):
                example["passes_on"] = labels
        verdict, timeout = cause.symptom.verdict, self._settings.case_timeout
        example["script"] = script_for(self._probe, self._backend, verdict, example, case, timeout)
        return example

    def confirmed(self, cause: Cause, example: Example) -> Example:
        """A reproducer runs in a new process, where a backend with a lasting state may do otherwise."""
        verdict, smallest = cause.symptom.verdict, parse_case(example["smallest"]["case"])
        is_doubtful = self._has_lasting_state or self.examinations[cause].has_varied
        if not is_doubtful or example["repeats"] != "always" or verdict == "crash" or cause.rule:
            return example
        try:
            outcome = self._probe.run_in_a_new_worker(smallest).outcome
        except OutOfTime:
            return example
        if outcome.verdict == verdict:
            return example
        # What the shrinking and the trigger's tests showed may have come of the cases before them.
        afresh = self._examination(cause)
        with suppress(OutOfTime):
            if not outcome.fails and afresh.smallest != smallest:
                outcome = self._probe.run_in_a_new_worker(afresh.smallest).outcome
            if not outcome.fails:
                afresh.repeats = "not alone"
                return self._example_from(afresh, cause)
        return {**example, "repeats": "sometimes"}

    def split(self, cause: Cause, example: Example) -> tuple[Cause, Cause] | None:
        """If it proves to hold two causes: that of the example, and the rest. No case runs."""
        smallest, tried = parse_case(example["smallest"]["case"]), _tried_in(example)
        # Where values play a part, few cases fail under even the true trigger.
        is_clear = example["repeats"] == "always" and smallest.data == "ordinary" and not smallest.literals
        # A graph's traits seldom spell a rewrite's trigger, so any cut would be by chance.
        if cause.rule or cause.symptom.is_telling or OPERATORS[smallest.op].is_composite or not is_clear:
            return None
        trigger = revised(self._fitter, cause.fit, self._triggers[cause], smallest, tried)
        if failing_share(self._fitter, cause.fit, trigger) >= SHARP:
            return None
        failing = [parse_case(example["witness"]), smallest, *tried.failing]
        if not (fits := carved(self._fitter, cause.fit, failing, tried.passing)):
            return None
        del self.examinations[cause], self._triggers[cause]
        own, rest = (
            Cause(fit, Counter(map(symptom_in, self._failures_at(fit.rows))), fit.rows) for fit in fits
        )
        self._add([own, rest])
        return own, rest

    def joined(self, causes: Sequence[Cause]) -> Cause:
        if len(causes) == 1:
            return causes[0]
        fit = self._fitter.fit(np.concatenate([each.rows for each in causes]))
        cause = Cause(fit, sum((each.symptoms for each in causes), Counter()), causes[0].core)
        self._triggers[cause] = self._learnt(cause)
        return cause

    def finding(self, cause: Cause, example: Example) -> tuple[Finding, list[Failure]]:
        """With its failures. No case runs."""
        population, rows, failures = self._population, cause.rows, self.failures_of(cause)
        smallest, tried = parse_case(example["smallest"]["case"]), _tried_in(example)
        trigger = revised(self._fitter, cause.fit, self._triggers[cause], smallest, tried)
        passing = self._nearest_pass(cause, trigger, smallest, tried, example)
        witness = next(each for each in failures if each["case"] == example["witness"])
        harm, reported = harm_of(parse_case(witness["case"]), witness), self._stand_ins.reported(failures)
        if witness["verdict"] == "wrong-value" and overflows_midway(smallest):
            harm = max(harm, EDGE)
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
        if text := _unsettled(kind, smallest, witness, harm):
            finding["unsettled"] = text
        finding["trigger"] += graphs_with_its_node(finding["verdict"], reported)
        finding["markdown"] = finding_markdown(finding, self._backend["description"], __version__)
        return finding, reported

    def _of_other_faults(self, cause: Cause) -> list[Trigger]:
        """Those under which nearly all cases give wrong values, so that a pass there is luck."""
        return [
            self._triggers[other]
            for other in self.examinations
            if other.symptom.verdict == "wrong-value"
            and cause.symptom not in other.symptoms
            and self._shares[other] >= _NEARLY_ALL
        ]

    def _nearest_pass(
        self, cause: Cause, trigger: Trigger, smallest: Case, tried: Tried, example: Example
    ) -> Case | None:
        """It differs in one thing, which takes it out of the trigger, and into no other fault's."""
        if "operands" in example:
            return tried.passing[0]
        passing = list(tried.passing)
        # A pass of the sweep may owe it to other values.
        if smallest.data == "ordinary" and not smallest.literals:
            passes = self._fitter.passes_of([smallest.op])
            outside = passes.rows_of(passes.meeting(_NOT_EMPTY) & ~trigger.within(passes))
            passing += filter(None, [most_similar(self._population, smallest, outside)])
        triggers = [trigger, *self._of_other_faults(cause)]
        nearest = sorted(
            (case for case in passing if not any(each.covers(case) for each in triggers)),
            key=lambda case: (
                bool(oddities_of(case) - oddities_of(smallest)),  # an empty tensor proves little
                not trigger.unmet(case),  # another dtype is a last resort where the trigger says more
                case not in tried.passing,  # those have passed on two seeds, and the sweep's on one
                distance(smallest, case),
            ),
        )
        return next(filter(partial(is_one_change, smallest), nearest), None)

    def _passing(self, case: Case) -> list[str]:
        """The labels of the run's other backends that pass it."""
        labels = []
        with suppress(OutOfTime):
            for probe in (each for each in self._others if each.is_offered(case)):
                labels += [probe.backend.spec.label] * (probe.run(case).outcome.verdict == "pass")
        return labels

    def _smallest(self, examination: Examination) -> SmallestCase:
        case, first = examination.smallest, examination.witness
        message, detail, options = first["message"], first.get("detail"), first.get("rerun_options")
        if examination.run:
            batch, outcome = examination.run
            message, options = outcome.message, None
            detail = detail_of(batch, 0, outcome) if outcome.verdict == "wrong-value" else None
        elif examination.repeats == "not alone" and not options:
            options = self._settings.options_for(first["family"], case.op, case.dtypes)
        smallest: SmallestCase = {
            "case": case.id,
            "op": case.op,
            "shapes": case.shapes,
            "dtypes": case.dtypes,
            "message": message,
            "command": case_command(self._backend, case.id, options),
        }
        if detail:
            smallest["detail"] = detail
        return smallest


def _tried_in(example: Example) -> Tried:
    if not (changes := example.get("changes")):
        return Tried()
    return Tried(list(map(parse_case, changes["failing"])), list(map(parse_case, changes["passing"])))


def _ids(cases: Sequence[Case]) -> list[str]:
    return list(dict.fromkeys(each.id for each in cases))


def _unsettled(kind: str, case: Case, failure: Failure, harm: int) -> str:
    """A known failure's kind, where it has one, decides."""
    if kind:
        return "Its known failure says that no specification settles this." * (kind == "open")
    if harm == EDGE and overflows_midway(case):
        return OF_OVERFLOW
    is_float = case.output_dtype in FLOATS
    return "" if harm == SEVERE else unsettled(case.op, failure.get("error_kind", ""), is_float=is_float)
