"""Adds up the records of a run's groups into the content of results.json."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import datetime, timezone
from hashlib import sha256
from time import monotonic
from typing import cast

from opsweep import __version__
from opsweep.driver.running_backends import RunningBackend, RunningBackends
from opsweep.known.matching import rules_for
from opsweep.results.format import (
    FORMAT,
    BackendResults,
    Counts,
    Failure,
    Results,
    RuleResults,
    SavedConvention,
    Totals,
)
from opsweep.results.totals import add_up, add_up_rule, judged, smallest_first, trim_details
from opsweep.sweep.conclusion import conclude
from opsweep.sweep.group_record import GroupRecord, failures_in
from opsweep.sweep.late_failures import with_late_failures
from opsweep.sweep.settings import Settings


class Tally:
    """The order in which records arrive leaves no mark, so a run under xdist gives the same results."""

    def __init__(self, settings: Settings, running: RunningBackends) -> None:
        self._settings = settings
        self._running = running
        self._started = datetime.now(timezone.utc)
        self._clock = monotonic()
        self._records: dict[str, list[GroupRecord]] = defaultdict(list)
        self._detailed: dict[str, list[Failure]] = defaultdict(list)
        self.problems: list[str] = []
        self.cases = self.new_failures = 0

    def add(self, record: GroupRecord) -> None:
        self._records[record["backend"]].append(record)
        self.problems += record["problems"]
        self.cases += sum(record["counts"].values())
        self.new_failures += sum(not failure["known"] for failure in failures_in(record))
        detailed = self._detailed[record["backend"]]
        detailed += [failure for failure in record["failures"] if "detail" in failure]
        trim_details(detailed)

    def results(
        self,
        *,
        planned_cases: int | None,
        marks: str,
        keywords: str,
        interrupted: bool,
        spared: Collection[str],
    ) -> Results:
        settings, selection, running = self._settings, self._settings.selection, self._running
        records = {label: with_late_failures(self._records[label]) for label in running.backends}
        backends = {label: self._backend(running.backends[label], own) for label, own in records.items()}
        failures = [failure for own in records.values() for each in own for failure in each["failures"]]
        known_files = {name: sha256(content).hexdigest()[:16] for content, name in settings.known_files}
        conclusion = conclude(
            backends,
            running,
            self.problems,
            selection=selection,
            known_files=known_files,
            planned_cases=planned_cases,
            interrupted=interrupted,
            spared=spared,
        )
        return {
            "format": FORMAT,
            "opsweep": __version__,
            "status": conclusion["status"],
            "complete": conclusion["complete"],
            "problems": conclusion["problems"],
            "notices": conclusion["notices"],
            "started": self._started.isoformat(timespec="seconds"),
            "seconds": round(monotonic() - self._clock, 1),
            "seed": settings.seed,
            "selection": {
                "depth": selection.depth,
                "ops": selection.ops,
                "dtypes": selection.dtypes,
                "families": selection.families,
                "case_ids": selection.case_ids,
                "tags": settings.enabled_tags,
                "marks": marks,
                "keywords": keywords,
                "shard": str(settings.shard or ""),
                "skips": settings.skips,
                "declined": "" if settings.declined == "fallback" else settings.declined,
                "first_cases_only": selection.first_cases_only,
                "budget": settings.budget,
                "model_cases": selection.model_cases,
            },
            "known_files": known_files,
            "absent": {spec.label: reason for spec, reason in running.absent},
            "backends": backends,
            "failures": sorted(failures, key=smallest_first),
            "findings": [],
        }

    def _backend(self, backend: RunningBackend, records: Sequence[GroupRecord]) -> BackendResults:
        return {
            "device": backend.greeting.device,
            "description": backend.greeting.description,
            "conventions": [cast(SavedConvention, asdict(each)) for each in backend.greeting.conventions],
            "features": backend.greeting.features,
            "supported_operators": backend.greeting.supported_operators,
            "options": backend.options,
            "command": self._settings.command(backend.spec.label),
            "known_failures": self._known_failures(backend, records),
            **add_up(list(map(_totals, records))),
        }

    def _known_failures(self, backend: RunningBackend, records: Sequence[GroupRecord]) -> list[RuleResults]:
        return [
            {
                "rule": rule.name,
                "file": rule.file,
                "format": rule.format,
                "reason": rule.reason,
                "kind": rule.kind,
                "link": rule.link,
                "witness": rule.witness,
                **add_up_rule(record["rule_counts"].get(rule.name, {}) for record in records),
                "fixed": any(rule.name in record["fixed"] for record in records),
            }
            for rule in rules_for(backend, self._settings.known_failures)
        ]


def _totals(record: GroupRecord) -> Totals:
    """A group's record, in the form that `add_up` takes and gives."""
    known = sum(failure["known"] for failure in record["failures"])
    counts: Counts = {"counts": record["counts"], "known": known, "empty_passes": record["empty_passes"]}
    reasons: dict[str, dict[str, int]] = defaultdict(dict)
    for verdict, reason, count in record["reasons"]:
        reasons[verdict][reason] = count
    return {
        **counts,
        "ran_on": record["ran_on"],
        "shared_out": {record["target"]: judged(record["counts"])} if "target" in record else {},
        "reasons": reasons,
        "ops": {record["op"]: counts},
        "groups": {record["group"]: [record["digest"], record["verdicts"]]},
    }
