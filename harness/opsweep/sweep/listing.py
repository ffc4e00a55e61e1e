"""Lists a run's groups a step at a time. All of them take many seconds, which a worker need not wait for."""

from collections.abc import Iterator

from opsweep_cases.groups import Group, Selection, groups_in_steps, plan_groups


class Listing:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._groups: list[Group] | None = None
        self.steps = self._listing()

    def _listing(self) -> Iterator[None]:
        groups = []
        for group in groups_in_steps(self._selection):
            groups += [group] if group else []
            yield
        self._groups = groups

    @property
    def is_done(self) -> bool:
        return self._groups is not None

    def groups(self) -> list[Group]:
        """Takes the steps that are left."""
        for _ in self.steps:
            pass
        if self._groups is None:
            # Ctrl-C in a step ends them all.
            self._groups = plan_groups(self._selection)
        return self._groups
