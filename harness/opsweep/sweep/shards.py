"""`--shard=I/N`: which groups each part of a run takes."""

import heapq
import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple

from opsweep_cases.groups import Group

MAX_SHARDS = 10_000
# What a group costs beside its cases, counted in cases.
_GROUP_COST = 30


class Shard(NamedTuple):
    number: int  # from 1
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


def parse_shard(text: str) -> Shard:
    """Raises ValueError."""
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text.strip())
    if not match:
        raise ValueError(f"--shard takes I/N, such as 1/4, not {text!r:.40}")
    shard = Shard(int(match[1]), int(match[2]))
    if not 1 <= shard.total <= MAX_SHARDS:
        raise ValueError(f"--shard={shard}: a run has from 1 to {MAX_SHARDS:,} shards")
    if not 1 <= shard.number <= shard.total:
        raise ValueError(f"--shard={shard}: the shards are numbered from 1 to {shard.total}")
    return shard


def deal(groups: Iterable[Group], total: int) -> dict[str, int]:
    """Each group's shard, by name: the largest group goes first, to the shard that has least so far."""
    # By hash among equals, since dealing in order of name could give one shard all of a slow dtype.
    order = sorted(
        (group.edition, _turn(group.name), -len(group.configurations), _hash(group.name), group.name)
        for group in groups
    )
    loads = [(0, number) for number in range(1, total + 1)]
    numbers = {}
    for *_, negated_size, _, name in order:
        load, numbers[name] = loads[0]
        heapq.heapreplace(loads, (load - negated_size + _GROUP_COST, numbers[name]))
    return numbers


def _turn(name: str) -> int:
    """Groups that may have a tag are dealt first, a tag at a time, so that `-m long` is even too."""
    words = name.split("-")
    return 0 if "large" in words else 1 if "rank5up" in words else 2


def plan_digest(groups: Sequence[Group]) -> str:
    """Of all that `deal` goes by, so runs that agree in it deal alike."""
    return _hash("\n".join(sorted(f"{group.name} {len(group.configurations)}" for group in groups)))


def _hash(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()
