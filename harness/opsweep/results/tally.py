"""Adds up the records of a run's groups into the content of results.json."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime, timezone
from math import prod
from time import monotonic
from typing import Any

from opsweep import __version__
from opsweep.driver.roster import Member, Roster
from opsweep.known.matching import rules_for
from opsweep.running import Record
from opsweep.settings import Settings
from opsweep.verdicts import FAILING, VERDICTS

FORMAT = 1
Results = dict[str, Any]

_DETAILS_PER_BACKEND = 300


def smallest_first(failure: Record) -> tuple[Any, ...]:
    shapes = failure["shapes"]
    return (
        sum(map(prod, shapes)),
        sum(map(len, shapes)),
        len(failure["case"]),
        failure["case"],
        failure["backend"],
    )


def judged(counts: Mapping[str, int]) -> int:
    return sum(counts.get(verdict, 0) for verdict in ("pass", *FAILING))


class Tally:
    """The order in which records arrive leaves no mark, so a run under xdist gives the same results."""

    def __init__(self, settings: Settings, roster: Roster) -> None:
        self._settings = settings
        self._roster = roster
        self._started = datetime.now(timezone.utc)
        self._clock = monotonic()
        self._records: dict[str, list[Record]] = defaultdict(list)
        self._detailed: dict[str, list[Record]] = defaultdict(list)
        self.problems: list[str] = []
        self.cases = self.new_failures = 0

    def add(self, record: Record) -> None:
        self._records[record["backend"]].append(record)
        self.problems += record["problems"]
        self.cases += sum(record["counts"].values())
        self.new_failures += sum(not failure["known"] for failure in record["failures"])
        detailed = self._detailed[record["backend"]]
        detailed += [failure for failure in record["failures"] if "detail" in failure]
        if len(detailed) > _DETAILS_PER_BACKEND:
            detailed.sort(key=lambda failure: (failure["known"], smallest_first(failure)))
            while len(detailed) > _DETAILS_PER_BACKEND:
                del detailed.pop()["detail"]

    def results(self, *, planned_cases: int, filters: Mapping[str, str], interrupted: bool) -> Results:
        backends = {label: self._backend(member) for label, member in self._roster.members.items()}
        problems = list(dict.fromkeys([*self._start_problems(), *sorted(self.problems)]))
        complete = not interrupted and self.cases == planned_cases
        if complete and not problems:
            problems += self._idle_problems(backends)
        failures = [
            failure for records in self._records.values() for each in records for failure in each["failures"]
        ]
        has_failed = problems or self.new_failures
        return {
            "format": FORMAT,
            "opsweep": __version__,
            "status": "failed" if has_failed else "passed" if complete else "incomplete",
            "complete": complete,
            "started": self._started.isoformat(timespec="seconds"),
            "seconds": round(monotonic() - self._clock, 1),
            "seed": self._settings.seed,
            "selection": {**asdict(self._settings.selection), "tags": self._settings.enabled_tags, **filters},
            "problems": problems,
            "notices": self._notices(backends, complete, planned_cases),
            "absent": {spec.label: reason for spec, reason in self._roster.absent},
            "backends": backends,
            "failures": sorted(failures, key=smallest_first),
            "findings": [],
        }

    def _backend(self, member: Member) -> Record:
        records = sorted(self._records[member.spec.label], key=lambda record: record["group"])
        by_op: dict[str, list[Record]] = defaultdict(list)
        reasons: dict[str, Counter[str]] = defaultdict(Counter)
        ran_on: Counter[str] = Counter()
        for record in records:
            by_op[record["op"]].append(record)
            ran_on.update(record["ran_on"])
            for verdict, reason, count in record["reasons"]:
                reasons[verdict][reason] += count
        return {
            **_counts(records),
            "device": member.greeting.device,
            "description": member.greeting.description,
            "conventions": [asdict(convention) for convention in member.greeting.conventions],
            "features": member.greeting.features,
            "command": self._settings.command(member.spec.label),
            "ran_on": dict(ran_on),
            "known_failures": self._known_failures(member, records),
            "reasons": {verdict: dict(counts.most_common()) for verdict, counts in reasons.items()},
            "ops": {op: _counts(own) for op, own in by_op.items()},
            "groups": {record["group"]: [record["digest"], record["verdicts"]] for record in records},
        }

    def _known_failures(self, member: Member, records: Sequence[Record]) -> list[Record]:
        failures = Counter(failure.get("rule") for record in records for failure in record["failures"])
        return [
            {
                "rule": rule.name,
                "reason": rule.reason,
                "link": rule.link,
                "witness": rule.witness,
                "failures": failures[rule.name],
                "passes": sum(record["covered_passes"].get(rule.name, 0) for record in records),
                "fixed": any(rule.name in record["fixed"] for record in records),
            }
            for rule in rules_for(member, self._settings.known_failures)
        ]

    def _start_problems(self) -> list[str]:
        return [f"{spec.label} cannot start: {reason}" for spec, reason in self._roster.absent if spec.named]

    def _idle_problems(self, backends: Mapping[str, Record]) -> list[str]:
        idle = [label for label, backend in backends.items() if not judged(backend["counts"])]
        blamed = (
            idle if len(idle) == len(backends) else [n for n in idle if self._roster.members[n].spec.named]
        )
        if not backends:
            return ["no backend could start"]
        return [f"no case was judged on {label}: {_why_idle(backends[label])}" for label in blamed]

    def _notices(self, backends: Mapping[str, Record], complete: bool, planned_cases: int) -> list[str]:
        notices = []
        if not complete:
            notices.append(f"The run stopped early, after {self.cases:,} of {planned_cases:,} cases.")
        if list(backends) == ["numpy"] and not self._roster.members["numpy"].spec.named:
            notices.append(
                "No device was found, so only NumPy was tested. `opsweep backends` says what is missing."
            )
        return notices


def _why_idle(backend: Record) -> str:
    reasons = [f"{verdict}: {next(iter(counts))}" for verdict, counts in backend["reasons"].items()]
    return "; ".join(reasons) or "the options select none of its cases"


def _counts(records: Iterable[Record]) -> Record:
    counts: Counter[str] = Counter()
    known = 0
    for record in records:
        counts.update(record["counts"])
        known += sum(failure["known"] for failure in record["failures"])
    return {"counts": {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}, "known": known}
