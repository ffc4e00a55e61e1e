"""Whether a run passed, and what else it has to say."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from opsweep.backends import FIRST_CASES_UNLESS_NAMED
from opsweep.driver.running_backends import RunningBackends
from opsweep.known.notices import known_failure_notices
from opsweep.results.format import BackendResults, Conclusion, Counts
from opsweep.results.totals import judged
from opsweep.results.wording import new_failures
from opsweep.text import counted
from opsweep.verdicts import ADAPTER_FAILED
from opsweep_cases.groups import Selection
from opsweep_references.conventions import ERROR_BOUND, FINITE_MATH, bounded_dtypes


def conclude(
    backends: Mapping[str, BackendResults],
    running: RunningBackends,
    problems: Iterable[str],
    *,
    selection: Selection,
    known_files: Collection[str],
    planned_cases: int | None,
    interrupted: bool,
    spared: Collection[str] = (),
) -> Conclusion:
    """`spared` are the backends whose cases all fell to other shards.

    A run that stops before its cases are listed has no `planned_cases`.
    """
    cases = sum(sum(backend["counts"].values()) for backend in backends.values())
    complete = not interrupted and cases == planned_cases
    unstarted = [f"{spec.label} cannot start: {reason}" for spec, reason in running.absent if spec.named]
    listed = list(dict.fromkeys([*unstarted, *sorted(problems), *_adapter_problems(backends)]))
    if complete and not listed:
        listed = idle_problems(backends, running, spared)
    of_all = "" if planned_cases is None else f" of {planned_cases:,}"
    notices = [f"The run stopped early, after {cases:,}{of_all} cases."] * (not complete)
    notices += [f"This shard is empty on {label}: other shards have all of its cases." for label in spared]
    if list(backends) == ["numpy"] and not running.backends["numpy"].spec.named:
        notices.append(
            "No device was found, so only NumPy was tested. `opsweep backends` says what is missing."
        )
    notices += [notice for item in backends.items() for notice in _caveats(*item)]
    notices += known_failure_notices(backends, known_files)
    notices += _left_out(backends, selection, known_files)
    has_failed = listed or any(map(new_failures, backends.values()))
    return {
        "status": "failed" if has_failed else "passed" if complete else "incomplete",
        "complete": complete,
        "problems": listed,
        "notices": notices,
    }


def _adapter_problems(backends: Mapping[str, BackendResults]) -> Iterator[str]:
    for label, backend in backends.items():
        skipped = backend["reasons"].get("skipped", {})
        if ours := {reason: count for reason, count in skipped.items() if reason.startswith(ADAPTER_FAILED)}:
            yield (
                f"On {label}, {max(sorted(ours), key=ours.__getitem__)}. That is no fault of the engine; "
                f"please report it to opsweep. It left {counted(sum(ours.values()), 'case')} unjudged."
            )


def _left_out(
    backends: Mapping[str, BackendResults], selection: Selection, known_files: Collection[str]
) -> list[str]:
    notices = []
    if selection.first_cases_only and known_files and backends:
        notices.append(
            "Newer cases were left out, since the known failures have format 1. To get them, "
            "upgrade each file with `opsweep draft-known REPORT_DIR --update=FILE`."
        )
    undeclared = [label for label, each in backends.items() if each.get("supported_operators") is None]
    for label in (each for each in undeclared if each in FIRST_CASES_UNLESS_NAMED):
        notices.append(f"Newer cases were left out on {label}. To get them, name it with --backend.")
    if labels := [label for label in undeclared if label not in FIRST_CASES_UNLESS_NAMED]:
        notices.append(
            f"Newer cases were left out on {', '.join(labels)}. To get them, "
            "declare supported_operators, or name a newer operator with --op."
        )
    return notices if notices and selection.has_unnamed_newer_cases else []


def idle_problems(
    backends: Mapping[str, BackendResults], running: RunningBackends, spared: Collection[str] = ()
) -> list[str]:
    if not backends:
        return ["no backend could start"]
    idle = [label for label, each in backends.items() if _is_idle(each) and label not in spared]
    blamed = idle if len(idle) == len(backends) else [n for n in idle if running.backends[n].spec.named]
    return [
        f"no case was judged on {label}{' but empty tensors' * bool(judged(backends[label]['counts']))}: "
        + _why_idle(backends[label])
        for label in blamed
    ]


def _has_only_empty_passes(tally: Counts) -> bool:
    return bool(0 < tally.get("empty_passes", 0) == judged(tally["counts"]))


def _is_idle(backend: BackendResults) -> bool:
    """An empty output shows no more than a shape, which is enough only if nothing else was asked for."""
    if not _has_only_empty_passes(backend):
        return not judged(backend["counts"])
    groups = backend["groups"].items()
    return any("unsupported" in runs and not name.startswith("empty-") for name, (_, runs) in groups)


def _why_idle(backend: BackendResults) -> str:
    reasons = [f"{verdict}: {next(iter(counts))}" for verdict, counts in backend["reasons"].items()]
    return "; ".join(reasons) or "the options select none of its cases"


def _caveats(label: str, backend: BackendResults) -> Iterator[str]:
    """Where a pass means less than a reader would take it to."""
    if ops := [op for op, tally in backend["ops"].items() if _has_only_empty_passes(tally)]:
        yield f"On {label}, only empty tensors were judged for {', '.join(ops)}."
    for finite in (each for each in backend["conventions"] if each["name"] == FINITE_MATH):
        yield (
            f"{label} declares {FINITE_MATH}, so what NaN and infinities give is not judged. "
            f"Source: {finite['source']}"
        )
    for bound in (each for each in backend["conventions"] if each["name"] == ERROR_BOUND):
        dtypes = bounded_dtypes(bound["dtypes"], bound["ulps"])
        yield (
            f"{label} declares an {ERROR_BOUND}: {', '.join(bound['ops']) or 'every operator'} may be off by "
            f"{bound['ulps']:,} ULP in {', '.join(dtypes) or 'no dtype'}. Source: {bound['source']}"
        )
