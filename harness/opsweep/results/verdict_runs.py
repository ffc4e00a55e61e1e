"""A group's verdicts in order, as runs: "3960 pass,9 wrong-value"."""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter

from opsweep_cases.groups import Group


def digest_of(group: Group) -> str:
    """Verdicts are stored by position, so they mean something only for this very list of cases."""
    return blake2b("\n".join(group.cases().texts).encode(), digest_size=6).hexdigest()


def pack_runs(runs: Iterable[tuple[int, str]]) -> str:
    """From each run's length and verdict. Neighbours with one verdict become one run."""
    joined = groupby(runs, itemgetter(1))
    return ",".join(f"{sum(length for length, _ in alike)} {verdict}" for verdict, alike in joined)


def split_runs(packed: str) -> list[tuple[int, str]]:
    """Each run's length and verdict."""
    return [(int(length), verdict) for length, verdict in (run.split() for run in packed.split(",") if run)]


def unpack_verdicts(packed: str) -> list[str]:
    return [verdict for length, verdict in split_runs(packed) for _ in range(length)]
