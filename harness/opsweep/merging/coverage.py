"""Checks that each shard ran every group that fell to it."""

from collections.abc import Callable, Iterator, Sequence

# pytest's reader of -m and -k has no public name. CI runs this on the oldest pytest that we allow.
from _pytest.mark.expression import Expression

from opsweep.merging.saved_shard import SavedShard
from opsweep.plugin.isolation import SUITE
from opsweep.plugin.items import group_item_name
from opsweep.results.loading import ResultsError
from opsweep.sweep.running import tags_of, turns_of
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
    by_marks, by_keywords = (_test_of(selection[key]) for key in ("marks", "keywords"))
    for group, backend in turns_of(groups, part.running, are_named=bool(selection["case_ids"])):
        label, tags = backend.spec.label, tags_of(group, backend)
        if group.name not in part.results["backends"][label]["groups"]:
            words = " ".join([SUITE.name, group_item_name(label, group.name), *tags]).lower()
            if by_marks(tags.__contains__) and by_keywords(lambda word, words=words: word.lower() in words):
                yield f"{label}-{group.name}"


def _test_of(text: str) -> Callable[[Callable[..., bool]], bool]:
    if not text.strip():
        return lambda holds: True
    expression = Expression.compile(text)
    return lambda holds: expression.evaluate(lambda word, /, **_: holds(word))
