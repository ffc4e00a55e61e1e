"""Puts cases in one fixed order, of which every beginning is as varied as it can be.

A case has marks: its dtypes, kind of data, family, variant and traits. Each operator first gets a case for
each of its marks, then one for each pair of marks, then a second for each pair, and so on. Of the cases that
would do, the one that brings most other new pairs is taken. All sums are of small whole numbers, so every
machine finds the same order.
"""

import heapq
from collections import defaultdict
from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from itertools import chain, count, islice

import numpy as np

from opsweep_cases.case_set import golden_step
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import Array
from opsweep_cases.groups import Group
from opsweep_cases.operators import main_dtype
from opsweep_cases.traits.general import Traits
from opsweep_cases.traits.of_cases import traits_for

Place = tuple[int, int]  # of a group, and of a case in it

_CANDIDATES = 24
# What a pair is worth, by the number of cases that have it already.
_WORTH = np.array([256, 32, 8, 2, 1, 0], np.float32)
_EXACT_UP_TO = 4


def most_telling(groups: Sequence[Group], budget: int) -> list[Place]:
    """The first of the order."""
    by_op = defaultdict(list)
    for number, group in enumerate(groups):
        by_op[group.op].append(number)
    marks = _Marks()
    orders = [_order(groups, numbers, marks) for numbers in by_op.values()]
    return [place for _, place in islice(heapq.merge(*orders), budget)]


class _Marks:
    """Numbers them. Operators share most of their configurations, so those are remembered."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = defaultdict(count().__next__)
        self._of_configurations: dict[object, dict[str, list[int]]] = defaultdict(dict)

    def of_group(self, group: Group) -> list[int]:
        own = [
            ("dtypes", group.dtypes),
            ("dtype", main_dtype(group.op, group.dtypes)),
            ("family", group.family),
        ]
        own += [
            ("data", group.configurations[0].data),
            *(("shared", each) for each in group.configurations[0].shared),
        ]
        return [self._numbers[each] for each in own]

    def of_cases(self, group: Group) -> Iterator[list[int]]:
        traits_of = traits_for(group.op, group.dtypes)
        known = self._of_configurations[traits_of]
        for each in group.configurations:
            if each.text not in known:
                known[each.text] = [self._numbers[mark] for mark in _marks_of(each, traits_of(each))]
            yield known[each.text]


def _marks_of(configuration: Configuration, traits: Traits) -> Iterator[Hashable]:
    """Past the first few, numbers differ only by their power of two."""
    for name, value in traits.items():
        yield name, value if isinstance(value, str) or value <= _EXACT_UP_TO else -value.bit_length()
    yield "variant", configuration.variant.features


def _table(groups: Sequence[Group], marks: _Marks) -> Array:
    """A row for each mark that these cases have, in the order of its first case, and a column for each case."""
    lists = [
        own + shared
        for group in groups
        for shared in [marks.of_group(group)]
        for own in marks.of_cases(group)
    ]
    numbers = np.fromiter(chain.from_iterable(lists), np.int32)
    present, firsts = np.unique(numbers, return_index=True)
    rows = np.zeros(present[-1] + 1, np.int32)
    rows[present[np.argsort(firsts)]] = np.arange(len(present))
    table = np.zeros((len(present), len(lists)), bool)
    table[rows[numbers], np.arange(len(lists)).repeat(list(map(len, lists)))] = True
    return table


def _order(groups: Sequence[Group], numbers: Sequence[int], marks: _Marks) -> Iterator[tuple[float, Place]]:
    """One operator's cases, each with how far the order has come: the round, and the share of it."""
    own = [groups[number] for number in numbers]
    starts = np.cumsum([0, *(len(group.configurations) for group in own)])
    for progress, case in _Covering(_table(own, marks)).cases():
        at = int(starts.searchsorted(case, side="right")) - 1
        yield progress, (numbers[at], case - int(starts[at]))


class _Covering:
    def __init__(self, table: Array) -> None:
        self._table = table
        self._is_left = np.ones(table.shape[1], bool)
        self._counts = np.zeros((len(table), len(table)), np.int32)
        self._worth = np.full(self._counts.shape, _WORTH[0])

    def cases(self) -> Iterator[tuple[float, int]]:
        yield from self._round(-1, [(mark, mark) for mark in range(len(self._table))], 0)
        as_numbers = self._table.astype(np.float32)
        pairs: list[tuple[int, int]] = list(
            map(tuple, np.argwhere(np.triu(as_numbers @ as_numbers.T)).tolist())
        )
        del as_numbers
        while pairs:
            fewest = int(min(self._counts[pair] for pair in pairs))
            pairs = yield from self._round(fewest, pairs, fewest)

    def _round(
        self, number: int, pairs: list[tuple[int, int]], fewest: int
    ) -> Generator[tuple[float, int], None, list[tuple[int, int]]]:
        """One more case for each pair that has no more than `fewest`. Gives those that have cases left."""
        left, step = [], golden_step(len(pairs))
        for turn in range(len(pairs)):
            one, other = pair = pairs[turn * step % len(pairs)]
            if self._counts[pair] <= fewest:
                if not len(
                    candidates := np.flatnonzero(self._table[one] & self._table[other] & self._is_left)
                ):
                    continue
                yield number + turn / len(pairs), self._take_best(candidates, turn)
            left.append(pair)
        return left

    def _take_best(self, candidates: Array, salt: int) -> int:
        if len(candidates) > _CANDIDATES:
            candidates = candidates[
                (salt + np.arange(_CANDIDATES) * golden_step(len(candidates))) % len(candidates)
            ]
        marks = self._table[:, candidates].astype(np.float32)
        best = int(candidates[np.argmax((self._worth @ marks * marks).sum(axis=0))])
        own = np.flatnonzero(self._table[:, best])
        pairs = np.ix_(own, own)
        self._counts[pairs] += 1
        self._worth[pairs] = _WORTH.take(self._counts[pairs], mode="clip")
        self._is_left[best] = False
        return best


def parts_at(groups: Sequence[Group], places: Iterable[Place]) -> list[Group]:
    """Of each group that has some of these cases, just those."""
    numbers = defaultdict(list)
    for group, case in sorted(places):
        numbers[group].append(case)
    return [groups[group].only(own) for group, own in numbers.items()]
