"""Input data: a function of a case's id and the seed, alike on every machine and NumPy version."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from opsweep_cases.case import Case
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw, Source
from opsweep_cases.dtypes import Array, numpy_dtype

# Small enough for every temporary to stay in the processor's cache.
_CHUNK = 1 << 15

_KINDS: dict[str, Callable[[Draw], Array]] = {
    "ordinary": ordinary.for_operator,
    "special": awkward.special,
    "edges": awkward.edges,
    "near": awkward.near,
    "ties": awkward.ties,
}


class Inputs:
    """The inputs of cases that share an operator, dtypes and kind of data.

    A column holds one input of every case, flat and end to end.
    """

    def __init__(self, cases: Sequence[Case], seed: int) -> None:
        self.cases = cases
        source = Source(cases, seed)
        self.starts = [np.concatenate(([0], np.cumsum(sizes))) for sizes in source.sizes]
        self.columns = [self._column(source, operand) for operand in range(len(self.starts))]

    def _column(self, source: Source, operand: int) -> Array:
        first = self.cases[0]
        column = np.empty(self.starts[operand][-1], numpy_dtype(first.dtypes[operand]))
        for start, draw in self._draws(source, operand):
            column[start : start + len(draw.index)] = _KINDS[first.data](draw)
        return column

    def _draws(self, source: Source, operand: int) -> Iterator[tuple[int, Draw]]:
        starts = self.starts[operand]
        for start in range(0, starts[-1], _CHUNK):
            stop = min(start + _CHUNK, starts[-1])
            owner = np.repeat(np.arange(len(self.cases)), np.diff(starts.clip(start, stop)))
            index = (np.arange(start, stop) - starts[owner]).astype(np.uint32)
            yield start, Draw(source, operand, owner, index)

    def flat(self, number: int, operand: int) -> Array:
        starts = self.starts[operand]
        return self.columns[operand][starts[number] : starts[number + 1]]

    def of(self, number: int) -> list[Array]:
        """One case's inputs, in their shapes."""
        shapes = self.cases[number].shapes
        return [self.flat(number, operand).reshape(shape) for operand, shape in enumerate(shapes)]
