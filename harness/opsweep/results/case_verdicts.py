"""Recovers each case's verdict from saved results, which name only the failing cases."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any

from opsweep.results.format import Results
from opsweep.results.verdict_runs import digest_of, unpack_verdicts
from opsweep.verdicts import UNCHOSEN
from opsweep_cases.groups import Group, Selection, plan_groups


def selection_from(saved: Mapping[str, Any]) -> Selection:
    # The first release had no other cases, and no such keys.
    saved = {"first_cases_only": True, "model_cases": (), **saved}
    values: dict[str, Any] = {field.name: saved[field.name] for field in fields(Selection)}
    values |= {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
    return Selection(**values)


class ListedCases:
    """The cases that this opsweep lists for a run's selection. Another release may have listed others."""

    def __init__(self, results: Results) -> None:
        self._saved = results["selection"]

    @cached_property
    def _groups(self) -> dict[str, Group]:
        selection = selection_from(self._saved)
        try:
            return {group.name: group for group in plan_groups(selection)}
        except (LookupError, ValueError):
            return {}

    def group(self, name: str, digest: str) -> Group | None:
        """If it has the same cases as in the run."""
        group = self._groups.get(name)
        return group if group and digest_of(group) == digest else None

    @cached_property
    def ids(self) -> set[str]:
        return {case_id for group in self._groups.values() for case_id in group.cases().ids()}

    @property
    def is_filtered(self) -> bool:
        """Whether -m, -k, a budget or a shard left out some of `ids`."""
        own = {"tags", "skips", "declined", *(field.name for field in fields(Selection))}
        return any(value for name, value in self._saved.items() if name not in own)

    def verdicts(
        self, groups: Iterable[tuple[str, list[str]]]
    ) -> tuple[dict[str, str], dict[str, list[str]]]:
        """Verdicts by case id, and by group name for the groups whose ids cannot be recovered."""
        named: dict[str, str] = {}
        unnamed = {}
        for name, (digest, runs) in groups:
            if group := self.group(name, digest):
                pairs = zip(group.cases().ids(), unpack_verdicts(runs), strict=True)
                named.update(each for each in pairs if each[1] != UNCHOSEN)
            else:
                unnamed[name] = unpack_verdicts(runs)
        return named, unnamed
