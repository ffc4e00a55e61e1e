"""Adds findings to a run's results."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from opsweep import __version__
from opsweep.driver.roster import Member, Roster
from opsweep.findings import probe as limits
from opsweep.findings import reproducer
from opsweep.findings.causes import Cause, diagnose_some, find_causes, symptom_in
from opsweep.findings.diagnosis import diagnose
from opsweep.findings.markdown import finding_markdown
from opsweep.findings.neighbours import nearest_pass, shape_map
from opsweep.findings.population import Population
from opsweep.findings.probe import OutOfTime, Probe
from opsweep.findings.shrinking import Shrunk, shrink
from opsweep.findings.trigger import Trigger, learn_trigger, sentence
from opsweep.report.wording import device_line, rerun_command
from opsweep.results.detail import detail_of
from opsweep.results.tally import Results
from opsweep.settings import Settings
from opsweep_cases.case import Case
from opsweep_cases.form import Form
from opsweep_cases.groups import Group

Record = dict[str, Any]

# Running cases again may take this share of the sweep's own time, or this many seconds if that is more.
BUDGET_SHARE = 0.4
LEAST_BUDGET_SECONDS = 10.0


def add_findings(
    results: Results, groups: Sequence[Group], roster: Roster, settings: Settings, *, rerun: bool
) -> None:
    """`rerun` is false after Ctrl-C, when nobody wants to wait."""
    by_backend: dict[str, list[Record]] = defaultdict(list)
    for failure in results["failures"]:
        by_backend[failure["backend"]].append(failure)
    budget = max(LEAST_BUDGET_SECONDS, BUDGET_SHARE * results["seconds"]) / len(by_backend) * rerun
    found = []
    for label, failures in by_backend.items():
        investigation = _Investigation(results, roster.members[label], failures, groups, settings)
        found += investigation.findings(budget)
    found.sort(key=lambda pair: (pair[0]["known"], -pair[0]["count"], pair[0]["backend"]))
    for number, (finding, failures) in enumerate(found):
        name = re.sub(
            r"\W+", "-", f"{finding['backend'].rpartition(':')[2]}-{finding['smallest']['op']}", flags=re.A
        )
        stem = f"findings/{number + 1:02}-{name[:60]}-{finding['verdict']}"
        finding.update(reproducer=f"{stem}.py", summary=f"{stem}.md")
        for failure in failures:
            failure["finding"] = number
    results["findings"] = [finding for finding, _ in found]


class _Investigation:
    """One backend's failures."""

    def __init__(
        self,
        results: Results,
        member: Member,
        failures: list[Record],
        groups: Sequence[Group],
        settings: Settings,
    ) -> None:
        self._results = results
        self._backend = results["backends"][member.spec.label]
        self._member = member
        self._failures = failures
        self._settings = settings
        self._probe = Probe(member, settings.seed)
        ops, ran = {failure["op"] for failure in failures}, self._backend["groups"]
        relevant = [(group, ran[group.name][1]) for group in groups if group.op in ops and group.name in ran]
        self._population = Population(relevant, failures)

    def findings(self, budget: float) -> list[tuple[Record, list[Record]]]:
        self._probe.seconds_left = budget / 2
        causes = find_causes(self._population, self._failures, self._probe)
        triggers = [learn_trigger(self._population, cause.parts) for cause in causes]
        seconds_left = budget / 2 + max(self._probe.seconds_left, 0)
        found = []
        for number, (cause, trigger) in enumerate(zip(causes, triggers, strict=True)):
            others = triggers[:number] + triggers[number + 1 :]

            def belongs(case: Case, own: Trigger = trigger, others: list[Trigger] = others) -> bool:
                return own.covers(case) or not any(other.covers(case) for other in others)

            # Most findings need far less than an even share, so each may take two.
            self._probe.seconds_left = share = min(1, 2 / (len(causes) - number)) * seconds_left
            failures = [self._failures[index] for index in self._population.failure[cause.rows]]
            found.append((self._finding(cause, trigger, failures, belongs), failures))
            seconds_left -= share - self._probe.seconds_left
        return found

    def _finding(
        self, cause: Cause, trigger: Trigger, failures: list[Record], belongs: Callable[[Case], bool]
    ) -> Record:
        population, rows = self._population, cause.rows
        symptoms = list(map(symptom_in, failures))
        [(symptom, _)] = Counter(symptoms).most_common(1)
        verdict = symptom[0]
        # Failures are sorted smallest first. A typical one that shows alone makes the best example.
        order = population.failure[rows].tolist()
        at = min(
            range(len(rows)),
            key=lambda n: (symptoms[n] != symptom, "needs_other_cases" in failures[n], order[n]),
        )
        first, case = failures[at], population.case(rows[at])
        shrunk = Shrunk(case, repeats="not alone" if "needs_other_cases" in first else "untested")
        if (
            verdict != "timeout"
            and shrunk.repeats == "untested"
            and population.elements[rows[at]] <= limits.MAX_ELEMENTS
        ):
            shrunk = shrink(self._probe, case, symptom, belongs)
        passing = shrunk.nearest_pass or nearest_pass(population, rows[at])
        finding = {
            "backend": first["backend"],
            "count": len(rows),
            "verdict": verdict,
            "verdicts": sorted({failure["verdict"] for failure in failures}),
            "known": cause.rule is not None,
            "rule": cause.rule,
            "ops": population.values("op", rows),
            "dtypes": population.values("dtype", rows),
            "trigger": sentence(trigger, population, len(rows), self._backend["counts"].get("pass", 0)),
            "selectors": trigger.selectors(),
            "witness": first["case"],
            "smallest": self._smallest(shrunk, first),
            "nearest_pass": passing and passing.id,
            "diagnosis": self._diagnosis(cause, shrunk.case) if verdict == "wrong-value" else None,
            "repeats": shrunk.repeats,
            "needs_other_cases": shrunk.repeats == "not alone",
            "shape_map": shape_map(population, rows),
        }
        finding["script"] = self._script(finding, shrunk)
        finding["markdown"] = finding_markdown(finding, self._backend["description"], __version__)
        return finding

    def _diagnosis(self, cause: Cause, smallest: Case) -> str | None:
        """One that was proved for the smallest case's operator. It names that operator if others lack it."""
        population, rows = self._population, cause.rows
        found = next((each for each in cause.diagnoses if each.op == smallest.op), None)
        if cause.rule:
            found = diagnose_some(population, rows[population.among("op", [smallest.op], rows)], self._probe)
        if found is None or found.about != "arithmetic":
            # An index reads best in the case that the reader has before them.
            with suppress(OutOfTime):
                found = diagnose(self._probe, smallest) or found
        if found is None:
            return None
        proved_for = {found.op, *(each.op for each in cause.diagnoses if each.kind == found.kind)}
        is_general = found.is_about_place or proved_for >= set(population.values("op", rows))
        return found.text if is_general else f"in {found.op}: {found.text}"

    def _smallest(self, shrunk: Shrunk, first: Record) -> Record:
        case = shrunk.case
        smallest = {"case": case.id, "op": case.op, "shapes": case.shapes, "dtypes": case.dtypes}
        if shrunk.run is None:
            options = first.get("rerun_options")
            if shrunk.repeats == "not alone" and not options:
                options = self._settings.options_for(first["family"], case.op, case.dtypes)
            smallest |= {key: first[key] for key in ("message", "detail") if key in first}
            return smallest | {"command": rerun_command(self._results, {**first, "rerun_options": options})}
        batch, outcome = shrunk.run
        smallest |= {
            "message": outcome.message,
            "command": f"{self._backend['command']} {shlex.quote(f'--case={case.id}')}",
        }
        return smallest | (
            {"detail": detail_of(batch, 0, outcome)} if outcome.verdict == "wrong-value" else {}
        )

    def _script(self, finding: Record, shrunk: Shrunk) -> str:
        case, smallest, verdict = shrunk.case, finding["smallest"], finding["verdict"]
        about = [
            f"Case {case.id}: {verdict}: {smallest['message']}",
            f"Seen on {finding['backend']}: {device_line(self._backend['description'])}",
        ]
        touched_guard = verdict == "memory" and not smallest["message"].startswith("changed")
        size = Form(*case.shapes).elements
        if (
            finding["needs_other_cases"]
            or touched_guard
            or verdict == "fallback"
            or size > reproducer.MAX_ELEMENTS
        ):
            return reproducer.command_script(smallest["command"], about)
        batch = self._probe.batch(case)
        runner = self._member.greeting.scripts and self._member.link.script(batch)
        runner = runner or reproducer.backend_runner(self._member.spec, batch)
        return reproducer.script(batch, runner, verdict, about, self._settings.case_timeout)
