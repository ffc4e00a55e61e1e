"""Joins the shards of a run into the results that one run would have given."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from opsweep.merging.saved_shard import SavedShard
from opsweep.results.format import BackendResults, Failure, Results, RuleResults
from opsweep.results.totals import add_up, add_up_rule, smallest_first, trim_details
from opsweep.results.wording import device_line
from opsweep.sweep.conclusion import conclude, idle_problems


def merge(parts: Sequence[SavedShard]) -> Results:
    """Without findings, and without changing the parts."""
    first, runs = parts[0], [part.results for part in parts]
    backends = {label: _backend([run["backends"][label] for run in runs]) for label in first.running.backends}
    conclusion = conclude(
        backends,
        first.running,
        [problem for part in parts for problem in _problems(part)],
        selection=first.settings().selection,
        known_files=first.results.get("known_files", {}),
        planned_cases=sum(part.facts["planned_cases"] for part in parts),
        interrupted=not all(run["complete"] for run in runs),
    )
    conclusion["notices"] += _device_notices(parts)
    whole = first.results.copy()
    del whole["part"]
    return {
        **whole,
        **conclusion,
        "started": min(run["started"] for run in runs),
        "seconds": round(sum(run["seconds"] for run in runs), 1),
        "selection": {**first.results["selection"], "shard": ""},
        "backends": backends,
        "failures": _failures(runs),
        "findings": [],
    }


def _backend(shards: Sequence[BackendResults]) -> BackendResults:
    tallies = defaultdict(list)
    for rule in (rule for shard in shards for rule in shard["known_failures"]):
        tallies[rule["rule"]].append(rule)
    rules: list[RuleResults] = [
        {
            **alike[0],
            **add_up_rule(alike),
            "fixed": any(rule["fixed"] for rule in alike),
        }
        for alike in tallies.values()
    ]
    return {**shards[0], "known_failures": rules, **add_up(shards)}


def _failures(runs: Sequence[Results]) -> list[Failure]:
    failures = [failure.copy() for run in runs for failure in run["failures"]]
    for failure in failures:
        failure.pop("finding", None)
    for label in runs[0]["backends"]:
        trim_details([each for each in failures if each["backend"] == label and "detail" in each])
    return sorted(failures, key=smallest_first)


def _problems(part: SavedShard) -> Iterator[str]:
    results = part.results
    # Whether a backend judged nothing is a question for all of the shards together.
    idle = idle_problems(results["backends"], part.running)
    yield from (problem for problem in results["problems"] if problem not in idle)
    if not results["complete"]:
        cases = sum(sum(backend["counts"].values()) for backend in results["backends"].values())
        yield f"{part} is incomplete: it has verdicts for {cases:,} of {part.facts['planned_cases']:,} cases"


def _device_notices(parts: Sequence[SavedShard]) -> Iterator[str]:
    for label in parts[0].running.backends:
        shards = defaultdict(list)
        for part in parts:
            shards[device_line(part.results["backends"][label]["description"])].append(str(part.shard))
        if len(shards) > 1:
            devices = "; ".join(f"{', '.join(numbers)} on {line}" for line, numbers in shards.items())
            yield f"The shards of {label} ran on different devices: {devices}."
