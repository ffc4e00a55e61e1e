"""Puts cases in one fixed order, of which every beginning is as varied as it can be.

The cases of a smaller depth come first, since each family chose those with its faults in mind. Within a
depth, a stratum is an operator with one variant and one kind of data. Each operator gets a case, then each
stratum does, and then the strata grow with the square roots of their sizes. covering.py orders a stratum.
"""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from math import sqrt
from zlib import crc32

import numpy as np

from opsweep_cases.case_set import DEPTHS
from opsweep_cases.covering import covering_order
from opsweep_cases.dtypes import Array
from opsweep_cases.groups import Group, Selection
from opsweep_cases.operators import main_dtype
from opsweep_cases.traits.general import Traits
from opsweep_cases.traits.of_cases import traits_for

_EXACT_UP_TO = 4


def most_telling(groups: Sequence[Group], selection: Selection, budget: int) -> list[Array]:
    """For each of these groups of the selection, which of its cases are among the first of the order."""
    taken = [np.zeros(len(group.configurations), bool) for group in groups]
    for within in _depths(groups, selection):
        if sum(map(np.count_nonzero, within)) > budget:
            _take_more(groups, taken, within, budget - sum(map(np.count_nonzero, taken)))
            break
        taken = within
    return taken


def parts_of(groups: Sequence[Group], chosen: Sequence[Array]) -> list[Group]:
    return [
        group.only(np.flatnonzero(own).tolist())
        for group, own in zip(groups, chosen, strict=True)
        if own.any()
    ]


def _depths(groups: Sequence[Group], selection: Selection) -> Iterator[list[Array]]:
    """For each depth up to the selection's, which of each group's cases it has."""
    is_listed = not (selection.case_ids or selection.model_cases)
    texts: dict[object, set[str]] = defaultdict(set)
    for depth in DEPTHS[: DEPTHS.index(selection.depth) * is_listed]:
        for _, each, _ in replace(selection, depth=depth).case_sets():
            texts[each.op, each.dtypes].update(own.text for own in each.configurations())
        lists = ((texts[group.op, group.dtypes], group.configurations) for group in groups)
        yield [np.array([each.text in known for each in own]) for known, own in lists]
    yield [np.ones(len(group.configurations), bool) for group in groups]


def _take_more(groups: Sequence[Group], taken: Sequence[Array], within: Sequence[Array], more: int) -> None:
    strata: dict[tuple[str, ...], dict[int, Array]] = defaultdict(dict)
    for number, group in enumerate(groups):
        if within[number].any():
            key = group.op, group.configurations[0].data, *group.features
            strata[key][number] = np.flatnonzero(within[number])
    sizes = {
        key: len(
            {groups[number].configurations[at].text for number, own in parts.items() for at in own.tolist()}
        )
        for key, parts in strata.items()
    }
    begun = {group.op for group, own in zip(groups, taken, strict=True) if own.any()}
    # The largest stratum of each operator that has no case yet.
    leading = {key[0]: key for key in sorted(strata, key=sizes.__getitem__) if key[0] not in begun}
    marks = _Marks()

    def order(key: tuple[str, ...]) -> Iterator[tuple[float, int, int, int]]:
        """One stratum's cases, each after when it is due."""
        parts, salt = strata[key], crc32(" ".join(key).encode())
        numbers = np.concatenate([np.full(len(own), number) for number, own in parts.items()])
        places = np.concatenate(list(parts.values()))
        is_taken = np.concatenate([taken[number][own] for number, own in parts.items()])
        own_marks = [each for number, own in parts.items() for each in marks.of(groups[number], own.tolist())]
        first = 1 if is_taken.any() else 0
        for turn, case in enumerate(covering_order(own_marks, is_taken, salt), first):
            is_leading = not turn and leading.get(key[0]) == key
            yield -1 if is_leading else turn / sqrt(sizes[key]), salt, int(numbers[case]), int(places[case])

    for *_, number, place in list(islice(heapq.merge(*map(order, strata)), more)):
        taken[number][place] = True


class _Marks:
    """Numbers each case's dtype, family and traits. Operators share most of their configurations."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = defaultdict(count().__next__)
        self._of_configurations: dict[object, dict[str, list[int]]] = defaultdict(dict)

    def of(self, group: Group, places: Iterable[int]) -> Iterator[list[int]]:
        first, traits_of = group.configurations[0], traits_for(group.op, group.dtypes)
        names = ("dtype", main_dtype(group.op, group.dtypes)), ("family", group.family)
        shared = [self._numbers[each] for each in (*names, *first.shared)]
        known = self._of_configurations[traits_of]
        for each in map(group.configurations.__getitem__, places):
            if each.text not in known:
                known[each.text] = list(map(self._numbers.__getitem__, _rounded(traits_of(each))))
            yield known[each.text] + shared


def _rounded(traits: Traits) -> Iterator[Hashable]:
    """Past the first few, numbers differ only by their power of two."""
    for name, value in traits.items():
        yield name, value if isinstance(value, str) or value <= _EXACT_UP_TO else -value.bit_length()
