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
from opsweep_cases.families import FAMILIES
from opsweep_cases.families.block import Block
from opsweep_cases.form import Form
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
    forms: Sequence[Form]
    features: tuple[str, ...] = ()
    high_rank: bool = False
    large: bool = False

    def cases(self) -> CaseList:
        return CaseList(self.op, self.dtypes, self.forms)


class _Kind(NamedTuple):
    data: str
    features: tuple[str, ...]
    high_rank: bool
    large: bool


def plan_groups(selection: Selection) -> list[Group]:
    if selection.case_ids:
        return _named_groups(selection)
    blocks: dict[tuple[str, tuple[str, ...]], list[tuple[str, Block]]] = defaultdict(list)
    for family, list_blocks in FAMILIES.items():
        if not selection.families or family in selection.families:
            for block in list_blocks(selection.depth):
                if selection.admits(block.op, block.dtypes):
                    blocks[block.op, block.dtypes].append((family, block))
    planner = _Planner()
    return [group for (op, dtypes), alike in blocks.items() for group in planner.groups(op, dtypes, alike)]


def _named_groups(selection: Selection) -> list[Group]:
    """These have no tags: a case that is asked for by name runs."""
    groups = {}
    for op, dtypes, forms in map(parse_parts, selection.case_ids):
        if selection.admits(op, dtypes):
            [case] = CaseList(op, dtypes, forms)
            groups[case.id] = Group(case.id, "named", op, dtypes, forms, case.variant.features)
    return list(groups.values())


class _SortedForms:
    """A block's forms by kind."""

    def __init__(self, block: Block, forms: Sequence[Form]) -> None:
        self.given = forms  # kept alive, since the planner knows a list by its identity
        self.forms = forms = list(forms)
        self.texts = {form.text for form in forms}
        if len(self.texts) != len(forms):
            [(text, _)] = Counter(form.text for form in forms).most_common(1)
            raise ValueError(f"a block of {block.op} lists {text} twice")
        alike: dict[tuple[str, tuple[str, ...], bool], list[Form]] = defaultdict(list)
        for form in forms:
            features = () if form.variant is PLAIN else form.variant.features
            alike[form.data, features, form.rank > HIGHEST_SHORT_RANK].append(form)
        self.by_kind = {_Kind(*kind, block.large): own for kind, own in alike.items()}
        self._shared: dict[_SortedForms, set[str]] = {}

    def shared_with(self, other: "_SortedForms") -> set[str]:
        if min(len(self.texts), len(other.texts)) < _WORTH_REMEMBERING:
            return self.texts & other.texts
        if other not in self._shared:
            self._shared[other] = self.texts & other.texts
        return self._shared[other]


class _Planner:
    """Most operators and dtypes take the same forms, so each list is sorted, split and held once."""

    def __init__(self) -> None:
        self._names: Counter[str] = Counter()
        self._sorted: dict[int, _SortedForms] = {}  # by the identity of a list
        self._parts: dict[tuple[Form, ...], list[Sequence[Form]]] = {}
        self._held: dict[tuple[Form, ...], tuple[Form, ...]] = {}

    def groups(
        self, op: str, dtypes: tuple[str, ...], blocks: Iterable[tuple[str, Block]]
    ) -> Iterator[Group]:
        alike: dict[tuple[str, _Kind], list[Form]] = defaultdict(list)
        earlier: list[_SortedForms] = []
        for family, block in blocks:
            own = self._sort(block)
            # A case that two blocks list runs once, with the first.
            repeated = set[str]().union(*map(own.shared_with, earlier))
            earlier.append(own)
            if repeated:
                own = _SortedForms(block, [form for form in own.forms if form.text not in repeated])
            for kind, forms in own.by_kind.items():
                alike[family, kind] += forms
        for (family, kind), forms in alike.items():
            stem = _name(family, op, dtypes, kind)
            for part in self._split(tuple(forms)):
                self._names[stem] += 1
                yield Group(f"{stem}-{self._names[stem]}", family, op, dtypes, part, *kind[1:])

    def _sort(self, block: Block) -> _SortedForms:
        forms = block.forms()
        if not forms or forms is not block.pool():
            return _SortedForms(block, forms)
        if id(forms) not in self._sorted:
            self._sorted[id(forms)] = _SortedForms(block, forms)
        return self._sorted[id(forms)]

    def _split(self, forms: tuple[Form, ...]) -> list[Sequence[Form]]:
        parts = self._parts.setdefault(forms, [])
        if not parts:
            totals = list(accumulate(map(attrgetter("elements"), forms), initial=0))
            start = 0
            while start < len(forms):
                fitting = bisect_right(totals, totals[start] + _MAX_ELEMENTS) - 1
                stop = min(max(fitting, start + 1), start + _MAX_CASES)
                parts.append(self._held.setdefault(part := forms[start:stop], part))
                start = stop
        return parts


def _name(family: str, op: str, dtypes: Sequence[str], kind: _Kind) -> str:
    words = [family, op, spell_dtypes(op, dtypes).replace(",", "_")]
    words += [kind.data] * (kind.data != "ordinary") + list(kind.features)
    return "-".join(words + ["rank5up"] * kind.high_rank + ["large"] * kind.large)
