"""The inputs of a batch of cases."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from opsweep_cases.case import Case
from opsweep_cases.case_list import CaseList
from opsweep_cases.data.draw import CHUNK, Draw, Source
from opsweep_cases.dtypes import Array, numpy_dtype
from opsweep_cases.literals import read_elements


def input_sizes(cases: CaseList) -> list[Array]:
    """For each input, its number of elements in each case."""
    columns = zip(*[configuration.shapes for configuration in cases.configurations], strict=True)
    return [np.fromiter(map(prod, shapes), np.int64, len(shapes)) for shapes in columns]


def _draws(source: Source, operand: int, starts: Array) -> Iterator[Draw]:
    """In order: as many whole tensors as fit into a chunk, or else a tensor a chunk at a time."""
    first = 0
    while starts[first] < starts[-1]:
        stop = int(starts.searchsorted(starts[first] + CHUNK, side="right")) - 1
        if stop == first:
            for origin in range(0, source.sizes[operand][first], CHUNK):
                yield Draw.of_part(source, operand, first, origin)
        elif starts[stop] > starts[first]:
            yield Draw.of_tensors(source, operand, slice(first, stop), starts[first:stop] - starts[first])
        first = max(stop, first + 1)


class Inputs:
    """The inputs of cases that share an operator, dtypes and kind of data.

    A column holds one input of every case, flat and end to end.
    """

    def __init__(self, cases: Sequence[Case], seed: int, sizes: Sequence[Array] = ()) -> None:
        """`sizes` are those of `input_sizes`, if they are at hand."""
        self.cases = cases = CaseList.of(cases)
        sizes = sizes or input_sizes(cases)
        self._source = source = Source(f"{seed}/{cases.prefix}", cases.dtypes, cases.configurations, sizes)
        self.starts = [np.concatenate(([0], np.cumsum(sizes))) for sizes in source.sizes]
        self._columns: list[Array] = []
        # Each step draws one chunk. `columns` takes the steps that nobody else has.
        self.steps = self._fill()

    @property
    def columns(self) -> list[Array]:
        for _ in self.steps:
            pass
        assert self._columns, "an earlier step raised"
        return self._columns

    def _fill(self) -> Iterator[None]:
        recipe = self.cases.operator.recipes(self.cases.dtypes)[self.cases.configurations[0].data]
        columns = []
        for operand, starts in enumerate(self.starts):
            columns.append(np.empty(starts[-1], numpy_dtype(self.cases.dtypes[operand])))
            done = 0
            for draw in _draws(self._source, operand, starts):
                columns[-1][done : (done := done + len(draw.index))] = recipe(draw)
                yield
        for number, configuration in enumerate(self.cases.configurations):
            for operand, texts in configuration.literals:
                start = self.starts[operand][number]
                columns[operand][start : start + len(texts)] = read_elements(
                    texts, self.cases.dtypes[operand]
                )
        self._columns = columns

    def flat(self, number: int, operand: int) -> Array:
        starts = self.starts[operand]
        return self.columns[operand][starts[number] : starts[number + 1]]

    def of(self, number: int) -> list[Array]:
        """One case's inputs, in their shapes."""
        shapes = self.cases.configurations[number].shapes
        return [self.flat(number, operand).reshape(shape) for operand, shape in enumerate(shapes)]


class InputsBySeed(Inputs):
    """Of one case several times over, each time with another seed's data."""

    def __init__(self, case: Case, seeds: Sequence[int]) -> None:
        super().__init__([case] * len(seeds), seeds[0])
        self._seeds = seeds

    def _fill(self) -> Iterator[None]:
        each_alone = (Inputs(self.cases[:1], seed).columns for seed in self._seeds)
        self._columns = list(map(np.concatenate, zip(*each_alone, strict=True)))
        yield
