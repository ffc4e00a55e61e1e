"""Sorts the selected cases into groups, each of which runs as one batch, without building the cases."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from opsweep_cases.case import PLAIN
from opsweep_cases.case_list import CaseList
from opsweep_cases.case_set import CaseSet
from opsweep_cases.configuration import Configuration
from opsweep_cases.families import FAMILIES
from opsweep_cases.ids import spell_dtypes
from opsweep_cases.parse import parse_parts

HIGHEST_SHORT_RANK = 4
_WORTH_REMEMBERING = 100
_MAX_CASES = 2000
_MAX_ELEMENTS = 1 << 21


@dataclass(frozen=True)
class Selection:
    """Which cases to run. An empty tuple narrows nothing."""

    depth: str = "standard"
    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    families: tuple[str, ...] = ()
    case_ids: tuple[str, ...] = ()

    def admits(self, op: str, dtypes: Sequence[str]) -> bool:
        named_dtypes = spell_dtypes(op, dtypes).split(",")
        return (not self.ops or op in self.ops) and (
            not self.dtypes or bool({*named_dtypes} & {*self.dtypes})
        )


@dataclass(frozen=True)
class Group:
    """Cases alike in operator, dtypes, kind of data, needed features and tags."""

    name: str
    family: str
    op: str
    dtypes: tuple[str, ...]
    configurations: Sequence[Configuration]
    features: tuple[str, ...] = ()
    high_rank: bool = False
    large: bool = False

    def cases(self) -> CaseList:
        return CaseList(self.op, self.dtypes, self.configurations)


class _Kind(NamedTuple):
    data: str
    features: tuple[str, ...]
    high_rank: bool
    large: bool


def plan_groups(selection: Selection) -> list[Group]:
    if selection.case_ids:
        return _named_groups(selection)
    case_sets: dict[tuple[str, tuple[str, ...]], list[tuple[str, CaseSet]]] = defaultdict(list)
    for family, list_case_sets in FAMILIES.items():
        if not selection.families or family in selection.families:
            for case_set in list_case_sets(selection.depth):
                if selection.admits(case_set.op, case_set.dtypes):
                    case_sets[case_set.op, case_set.dtypes].append((family, case_set))
    planner = _Planner()
    return [group for (op, dtypes), alike in case_sets.items() for group in planner.groups(op, dtypes, alike)]


def _named_groups(selection: Selection) -> list[Group]:
    """These have no tags: a case that is asked for by name runs."""
    groups = {}
    for op, dtypes, configurations in map(parse_parts, selection.case_ids):
        if selection.admits(op, dtypes):
            [case] = CaseList(op, dtypes, configurations)
            groups[case.id] = Group(case.id, "named", op, dtypes, configurations, case.variant.features)
    return list(groups.values())


class _SortedConfigurations:
    """A case set's configurations by kind."""

    def __init__(self, case_set: CaseSet, configurations: Sequence[Configuration]) -> None:
        self.given = configurations  # kept alive, since the planner knows a list by its identity
        self.configurations = configurations = list(configurations)
        self.texts = {configuration.text for configuration in configurations}
        if len(self.texts) != len(configurations):
            [(text, _)] = Counter(configuration.text for configuration in configurations).most_common(1)
            raise ValueError(f"a case set of {case_set.op} lists {text} twice")
        alike: dict[tuple[str, tuple[str, ...], bool], list[Configuration]] = defaultdict(list)
        for configuration in configurations:
            features = () if configuration.variant is PLAIN else configuration.variant.features
            alike[configuration.data, features, configuration.rank > HIGHEST_SHORT_RANK].append(configuration)
        self.by_kind = {_Kind(*kind, case_set.large): own for kind, own in alike.items()}
        self._shared: dict[_SortedConfigurations, set[str]] = {}

    def shared_with(self, other: "_SortedConfigurations") -> set[str]:
        if min(len(self.texts), len(other.texts)) < _WORTH_REMEMBERING:
            return self.texts & other.texts
        if other not in self._shared:
            self._shared[other] = self.texts & other.texts
        return self._shared[other]


class _Planner:
    """Most operators and dtypes take the same configurations, so each list is sorted, split and held once."""

    def __init__(self) -> None:
        self._names: Counter[str] = Counter()
        self._sorted: dict[int, _SortedConfigurations] = {}  # by the identity of a list
        self._parts: dict[tuple[Configuration, ...], list[Sequence[Configuration]]] = {}
        self._held: dict[tuple[Configuration, ...], tuple[Configuration, ...]] = {}

    def groups(
        self, op: str, dtypes: tuple[str, ...], case_sets: Iterable[tuple[str, CaseSet]]
    ) -> Iterator[Group]:
        alike: dict[tuple[str, _Kind], list[Configuration]] = defaultdict(list)
        earlier: list[_SortedConfigurations] = []
        for family, case_set in case_sets:
            own = self._sort(case_set)
            # A case that two case sets list runs once, with the first.
            repeated = set[str]().union(*map(own.shared_with, earlier))
            earlier.append(own)
            if repeated:
                own = _SortedConfigurations(
                    case_set,
                    [
                        configuration
                        for configuration in own.configurations
                        if configuration.text not in repeated
                    ],
                )
            for kind, configurations in own.by_kind.items():
                alike[family, kind] += configurations
        for (family, kind), configurations in alike.items():
            stem = _name(family, op, dtypes, kind)
            for part in self._split(tuple(configurations)):
                self._names[stem] += 1
                yield Group(f"{stem}-{self._names[stem]}", family, op, dtypes, part, *kind[1:])

    def _sort(self, case_set: CaseSet) -> _SortedConfigurations:
        configurations = case_set.configurations()
        if not configurations or configurations is not case_set.candidates():
            return _SortedConfigurations(case_set, configurations)
        if id(configurations) not in self._sorted:
            self._sorted[id(configurations)] = _SortedConfigurations(case_set, configurations)
        return self._sorted[id(configurations)]

    def _split(self, configurations: tuple[Configuration, ...]) -> list[Sequence[Configuration]]:
        parts = self._parts.setdefault(configurations, [])
        if not parts:
            totals = list(accumulate(map(attrgetter("elements"), configurations), initial=0))
            start = 0
            while start < len(configurations):
                fitting = bisect_right(totals, totals[start] + _MAX_ELEMENTS) - 1
                stop = min(max(fitting, start + 1), start + _MAX_CASES)
                parts.append(self._held.setdefault(part := configurations[start:stop], part))
                start = stop
        return parts


def _name(family: str, op: str, dtypes: Sequence[str], kind: _Kind) -> str:
    words = [family, op, spell_dtypes(op, dtypes).replace(",", "_")]
    words += [kind.data] * (kind.data != "ordinary") + list(kind.features)
    return "-".join(words + ["rank5up"] * kind.high_rank + ["large"] * kind.large)
