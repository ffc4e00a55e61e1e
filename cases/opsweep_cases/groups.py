"""Sorts the selected cases into groups, each of which runs as one batch, without building the cases."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from operator import attrgetter, itemgetter
from typing import NamedTuple

from opsweep_cases.case import PLAIN, Case
from opsweep_cases.case_list import CaseList, configuration_of
from opsweep_cases.case_set import EDITION, FIRST_EDITION, CaseSet
from opsweep_cases.configuration import Configuration
from opsweep_cases.editions import edition_of
from opsweep_cases.families import FAMILIES, GRAPH_FAMILIES
from opsweep_cases.model_cases import parsed, versions_of
from opsweep_cases.operators import FIRST_OPS, OPERATORS
from opsweep_cases.parse import parse_case

HIGHEST_SHORT_RANK = 4
_WORTH_REMEMBERING = 100
_MAX_CASES = 2000
_MAX_ELEMENTS = 1 << 21
MODEL = "model"  # the family of the cases of a user's model
NAMED = "named"  # the family of a case that is asked for by its id


@dataclass(frozen=True)
class Selection:
    """Which cases to run. An empty tuple narrows nothing."""

    depth: str = "standard"
    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    families: tuple[str, ...] = ()
    case_ids: tuple[str, ...] = ()
    first_cases_only: bool = False  # and those that it asks for by name
    model_cases: tuple[str, ...] = ()  # their ids; they take the place of the families

    def admits(self, op: str, dtypes: tuple[str, ...]) -> bool:
        return (not self.ops or op in self.ops) and (
            not self.dtypes or not OPERATORS[op].value_dtypes(dtypes).isdisjoint(self.dtypes)
        )

    def is_first_or_named(self, op: str, edition: int) -> bool:
        """Naming one of the first operators does not ask for its newer cases: older commands do that."""
        is_named = bool(self.case_ids) or (op in self.ops and OPERATORS[op].edition > FIRST_EDITION)
        return edition == FIRST_EDITION or is_named

    def is_for_any_backend(self, op: str, dtypes: tuple[str, ...], edition: int) -> bool:
        """One that declares nothing was written for the first cases, and may take a newer one for those."""
        return self.is_first_or_named(op, OPERATORS[op].edition_for(dtypes) if self.model_cases else edition)

    def case_sets(self) -> Iterator[tuple[str, CaseSet, int]]:
        """With each one's family and edition. `first_cases_only` is not applied."""
        for family, list_case_sets in FAMILIES.items():
            # A graph's dtypes are known only once it is built, which takes time.
            if family in GRAPH_FAMILIES and not self._has_graphs:
                continue
            if not self.families or family in self.families:
                for case_set in list_case_sets(self.depth):
                    if case_set.count and self.admits(case_set.op, case_set.dtypes):
                        own = OPERATORS[case_set.op].edition_for(case_set.dtypes)
                        yield family, case_set, max(case_set.edition, own)

    @property
    def _has_graphs(self) -> bool:
        return any(OPERATORS[op].has_nodes for op in self.ops) if self.ops else not self.first_cases_only

    @property
    def has_unnamed_newer_cases(self) -> bool:
        if self.model_cases:
            return not all(
                self.is_for_any_backend(each.op, each.dtypes, EDITION) for each in parsed(self.model_cases)
            )
        case_sets = () if self.case_ids else self.case_sets()
        return not all(self.is_first_or_named(case_set.op, edition) for _, case_set, edition in case_sets)


@dataclass(frozen=True)
class Group:
    """Cases alike in operator, dtypes, kind of data, shared params, needed features, tags and edition."""

    name: str
    family: str
    op: str
    dtypes: tuple[str, ...]
    configurations: Sequence[Configuration]
    features: tuple[str, ...] = ()
    high_rank: bool = False
    large: bool = False
    edition: int = FIRST_EDITION
    instead_of: tuple[str, ...] = ()  # it is for the backends that lack these features
    part_of: "tuple[Group, Sequence[int]] | None" = None  # a whole group, and the places in it of these cases

    def only(self, numbers: Sequence[int]) -> "Group":
        whole, places = self.part_of or (self, range(len(self.configurations)))
        configurations = [self.configurations[at] for at in numbers]
        return replace(self, configurations=configurations, part_of=(whole, [places[at] for at in numbers]))

    def cases(self) -> CaseList:
        return CaseList(self.op, self.dtypes, self.configurations)

    @cached_property
    def first_case(self) -> Case:
        return self.cases()[0]


class _Kind(NamedTuple):
    data: str
    shared: tuple[str, ...]
    features: tuple[str, ...]
    high_rank: bool


def plan_groups(selection: Selection) -> list[Group]:
    return list(filter(None, groups_in_steps(selection)))


