"""Which groups `-m` and `-k` choose, for those that have no pytest item to ask."""

from collections.abc import Callable, Iterable, Iterator

# pytest's reader of these has no public name. CI runs this on the oldest pytest that we allow.
from _pytest.mark.expression import Expression

from opsweep.driver.running_backends import RunningBackends
from opsweep.plugin.isolation import SUITE
from opsweep.plugin.items import group_item_name
from opsweep.sweep.budgeting import within_budget
from opsweep.sweep.running import Turn, tags_of, turns_of
from opsweep.sweep.settings import Settings
from opsweep_cases.groups import Group


def turns_for(
    groups: Iterable[Group], running: RunningBackends, settings: Settings, marks: str, keywords: str
) -> Iterable[Turn]:
    """A budget is spent on what `marks` and `keywords` choose. Without one, the caller applies them."""
    turns = turns_of(groups, running, settings.selection)
    return within_budget(chosen(turns, marks, keywords), settings) if settings.budget else turns


def chosen(turns: Iterable[Turn], marks: str, keywords: str) -> Iterator[Turn]:
    by_marks, by_keywords = _test_of(marks), _test_of(keywords)
    for turn in turns:
        tags = tags_of(*turn)
        words = " ".join(
            [SUITE.name, group_item_name(turn.backend.spec.label, turn.group.name), *tags]
        ).lower()
        if by_marks(tags.__contains__) and by_keywords(lambda word, words=words: word.lower() in words):
            yield turn


def _test_of(text: str) -> Callable[[Callable[..., bool]], bool]:
    if not text.strip():
        return lambda holds: True
    expression = Expression.compile(text)
    return lambda holds: expression.evaluate(lambda word, /, **_: holds(word))
