"""Input data: a function of a case's id and the seed, alike on every machine and NumPy version."""

from collections.abc import Callable, Iterator, Sequence
from math import prod

import numpy as np

from opsweep_cases.case import Case
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw, Source
from opsweep_cases.dtypes import Array, numpy_dtype

# Small enough for every temporary to stay in the processor's cache.
_CHUNK = 1 << 15
_POSITIONS = np.arange(_CHUNK, dtype=np.uint32)

_KINDS: dict[str, Callable[[Draw], Array]] = {
    "ordinary": ordinary.for_operator,
    "special": awkward.special,
    "edges": awkward.edges,
    "near": awkward.near,
    "ties": awkward.ties,
}


def input_sizes(cases: Sequence[Case]) -> list[Array]:
    """For each input, its number of elements in each case."""
    columns = zip(*[case.shapes for case in cases], strict=True)
    return [np.array(list(map(prod, shapes)), np.int64) for shapes in columns]


def _draws(source: Source, operand: int, starts: Array) -> Iterator[tuple[int, Draw]]:
    total = int(starts[-1])
    for start in range(0, total, _CHUNK):
        size = min(_CHUNK, total - start)
        first, last = (starts.searchsorted((start, start + size - 1), side="right") - 1).tolist()
        bounds = starts[first : last + 2] - start
        origins = bounds[:-1].astype(np.uint32)
        starts_inside, ends_inside = bounds[0] == 0, bounds[-1] == size
        bounds[0], bounds[-1] = 0, size
        counts = bounds[1:] - bounds[:-1]
        index = _POSITIONS[:size] - (origins.repeat(counts) if first < last else origins)
        filled = counts.nonzero()[0]
        starting, ending = filled[0 if starts_inside else 1 :], filled[: None if ends_inside else -1]
        ends = (bounds[starting], starting), (bounds[ending + 1] - 1, ending)
        yield start, Draw(source, operand, slice(first, last + 1), counts, index, ends)


class Inputs:
    """The inputs of cases that share an operator, dtypes and kind of data.

    A column holds one input of every case, flat and end to end.
    """

    def __init__(self, cases: Sequence[Case], seed: int, sizes: Sequence[Array] = ()) -> None:
        """`sizes` are those of `input_sizes`, if they are at hand."""
        self.cases = cases
        self._source = source = Source(cases, seed, sizes or input_sizes(cases))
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
        first = self.cases[0]
        columns = []
        for operand, starts in enumerate(self.starts):
            columns.append(np.empty(starts[-1], numpy_dtype(first.dtypes[operand])))
            for start, draw in _draws(self._source, operand, starts):
                columns[-1][start : start + len(draw.index)] = _KINDS[first.data](draw)
                yield
        self._columns = columns

    def flat(self, number: int, operand: int) -> Array:
        starts = self.starts[operand]
        return self.columns[operand][starts[number] : starts[number + 1]]

    def of(self, number: int) -> list[Array]:
        """One case's inputs, in their shapes."""
        shapes = self.cases[number].shapes
        return [self.flat(number, operand).reshape(shape) for operand, shape in enumerate(shapes)]
