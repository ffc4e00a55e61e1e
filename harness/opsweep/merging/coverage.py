"""Checks that each shard ran every group that fell to it."""

from collections.abc import Sequence

from opsweep.merging.saved_shard import SavedShard
from opsweep.plugin.choosing import chosen, turns_for
from opsweep.results.loading import ResultsError
from opsweep.sweep.running import Turn
from opsweep.sweep.shards import deal
from opsweep.text import counted
from opsweep_cases.groups import Group

_GROUPS_NAMED = 3


def check_groups_ran(parts: Sequence[SavedShard], groups: Sequence[Group]) -> None:
    """A shard that stopped early fails the merge by itself. Raises ResultsError."""
    numbers, turns = deal(groups, parts[0].shard.total), _turns(parts[0], groups)
    for part in (part for part in parts if part.results["complete"]):
        due = (
            (backend.spec.label, group.name)
            for group, backend in turns
            if numbers[group.name] == part.shard.number
        )
        backends = part.results["backends"]
        if missing := [f"{label}-{name}" for label, name in due if name not in backends[label]["groups"]]:
            named = ", ".join(missing[:_GROUPS_NAMED]) + ", ..." * (len(missing) > _GROUPS_NAMED)
            raise ResultsError(
                f"{part} did not run {counted(len(missing), 'group')} that its options select ({named}): "
                "something else, such as --deselect, left them out"
            )


def _turns(part: SavedShard, groups: Sequence[Group]) -> list[Turn]:
    """Of the whole run."""
    filters = part.results["selection"]["marks"], part.results["selection"]["keywords"]
    return list(chosen(turns_for(groups, part.running, part.settings(), *filters), *filters))
