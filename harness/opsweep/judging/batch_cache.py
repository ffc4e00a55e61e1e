"""The batches of the groups that run one after another, and what each can take over from the last."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opsweep.judging.batch import Batch
from opsweep_cases.configuration import Configuration
from opsweep_cases.groups import Group
from opsweep_references.conventions import InForce
from opsweep_references.operators import REFERENCES


class _Entry(NamedTuple):
    key: tuple[object, ...]
    configurations: Sequence[Configuration]
    batch: Batch


# The batch that runs and the next. A group runs on one backend after another, and they share its batch.
_recent: list[_Entry] = []


def in_running_order(groups: Iterable[Group]) -> list[Group]:
    """Groups with the same configurations come together: both ends of the pipe remember the last list."""
    alike: dict[int, list[Group]] = {}
    for group in groups:
        alike.setdefault(id(group.configurations), []).append(group)
    # Other lists of one family share most of their configurations, which are then still in the caches.
    families: dict[tuple[str, bool], list[Group]] = {}
    for own in alike.values():
        families.setdefault((own[0].family, own[0].high_rank), []).extend(own)
    return [group for own in families.values() for group in own]


def batch_for(group: Group, seed: int, conventions: InForce) -> Batch:
    key = (group.name, seed, tuple(conventions.items()))
    alike = [entry for entry in _recent if entry.configurations is group.configurations]
    if same := [entry for entry in alike if entry.key == key]:
        _recent[:] = same
        return same[0].batch
    plan_key = REFERENCES[group.op].plan_key(conventions)
    plans = [entry.batch.plan for entry in alike if entry.batch.plan.key == plan_key]
    del _recent[: None if group.large else -1], alike
    _recent.append(_Entry(key, group.configurations, Batch(group.cases(), seed, conventions, *plans[:1])))
    return _recent[-1].batch
