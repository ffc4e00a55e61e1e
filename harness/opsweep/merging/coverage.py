"""Checks that each shard ran every group that fell to it."""

from collections.abc import Iterator, Sequence

from opsweep.merging.saved_shard import SavedShard
from opsweep.plugin.choosing import chosen
from opsweep.results.case_verdicts import selection_from
from opsweep.results.loading import ResultsError
from opsweep.sweep.running import turns_of
from opsweep.sweep.shards import deal
from opsweep.text import counted
from opsweep_cases.groups import Group

_GROUPS_NAMED = 3


def check_groups_ran(parts: Sequence[SavedShard], groups: Sequence[Group]) -> None:
    """A shard that stopped early fails the merge by itself. Raises ResultsError."""
    numbers = deal(groups, parts[0].shard.total)
    for part in (part for part in parts if part.results["complete"]):
        own = [group for group in groups if numbers[group.name] == part.shard.number]
        if missing := list(_missing(part, own)):
            named = ", ".join(missing[:_GROUPS_NAMED]) + ", ..." * (len(missing) > _GROUPS_NAMED)
            raise ResultsError(
                f"{part} did not run {counted(len(missing), 'group')} that its options select ({named}): "
                "something else, such as --deselect, left them out"
            )


def _missing(part: SavedShard, groups: Sequence[Group]) -> Iterator[str]:
    selection = part.results["selection"]
    turns = turns_of(groups, part.running, selection_from(selection))
    for group, backend in chosen(turns, selection["marks"], selection["keywords"]):
        if group.name not in part.results["backends"][backend.spec.label]["groups"]:
            yield f"{backend.spec.label}-{group.name}"
