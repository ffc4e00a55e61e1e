"""`--budget=N`: which of its cases each backend runs."""

from collections import defaultdict
from collections.abc import Iterable

from opsweep.sweep.running import Turn, runnable_part
from opsweep.sweep.settings import Settings
from opsweep_cases.dtypes import Array
from opsweep_cases.groups import Group
from opsweep_cases.ordering import most_telling, parts_of


def within_budget(turns: Iterable[Turn], settings: Settings) -> list[Turn]:
    """Nothing is spent on a case that is undeclared, or that a tag or an option would skip."""
    turns, by_backend = list(turns), defaultdict[str, list[Group]](list)
    for turn in turns:
        by_backend[turn.backend.spec.label] += filter(None, [runnable_part(*turn, settings)])
    orders: dict[object, list[Array]] = {}
    parts: dict[tuple[str, str], Group] = {}
    for label, groups in by_backend.items():
        groups.sort(key=lambda group: group.name)
        key = tuple((group.name, len(group.configurations)) for group in groups)
        if key not in orders:
            orders[key] = most_telling(groups, settings.selection, settings.budget)
        parts |= {(label, part.name): part for part in parts_of(groups, orders[key])}
    chosen = ((parts.get((backend.spec.label, group.name)), backend) for group, backend in turns)
    return [Turn(part, backend) for part, backend in chosen if part]
