"""The batches of the groups that run one after another, and what each can take over from the last."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opsweep.judging.batch import Batch
from opsweep_cases.form import Form
from opsweep_cases.groups import Group
from opsweep_references.conventions import CLAMPED_BACKWARD_START, InForce


class _Entry(NamedTuple):
    key: tuple[object, ...]
    forms: Sequence[Form]
    batch: Batch


# The batch that runs and the next. A group runs on one backend after another, and they share its batch.
_recent: list[_Entry] = []


def in_running_order(groups: Iterable[Group]) -> list[Group]:
    """Groups that list the same forms come together, since both ends of the pipe remember the last list."""
    alike: dict[int, list[Group]] = {}
    for group in groups:
        alike.setdefault(id(group.forms), []).append(group)
    # Other lists of one family share most of their forms, which are then still in the caches.
    families: dict[tuple[str, bool], list[Group]] = {}
    for own in alike.values():
        families.setdefault((own[0].family, own[0].high_rank), []).extend(own)
    return [group for own in families.values() for group in own]


def batch_for(group: Group, seed: int, conventions: InForce) -> Batch:
    key = (group.name, seed, tuple(conventions.items()))
    alike = [entry for entry in _recent if entry.forms is group.forms]
    if same := [entry for entry in alike if entry.key == key]:
        _recent[:] = same
        return same[0].batch
    clamps = CLAMPED_BACKWARD_START in conventions
    blueprints = [
        e.batch.blueprint for e in alike if clamps == (CLAMPED_BACKWARD_START in e.batch.conventions)
    ]
    del _recent[: None if group.large else -1], alike
    _recent.append(_Entry(key, group.forms, Batch(group.cases(), seed, conventions, *blueprints[:1])))
    return _recent[-1].batch
