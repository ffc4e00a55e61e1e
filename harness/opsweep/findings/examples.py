"""Makes a finding's example from its examination: the smallest case, its diagnosis and its script."""

import shlex
from collections.abc import Sequence
from contextlib import suppress

from opsweep.driver.running_backends import RunningBackends
from opsweep.findings.budget import OutOfTime
from opsweep.findings.diagnosis.diagnosing import diagnosis_of
from opsweep.findings.diagnosis.experiments import Tried
from opsweep.findings.diagnosis.odd_operands import call_of, phrases_of
from opsweep.findings.diagnosis.other_heaps import OtherHeaps
from opsweep.findings.diagnosis.unoptimised import WithoutOptimiser
from opsweep.findings.examining import Examination
from opsweep.findings.grouping.joining import Cause
from opsweep.findings.population import Population
from opsweep.findings.probe import Probe
from opsweep.findings.writing.scripting import script_for
from opsweep.judging.detail import detail_of
from opsweep.results.format import BackendResults, Example, SmallestCase
from opsweep.results.wording import case_command
from opsweep.sweep.settings import Settings
from opsweep_cases.case import Case
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parse import parse_case


class ExampleMaker:
    def __init__(
        self,
        backend: BackendResults,
        running: RunningBackends,
        probe: Probe,
        population: Population,
        settings: Settings,
    ) -> None:
        self._backend, self._probe, self._population, self._settings = backend, probe, population, settings
        self._others = [probe.on(each) for each in running.backends.values() if each is not probe.backend]
        self.other_heaps = OtherHeaps(running, probe)
        self._without_optimiser = {
            each: WithoutOptimiser(running, each) for each in (probe, self.other_heaps.filled)
        }

    def close(self) -> None:
        self.other_heaps.close()
        for each in self._without_optimiser.values():
            each.close()

    def probe_for(self, example: Example) -> Probe:
        return self.other_heaps.filled if "fills_memory" in example else self._probe

    def example(self, examination: Examination, cause: Cause, *, has_lasting_state: bool) -> Example:
        """Runs cases, for as long as the budget allows."""
        case, run, tried = examination.smallest, examination.run, examination.tried
        example: Example = {
            "witness": examination.witness["case"],
            "smallest": self._smallest(examination),
            "nearest_pass": None,  # it depends on the trigger
            "diagnosis": None,  # it depends on the failures that stay
            "repeats": examination.repeats,
            "needs_other_cases": examination.repeats == "not alone",
            "script": "",
        }
        if examination.fills_memory:
            example["fills_memory"] = True
        if not (examination.is_tested or cause.rule):
            example["untested_trigger"] = True
        if run:
            passing = [*(each.without for each in examination.operands), *tried.passing]
            example["changes"] = {"failing": _ids(tried.failing), "passing": _ids(passing)}
        if phrases := phrases_of(examination.operands):
            example["operands"] = phrases
        if run and case.literals and (call := call_of(run)):
            example["call"] = call
        if run and not cause.rule:
            without_optimiser = self._without_optimiser[self.probe_for(example)]
            if OPERATORS[case.op].is_composite and (unoptimised := without_optimiser.run(case)):
                example["unoptimised"] = unoptimised
            if labels := self._passing(case):
                example["passes_on"] = labels
        verdict, timeout = cause.symptom.verdict, self._settings.case_timeout
        may_be_unwritten = examination.has_varied or any(0 in shape for shape in case.shapes)
        example["script"] = script_for(
            self._probe,
            self._backend,
            verdict,
            example,
            case,
            timeout,
            may_be_unwritten=may_be_unwritten and not examination.is_hidden_by_filling,
            has_lasting_state=has_lasting_state,
        )
        return example

    def diagnosis(self, cause: Cause, example: Example) -> str | None:
        if cause.symptom.verdict != "wrong-value":
            return None
        smallest = parse_case(example["smallest"]["case"])
        return diagnosis_of(self.probe_for(example), self._population, cause.rows, smallest)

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
            message = outcome.message
            options = shlex.join(["--fill-memory"] * examination.fills_memory + [f"--case={case.id}"])
            detail = detail_of(batch, 0, outcome) if outcome.verdict == "wrong-value" else None
        elif examination.checks_heap:
            options = shlex.join(["--check-heap", f"--case={case.id}"])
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


def tried_in(example: Example) -> Tried:
    if not (changes := example.get("changes")):
        return Tried()
    return Tried(list(map(parse_case, changes["failing"])), list(map(parse_case, changes["passing"])))


def _ids(cases: Sequence[Case]) -> list[str]:
    return list(dict.fromkeys(each.id for each in cases))
