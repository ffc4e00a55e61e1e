"""The form in which every reference says which input elements an output reads."""

from collections.abc import Callable, Iterable, Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
# For each input, the flat index that each of some consecutive output elements reads.
Maps = tuple[Array, ...]

CHUNK = 1 << 16


class Reads(NamedTuple):
    shape: Shape  # of the output
    size: int
    chunks: Callable[[], Iterable[Maps]]  # covers the output in order


def reads_by_position(shape: Shape, maps_at: Callable[[Array], Maps]) -> Reads:
    """Reads from a function of flat output positions."""
    size = prod(shape)

    def chunks() -> Iterator[Maps]:
        for start in range(0, size, CHUNK):
            yield maps_at(np.arange(start, min(start + CHUNK, size)))

    return Reads(shape, size, chunks)
