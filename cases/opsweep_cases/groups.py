"""Sorts the selected cases into groups, each of which runs as one batch, without building the cases."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opsweep_cases.case import PLAIN, Case
from opsweep_cases.families import FAMILIES
from opsweep_cases.families.block import Block
from opsweep_cases.form import Form, make_cases
from opsweep_cases.ids import spell_dtypes
from opsweep_cases.parse import parse_parts

HIGHEST_SHORT_RANK = 4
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

    def cases(self) -> list[Case]:
        return make_cases(self.op, self.dtypes, self.forms)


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
    names: Counter[str] = Counter()
    return [group for (op, dtypes), alike in blocks.items() for group in _groups(op, dtypes, alike, names)]


def _named_groups(selection: Selection) -> list[Group]:
    """These have no tags: a case that is asked for by name runs."""
    groups = {}
    for op, dtypes, forms in map(parse_parts, selection.case_ids):
        if selection.admits(op, dtypes):
            [case] = make_cases(op, dtypes, forms)
            groups[case.id] = Group(case.id, "named", op, dtypes, forms, case.variant.features)
    return list(groups.values())


def _groups(
    op: str, dtypes: tuple[str, ...], blocks: Iterable[tuple[str, Block]], names: Counter[str]
) -> Iterator[Group]:
    sorted_forms: dict[tuple[str, tuple[str, tuple[str, ...], bool, bool]], list[Form]] = defaultdict(list)
    seen: set[str] = set()
    for family, block in blocks:
        # A case that two blocks list runs once, with the first.
        for form in _distinct(block):
            if form.text not in seen:
                seen.add(form.text)
                features = () if form.variant is PLAIN else form.variant.features
                kind = (form.data, features, form.rank > HIGHEST_SHORT_RANK, block.large)
                sorted_forms[family, kind].append(form)
    for (family, kind), forms in sorted_forms.items():
        stem = _name(family, op, dtypes, _Kind(*kind))
        for part in _split(forms):
            names[stem] += 1
            yield Group(f"{stem}-{names[stem]}", family, op, dtypes, part, *kind[1:])


def _distinct(block: Block) -> Sequence[Form]:
    forms = block.forms()
    if len({form.text for form in forms}) != len(forms):
        [(text, _)] = Counter(form.text for form in forms).most_common(1)
        raise ValueError(f"a block of {block.op} lists {text} twice")
    return forms


def _name(family: str, op: str, dtypes: Sequence[str], kind: _Kind) -> str:
    words = [family, op, spell_dtypes(op, dtypes).replace(",", "_")]
    words += [kind.data] * (kind.data != "ordinary") + list(kind.features)
    return "-".join(words + ["rank5up"] * kind.high_rank + ["large"] * kind.large)


def _split(forms: Sequence[Form]) -> Iterator[Sequence[Form]]:
    start = elements = 0
    for index, form in enumerate(forms):
        if index > start and (index - start == _MAX_CASES or elements + form.elements > _MAX_ELEMENTS):
            yield forms[start:index]
            start, elements = index, 0
        elements += form.elements
    yield forms[start:]
