"""One backend's sums. A run adds up those of its groups, and a merge those of its shards, in the same way."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import Any, TypeVar, cast

from opsweep.results.format import Counts, Failure, RuleCounts, Totals
from opsweep.verdicts import FAILING, VERDICTS

_DETAILS_PER_BACKEND = 300

T = TypeVar("T")


def smallest_first(failure: Failure) -> tuple[Any, ...]:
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


def trim_details(detailed: list[Failure]) -> None:
    """Of one backend's failures that have a detail, only the smallest keep it and stay in the list."""
    if len(detailed) > _DETAILS_PER_BACKEND:
        detailed.sort(key=lambda failure: (failure["known"], smallest_first(failure)))
        while len(detailed) > _DETAILS_PER_BACKEND:
            del detailed.pop()["detail"]


def add_up(totals: Sequence[Totals]) -> Totals:
    """The order of `totals` leaves no mark."""
    return {
        **_counts(totals),
        "ran_on": _most_first(each["ran_on"] for each in totals),
        "shared_out": _most_first(each["shared_out"] for each in totals),
        "reasons": {
            verdict: _most_first(own) for verdict, own in _by_key(each["reasons"] for each in totals)
        },
        "ops": {op: _counts(own) for op, own in _by_key(each["ops"] for each in totals)},
        "groups": dict(sorted(item for each in totals for item in each["groups"].items())),
    }


def add_up_rule(counts: Iterable[Mapping[str, Any]]) -> RuleCounts:
    """A count that is missing is 0."""
    listed = list(counts)
    return cast(
        RuleCounts, {key: sum(each.get(key, 0) for each in listed) for key in RuleCounts.__annotations__}
    )


def _by_key(mappings: Iterable[Mapping[str, T]]) -> list[tuple[str, list[T]]]:
    values = defaultdict(list)
    for mapping in mappings:
        for key, value in mapping.items():
            values[key].append(value)
    return sorted(values.items())


def _most_first(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    sums: Counter[str] = Counter()
    for each in filter(None, counts):
        sums.update(each)
    return dict(sorted((+sums).items(), key=lambda item: (-item[1], item[0])))


def _counts(totals: Sequence[Counts]) -> Counts:
    counts = _most_first(each["counts"] for each in totals)
    return {
        "counts": {verdict: counts[verdict] for verdict in VERDICTS if verdict in counts},
        "known": sum(each["known"] for each in totals),
        "empty_passes": sum(each.get("empty_passes", 0) for each in totals),
    }
