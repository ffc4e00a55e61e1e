"""A group's verdicts in order, as runs: "3960 pass,9 wrong-value"."""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import groupby

from opsweep_cases.groups import Group


def digest_of(group: Group) -> str:
    """Verdicts are stored by position, so they mean something only for this very list of cases."""
    return blake2b("\n".join([form.text for form in group.forms]).encode(), digest_size=6).hexdigest()


def pack_verdicts(verdicts: Iterable[str]) -> str:
    return ",".join(f"{len(list(run))} {verdict}" for verdict, run in groupby(verdicts))


def split_runs(packed: str) -> list[tuple[int, str]]:
    """Each run's length and verdict."""
    return [(int(length), verdict) for length, verdict in (run.split() for run in packed.split(",") if run)]


def unpack_verdicts(packed: str) -> list[str]:
    return [verdict for length, verdict in split_runs(packed) for _ in range(length)]
