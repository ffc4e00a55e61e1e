"""The tests that a trigger is made of, and which cases meet them."""

from collections.abc import Iterable, Iterator
from functools import cache, reduce
from operator import and_, or_
from typing import NamedTuple, TypeVar

import numpy as np

from opsweep.findings.population import ABSENT, Population
from opsweep_cases.conditions import Condition
from opsweep_cases.dtypes import Array
from opsweep_cases.traits.names import FLAGS, NUMBERS, WORDS

FIELDS = ("op", "dtype", "data")

# Kernels change their ways at small numbers and around powers of two. Any other bound is an accident of
# the sizes that the sweep happens to have, and so is an upper bound that is not small.
_LOWER_BOUNDS = (*range(1, 10), *(2**bits + past for bits in range(4, 32) for past in (0, 1)))
_UPPER_BOUNDS = (*range(9), 15)
_LARGEST_EXACT = 8
_TWINS = {"a_": "b_", "b_": "a_"}


class OneOf(NamedTuple):
    field: str
    words: tuple[str, ...]


Test = Condition | OneOf
Clause = tuple[Test, ...]
AnyTest = TypeVar("AnyTest", bound=Test)


def conditions_for(population: Population, rows: Array) -> Iterator[Condition]:
    """Those that one of the rows at least may meet."""
    for name in population.by_configuration:
        column = population.codes(name, rows)
        low, high = int(column.min()), int(column.max())
        if name in FLAGS:
            yield from (Condition(name, "is" if value else "not") for value in range(low, high + 1))
        elif name in WORDS:
            words = population.words[name]
            yield from (Condition(name, "=", words[code]) for code in np.unique(column) if code != ABSENT)
        elif high != ABSENT:
            yield from (
                Condition(name, "=", value) for value in range(max(low, 0), min(high, _LARGEST_EXACT) + 1)
            )
            yield from (Condition(name, ">=", bound) for bound in _LOWER_BOUNDS if bound <= high)
            yield from (Condition(name, "<=", bound) for bound in _UPPER_BOUNDS if bound >= low)


def shared_conditions(population: Population, rows: Array) -> frozenset[Condition]:
    """Those that all of the rows meet."""
    shared = []
    for name in population.by_configuration:
        column = population.codes(name, rows)
        low, high = int(column.min()), int(column.max())
        if name in FLAGS:
            shared += [Condition(name, "is" if low else "not")] * (low == high)
        elif low != ABSENT and name in WORDS:
            shared += [Condition(name, "=", population.words[name][low])] * (low == high)
        elif low != ABSENT:
            shared += [Condition(name, "=", low)] * (low == high <= _LARGEST_EXACT)
            shared += [Condition(name, ">=", bound) for bound in _LOWER_BOUNDS if bound <= low]
            shared += [Condition(name, "<=", bound) for bound in _UPPER_BOUNDS if bound >= high]
    return frozenset(shared)


@cache
def mirrored(test: AnyTest) -> AnyTest:
    """The same test of the other operand."""
    if isinstance(test, OneOf):
        return test
    twin = _TWINS.get(test.trait[:2], "?") + test.trait[2:]
    return test._replace(trait=twin) if twin in FLAGS or twin in NUMBERS else test


class Cases:
    """Some rows of a population. A subset is an integer with a bit for each, which is quick to count."""

    def __init__(self, population: Population, rows: Array) -> None:
        self.rows = rows
        self.every = (1 << len(rows)) - 1
        self._population = population
        self._columns: dict[str, Array] = {}
        self._subsets: dict[Test, int] = {}

    def meeting(self, test: Test) -> int:
        if (subset := self._subsets.get(test)) is None:
            subset = self._subsets[test] = self._find(test)
        return subset

    def meeting_all(self, tests: Iterable[Test]) -> int:
        return reduce(and_, map(self.meeting, tests), self.every)

    def meeting_any(self, tests: Iterable[Test]) -> int:
        return reduce(or_, map(self.meeting, tests), 0)

    def subset(self, wanted: Array) -> int:
        return int.from_bytes(np.packbits(wanted, bitorder="little").tobytes(), "little")

    def rows_of(self, subset: int) -> Array:
        packed = np.frombuffer(subset.to_bytes(-(-len(self.rows) // 8), "little"), np.uint8)
        rows: Array = self.rows[np.flatnonzero(np.unpackbits(packed, bitorder="little"))]
        return rows

    def _find(self, test: Test) -> int:
        if isinstance(test, OneOf):
            return self.meeting_any(Condition(test.field, "=", word) for word in test.words)
        name, relation, value = test
        population = self._population
        if name not in population.by_configuration and name not in FIELDS:
            return self.every if relation == "not" else 0
        if name not in self._columns:
            self._columns[name] = population.codes(name, self.rows)
        column = self._columns[name]
        if name in population.words:
            words = population.words[name]
            return self.subset(column == words.index(str(value))) if value in words else 0
        if name in FLAGS:
            return self.subset(column == (relation == "is"))
        if relation == "<=":
            return self.subset((column != ABSENT) & (column <= int(value)))
        return self.subset(column == value if relation == "=" else column >= int(value))