def groups_in_steps(selection: Selection) -> Iterator[Group | None]:
    """None stands for a step that has not given a group yet."""
    if selection.case_ids or selection.model_cases:
        yield from (_named_groups if selection.case_ids else _model_groups)(selection)
        return
    listed = []
    for family, case_set, edition in selection.case_sets():
        if not selection.first_cases_only or selection.is_first_or_named(case_set.op, edition):
            listed.append((family, case_set, edition))
        yield None
    case_sets: dict[tuple[str, tuple[str, ...]], list[tuple[str, CaseSet, int]]] = defaultdict(list)
    # Earlier editions go first, so that a later one takes neither their cases nor their groups' names.
    for family, case_set, edition in sorted(listed, key=itemgetter(2)):
        case_sets[case_set.op, case_set.dtypes].append((family, case_set, edition))
    planner = _Planner()
    for (op, dtypes), alike in case_sets.items():
        yield from planner.groups(op, dtypes, alike)


def opening_groups(selection: Selection) -> list[Group]:
    """The first cases of the first family. They yield to no others, so they can be listed alone."""
    family = next(each for each in FAMILIES if each in (selection.families or FAMILIES))
    ops = tuple(op for op in FIRST_OPS if op in (selection.ops or FIRST_OPS))
    if selection.case_ids or selection.model_cases or not ops:
        return []
    return plan_groups(replace(selection, ops=ops, families=(family,), first_cases_only=True))


def _named_groups(selection: Selection) -> list[Group]:
    cases = dict.fromkeys(map(parse_case, selection.case_ids))
    return [named_group(case) for case in cases if selection.admits(case.op, case.dtypes)]


def _model_groups(selection: Selection) -> list[Group]:
    for_lack_of: dict[Case, frozenset[str]] = {}
    for exact in (each for each in parsed(selection.model_cases) if selection.admits(each.op, each.dtypes)):
        for case, lacking in versions_of(exact):
            for_lack_of[case] = lacking & for_lack_of.get(case, lacking)
    alike = defaultdict(list)
    for case, lacking in for_lack_of.items():
        alike[case.op, case.dtypes, edition_of(case), tuple(sorted(lacking))].append(configuration_of(case))
    planner = _Planner()
    return [
        replace(group, instead_of=instead_of)
        for (op, dtypes, edition, instead_of), own in alike.items()
        for group in planner.groups(op, dtypes, [(MODEL, CaseSet(op, dtypes, own.copy), edition)])
    ]


def named_group(case: Case) -> Group:
    """It has no tags: a case that is asked for by name runs."""
    configurations, features = [configuration_of(case)], OPERATORS[case.op].features_of(case.variant)
    return Group(case.id, NAMED, case.op, case.dtypes, configurations, features, edition=edition_of(case))


class _SortedConfigurations:
    """A case set's configurations by kind."""

    def __init__(self, case_set: CaseSet, configurations: Sequence[Configuration]) -> None:
        self.given = configurations  # kept alive, since the planner knows a list by its identity
        self.configurations = configurations = list(configurations)
        self.texts = {configuration.text for configuration in configurations}
        if len(self.texts) != len(configurations):
            [(text, _)] = Counter(configuration.text for configuration in configurations).most_common(1)
            raise ValueError(f"a case set of {case_set.op} lists {text} twice")
        alike: dict[tuple[str, tuple[str, ...], tuple[str, ...], bool], list[Configuration]] = defaultdict(
            list
        )
        features_of = OPERATORS[case_set.op].features_of
        for configuration in configurations:
            features = () if configuration.variant is PLAIN else features_of(configuration.variant)
            is_high = configuration.rank > HIGHEST_SHORT_RANK
            alike[configuration.data, configuration.shared, features, is_high].append(configuration)
        self.by_kind = {_Kind(*kind): own for kind, own in alike.items()}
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
        self, op: str, dtypes: tuple[str, ...], case_sets: Iterable[tuple[str, CaseSet, int]]
    ) -> Iterator[Group]:
        alike: dict[tuple[str, _Kind, bool, int], list[Configuration]] = defaultdict(list)
        earlier: list[_SortedConfigurations] = []
        for family, case_set, edition in case_sets:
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
                alike[family, kind, case_set.large, edition] += configurations
        for (family, kind, large, edition), configurations in alike.items():
            stem = _name(family, op, dtypes, kind) + "-large" * large
            for part in self._split(tuple(configurations)):
                self._names[stem] += 1
                name = f"{stem}-{self._names[stem]}"
                yield Group(name, family, op, dtypes, part, kind.features, kind.high_rank, large, edition)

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


def _name(family: str, op: str, dtypes: tuple[str, ...], kind: _Kind) -> str:
    words = [
        family,
        op,
        *(re.sub("[,=]", "_", each) for each in (OPERATORS[op].spell_dtypes(dtypes), *kind.shared)),
    ]
    words += [kind.data] * (kind.data != "ordinary") + list(kind.features)
    return "-".join(words + ["rank5up"] * kind.high_rank)
