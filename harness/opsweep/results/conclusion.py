"""Whether a run passed, and what else it has to say."""

from collections.abc import Collection, Iterable, Mapping

from opsweep.driver.roster import Roster
from opsweep.report.wording import new_failures
from opsweep.results.format import Record
from opsweep.results.totals import judged


def conclude(
    backends: Mapping[str, Record],
    roster: Roster,
    problems: Iterable[str],
    *,
    planned_cases: int,
    interrupted: bool,
    spared: Collection[str] = (),
) -> Record:
    """`spared` are the backends whose cases all fell to other shards."""
    cases = sum(sum(backend["counts"].values()) for backend in backends.values())
    complete = not interrupted and cases == planned_cases
    unstarted = [f"{spec.label} cannot start: {reason}" for spec, reason in roster.absent if spec.named]
    listed = list(dict.fromkeys([*unstarted, *sorted(problems)]))
    if complete and not listed:
        listed = idle_problems(backends, roster, spared)
    notices = [f"The run stopped early, after {cases:,} of {planned_cases:,} cases."] * (not complete)
    notices += [f"This shard is empty on {label}: other shards have all of its cases." for label in spared]
    if list(backends) == ["numpy"] and not roster.members["numpy"].spec.named:
        notices.append(
            "No device was found, so only NumPy was tested. `opsweep backends` says what is missing."
        )
    has_failed = listed or any(map(new_failures, backends.values()))
    return {
        "status": "failed" if has_failed else "passed" if complete else "incomplete",
        "complete": complete,
        "problems": listed,
        "notices": notices,
    }


def idle_problems(backends: Mapping[str, Record], roster: Roster, spared: Collection[str] = ()) -> list[str]:
    if not backends:
        return ["no backend could start"]
    idle = [label for label, each in backends.items() if not judged(each["counts"]) and label not in spared]
    blamed = idle if len(idle) == len(backends) else [n for n in idle if roster.members[n].spec.named]
    return [f"no case was judged on {label}: {_why_idle(backends[label])}" for label in blamed]


def _why_idle(backend: Record) -> str:
    reasons = [f"{verdict}: {next(iter(counts))}" for verdict, counts in backend["reasons"].items()]
    return "; ".join(reasons) or "the options select none of its cases"
