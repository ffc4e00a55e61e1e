"""Adds findings to a run's results."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import TypeVar

import numpy as np

from opsweep import __version__
from opsweep.driver.running_backends import RunningBackends
from opsweep.findings import probe as limits
from opsweep.findings.budget import Budget, OutOfTime, allowed_seconds
from opsweep.findings.diagnosis.diagnosing import diagnose, diagnose_some, is_ruled_out
from opsweep.findings.diagnosis.evidence import Diagnosis
from opsweep.findings.diagnosis.neighbours import nearest_pass, shape_map
from opsweep.findings.diagnosis.shrinking import Shrunk, shrink
from opsweep.findings.diagnosis.unoptimised import WithoutOptimiser
from opsweep.findings.grouping.causes import find_causes
from opsweep.findings.grouping.clauses import Cases
from opsweep.findings.grouping.fitted_clauses import ClauseFitter
from opsweep.findings.grouping.joining import Cause
from opsweep.findings.grouping.trigger import Trigger, learn_trigger
from opsweep.findings.harm import SEVERE, harm_of
from opsweep.findings.population import Population
from opsweep.findings.probe import Probe
from opsweep.findings.stand_ins import StandIns
from opsweep.findings.writing import reproducer
from opsweep.findings.writing.markdown import finding_markdown
from opsweep.findings.writing.sentence import sentence
from opsweep.judging.detail import detail_of
from opsweep.judging.symptoms import symptom_in
from opsweep.known.rule import KnownFailure
from opsweep.results.format import RANKS, Failure, Finding, Results, SmallestCase
from opsweep.results.wording import case_command, device_line
from opsweep.sweep.settings import Settings
from opsweep.text import gist
from opsweep_cases.case import Case
from opsweep_cases.case_list import configuration_of
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.groups import Group
from opsweep_cases.operators import OPERATORS
from opsweep_references.unsettled import unsettled

T = TypeVar("T")


def add_findings(
    results: Results,
    groups: Sequence[Group],
    running: RunningBackends,
    settings: Settings,
    *,
    began: float | None,
) -> bool:
    """Whether Ctrl-C cut the shrinking short. A second one raises.

    `began` is when the command did, by the monotonic clock. Without it, no case is run again.
    """
    by_backend: dict[str, list[Failure]] = defaultdict(list)
    for failure in results["failures"]:
        by_backend[failure["backend"]].append(failure)
    budget = Budget(0 if began is None else allowed_seconds(began, results["notices"]))
    was_stopped = False
    if began is None:
        running.forbid_workers()

    def finished(step: Callable[..., T], *arguments: object) -> T:
        nonlocal was_stopped
        try:
            return step(*arguments)
        except KeyboardInterrupt:
            if was_stopped:
                raise
        was_stopped = True
        budget.end()
        running.forbid_workers()
        return step(*arguments)

    # Grouping needs few runs. It comes first for every backend, so that shrinking knows what is left.
    budget.begin_turn(0.5)
    investigations = [
        finished(
            _Investigation,
            results,
            running,
            Probe(running.backends[label], settings.seed, budget),
            own,
            groups,
            settings,
        )
        for label, own in by_backend.items()
    ]
    work = [(each, cause) for each in investigations for cause in each.triggers]
    found = []
    try:
        for number, (investigation, cause) in enumerate(work):
            # Most findings need far less than an even share, so each may take two.
            budget.begin_turn(2 / (len(work) - number + 1))
            found.append(finished(investigation.finding, cause))
    finally:
        for investigation in investigations:
            investigation.without_optimiser.close()
    found.sort(key=lambda pair: _order(pair[0]))
    for number, (finding, failures) in enumerate(found):
        name = re.sub(
            r"\W+", "-", f"{finding['backend'].rpartition(':')[2]}-{finding['smallest']['op']}", flags=re.A
        )
        stem = f"findings/{number + 1:02}-{name[:60]}-{finding['verdict']}"
        finding["reproducer"], finding["summary"] = f"{stem}.py", f"{stem}.md"
        for failure in failures:
            failure["finding"] = number
    results["findings"] = [finding for finding, _ in found]
    return was_stopped


def _order(finding: Finding) -> tuple[object, ...]:
    rank = list(RANKS).index(finding["rank"])
    return finding["known"], rank, "unsettled" in finding, -finding["count"], finding["backend"]


class _Investigation:
    """One backend's failures."""

    def __init__(
        self,
        results: Results,
        running: RunningBackends,
        probe: Probe,
        failures: list[Failure],
        groups: Sequence[Group],
        settings: Settings,
    ) -> None:
        self._probe, self._running_backend = probe, probe.backend
        self._backend = results["backends"][self._running_backend.spec.label]
        self._stand_ins = StandIns(failures)
        self._failures = failures = self._stand_ins.failures
        self._others = [probe.on(each) for each in running.backends.values() if each is not probe.backend]
        self.without_optimiser = WithoutOptimiser(running, probe)
        self._settings = settings
        ran = self._backend["groups"]
        verdicts = [(group, ran[group.name][1]) for group in groups if group.name in ran]
        verdicts += self._stand_ins.groups
        ops = {failure["op"] for failure in failures}
        self._population = Population([pair for pair in verdicts if pair[0].op in ops], failures)
        self._fitter = ClauseFitter(self._population)
        ops_judged = ops | {group.op for group, runs in verdicts if "pass" in runs}
        causes = find_causes(self._fitter, failures, probe, len(ops_judged))
        self.triggers = {cause: learn_trigger(self._fitter, cause.fit) for cause in causes}

    def finding(self, cause: Cause) -> tuple[Finding, list[Failure]]:
        """With its failures."""
        population, rows, symptom = self._population, cause.rows, cause.symptom
        failures = [self._failures[index] for index in population.failure[rows]]
        trigger, verdict = self.triggers[cause], symptom.verdict
        others = [other for other in self.triggers.values() if other is not trigger]

        rules = [rule for rule in self._settings.known_failures if rule.name == cause.rule]

        def belongs(case: Case) -> bool:
            if not all(rule.may_cover(case) and rule.covers(case) for rule in rules):
                return False
            # With another node or another kind of operand, a graph may meet another rewrite.
            if cause.fit.named and not trigger.widened_to(case).covers(case):
                return False
            return trigger.covers(case) or not any(other.covers(case) for other in others)

        cases = list(map(population.case, rows.tolist()))
        harms = list(map(harm_of, cases, failures))
        at = self._best_example(cause, failures, others, cases, harms)
        first, case = failures[at], cases[at]
        shrunk = Shrunk(case, repeats="not alone" if "needs_other_cases" in first else "untested")
        if (
            verdict != "timeout"
            and shrunk.repeats == "untested"
            and "followed_by" not in first
            and population.elements[rows[at]] <= limits.MAX_ELEMENTS
        ):
            shrunk = shrink(self._probe, case, symptom, belongs)
        stated = trigger.widened_to(shrunk.case)
        passing = shrunk.nearest_pass or nearest_pass(population, rows[at])
        reported = self._stand_ins.reported(failures)
        finding: Finding = {
            "backend": first["backend"],
            "count": len(reported),
            "verdict": verdict,
            "verdicts": sorted({failure["verdict"] for failure in reported}),
            "known": cause.rule is not None,
            "rule": cause.rule,
            "ops": population.values("op", rows),
            "dtypes": population.values("dtype", rows),
            "rank": list(RANKS)[harms[at]],
            "trigger": sentence(stated, self._fitter, len(rows), self._backend["counts"].get("pass", 0)),
            "selectors": stated.selectors(),
            "witness": first["case"],
            "smallest": self._smallest(shrunk, first),
            "nearest_pass": passing.id if passing else None,
            "diagnosis": self._diagnosis(cause, shrunk.case) if verdict == "wrong-value" else None,
            "repeats": shrunk.repeats,
            "needs_other_cases": shrunk.repeats == "not alone",
            "shape_map": shape_map(population, rows),
            # The first two are made from the rest, and the paths from the order of all findings.
            "script": "",
            "markdown": "",
            "reproducer": "",
            "summary": "",
        }
        is_rewritten = OPERATORS[case.op].is_composite and shrunk.repeats != "not alone" and not cause.rule
        if is_rewritten and (unoptimised := self.without_optimiser.run(shrunk.case)):
            finding["unoptimised"] = unoptimised
        if text := self._unsettled(rules, case, first, harms[at]):
            finding["unsettled"] = text
        if shrunk.run and not cause.rule and (passing_it := self._passing(shrunk.case)):
            finding["passes_on"] = passing_it
        finding["script"] = self._script(finding, shrunk)
        finding["markdown"] = finding_markdown(finding, self._backend["description"], __version__)
        return finding, reported

    def _unsettled(self, rules: Sequence[KnownFailure], case: Case, failure: Failure, harm: int) -> str:
        """A known failure's kind, where it has one, decides."""
        if kinds := {rule.kind for rule in rules} - {""}:
            return "Its known failure says that no specification settles this." * ("open" in kinds)
        is_float = case.output_dtype in FLOATS
        return "" if harm == SEVERE else unsettled(case.op, failure.get("error_kind", ""), is_float=is_float)

    def _passing(self, case: Case) -> list[str]:
        """The labels of the run's other backends that pass it."""
        labels = []
        with suppress(OutOfTime):
            for probe in (each for each in self._others if each.is_offered(case)):
                labels += [probe.backend.spec.label] * (probe.run(case).outcome.verdict == "pass")
        return labels

    def _best_example(
        self,
        cause: Cause,
        failures: list[Failure],
        others: Sequence[Trigger],
        own: Sequence[Case],
        harms: Sequence[int],
    ) -> int:
        """The smallest failure that is typical, shows alone, and meets no other finding's trigger."""
        cases = Cases(self._population, cause.rows)
        shared = cases.rows_of(reduce(or_, (other.within(cases) for other in others), 0))
        # The run's failures are sorted smallest first.
        flaws = zip(
            [symptom_in(failure) != cause.symptom for failure in failures],
            ["rerun_options" in failure for failure in failures],
            harms,
            np.isin(cause.rows, shared).tolist(),
            [any(0 in shape for shape in case.shapes) for case in own],
            # A wrong boolean is right on every other run, and NumPy has no bfloat16.
            self._population.among("dtype", ("bool", "bfloat16"), cause.rows).tolist(),
            self._population.failure[cause.rows].tolist(),
            range(len(failures)),
            strict=True,
        )
        return int(min(flaws)[-1])

    def _diagnosis(self, cause: Cause, smallest: Case) -> str | None:
        """It names the operator for which it was proved, if that could not be done for them all."""
        population, rows = self._population, cause.rows

        def diagnosis_in(op: str) -> Diagnosis | None:
            return diagnose_some(population, rows[population.among("op", [op], rows)], self._probe)

        found = diagnosis_in(smallest.op)
        if found is None or found.about != "arithmetic":
            # An index reads best in the case that the reader has before them.
            with suppress(OutOfTime):
                own = diagnose(self._probe, smallest)
                # On an element or two, many a computation fits that a larger case has just ruled out.
                is_weak = own and own.about == "arithmetic" and population.elements[rows].max() > 1
                found = found if is_weak else own or found
        found = found or next(filter(None, map(diagnosis_in, cause.fit.ops[:2])), None)
        if found is None or is_ruled_out(self._probe, smallest, found):
            return None
        rest = (diagnosis_in(op) for op in cause.fit.ops if op != found.op)
        is_general = found.is_about_place or all(each and each.kind == found.kind for each in rest)
        return found.text if is_general else f"in {found.op}: {found.text}"

    def _smallest(self, shrunk: Shrunk, first: Failure) -> SmallestCase:
        case = shrunk.case
        message, detail, options = first["message"], first.get("detail"), first.get("rerun_options")
        if shrunk.run:
            batch, outcome = shrunk.run
            message, options = outcome.message, None
            detail = detail_of(batch, 0, outcome) if outcome.verdict == "wrong-value" else None
        elif shrunk.repeats == "not alone" and not options:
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

    def _script(self, finding: Finding, shrunk: Shrunk) -> str:
        case, smallest, verdict = shrunk.case, finding["smallest"], finding["verdict"]
        about = [
            f"Case {case.id}: {verdict}: {gist(verdict, smallest['message'])}",
            f"Seen on {finding['backend']}: {device_line(self._backend['description'])}",
        ]
        touched_guard = verdict == "memory" and not smallest["message"].startswith("changed")
        size = configuration_of(case).elements
        if (
            finding["needs_other_cases"]
            or touched_guard
            or verdict == "fallback"
            or size > reproducer.MAX_ELEMENTS
        ):
            return reproducer.command_script(smallest["command"], about)
        batch = self._probe.batch(case)
        runner = self._running_backend.greeting.scripts and self._running_backend.worker.script(batch)
        backend = self._running_backend
        runner = runner or reproducer.backend_runner(backend.spec, batch, backend.greeting)
        if "--check-heap" in smallest["command"].split():
            runner = reproducer.CHECKING_THE_HEAP + runner
        return reproducer.script(batch, runner, verdict, about, self._settings.case_timeout)
