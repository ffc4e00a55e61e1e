"""Orders cases so that each mark comes soon, then each pair of marks, then each pair again, and so on.

Of the cases that would do, the one that brings most other new pairs is taken. All sums are of small whole
numbers, so every machine finds the same order.
"""

from collections.abc import Generator, Iterator, Sequence
from itertools import chain

import numpy as np

from opsweep_cases.case_set import golden_step
from opsweep_cases.dtypes import Array

Pair = tuple[int, int]  # of marks

_CANDIDATES = 24
# What a pair is worth, by the number of cases that have it already.
_WORTH = np.array([256, 32, 8, 2, 1, 0], np.float32)


def covering_order(marks: Sequence[list[int]], is_taken: Array, salt: int) -> Iterator[int]:
    """The numbers of the cases that are not yet taken, from their marks. Another salt starts elsewhere."""
    return _Covering(_table(marks), is_taken, salt).cases()


def _table(lists: Sequence[list[int]]) -> Array:
    """A row for each mark, in the order of their first cases, and a column for each case."""
    numbers = np.fromiter(chain.from_iterable(lists), np.int32)
    firsts = np.full(numbers.max() + 1, len(numbers))
    np.minimum.at(firsts, numbers, np.arange(len(numbers)))
    rows = np.argsort(np.argsort(firsts, kind="stable"), kind="stable")
    table = np.zeros((np.count_nonzero(firsts < len(numbers)), len(lists)), bool)
    table[rows[numbers], np.arange(len(lists)).repeat(list(map(len, lists)))] = True
    return table


def _pair_counts(table: Array) -> Array:
    numbers = table.astype(np.float32)
    return (numbers @ numbers.T).astype(np.int32)


class _Covering:
    def __init__(self, table: Array, is_taken: Array, salt: int) -> None:
        self._table, self._is_left, self._salt = table, ~is_taken, salt
        self._counts = _pair_counts(table[:, is_taken])
        self._worth = _WORTH.take(self._counts, mode="clip")

    def cases(self) -> Iterator[int]:
        yield from self._round([(mark, mark) for mark in range(len(self._table))], 0)
        pairs = [(one, other) for one, other in np.argwhere(np.triu(_pair_counts(self._table))).tolist()]
        while pairs:
            fewest = int(self._counts[tuple(np.transpose(pairs))].min())
            pairs = yield from self._round(pairs, fewest)

    def _round(self, pairs: list[Pair], fewest: int) -> Generator[int, None, list[Pair]]:
        """One more case for each pair that has no more than `fewest`. Gives those that have cases left."""
        left, step = [], golden_step(len(pairs))
        for turn in range(self._salt, self._salt + len(pairs)):
            one, other = pair = pairs[turn * step % len(pairs)]
            if self._counts[pair] <= fewest:
                candidates = np.flatnonzero(self._table[one] & self._table[other] & self._is_left)
                if not len(candidates):
                    continue
                yield self._take_best(candidates, turn)
            left.append(pair)
        return left

    def _take_best(self, candidates: Array, turn: int) -> int:
        size = len(candidates)
        candidates = candidates[(turn + np.arange(min(size, _CANDIDATES)) * golden_step(size)) % size]
        marks = self._table[:, candidates]
        # Few of the marks are among the candidates'.
        some = np.flatnonzero(marks.any(axis=1))
        numbers = marks[some].astype(np.float32)
        best = np.argmax((self._worth[np.ix_(some, some)] @ numbers * numbers).sum(axis=0))
        pairs = np.ix_(*[np.flatnonzero(marks[:, best])] * 2)
        self._counts[pairs] += 1
        self._worth[pairs] = _WORTH.take(self._counts[pairs], mode="clip")
        self._is_left[candidates[best]] = False
        return int(candidates[best])
