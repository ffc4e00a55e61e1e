"""Shapes that several operators and families build on."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import compress, product, zip_longest
from operator import ne

from opsweep_cases.case import CaseError, Shape
from opsweep_cases.ids import spell_shapes

Pair = tuple[Shape, Shape]

THREES = (3,) * 7
# With equal extents, a kernel that mixes up two axes can still be right.
DISTINCT = (8, 7, 6, 4, 3, 2, 5)

# SmallShapesBroadcast of Arm Compute Library's tests/datasets/ShapeDatasets.h, in NumPy's order.
ARM_SMALL_PAIRS: tuple[tuple[Shape, Shape], ...] = (
    ((9, 9), (2, 1, 9)),
    ((2, 13, 27), (2, 13, 1)),
    ((3, 5, 1, 128), (3, 1, 64, 128)),
    ((4, 3, 9, 9), (3, 1, 9)),
    ((4, 2, 13, 27), (1,)),
    ((5, 1, 1, 1), (5, 3, 9, 9)),
)


# Just below, at and above each vector width from 4 to 128.
VECTOR_LENGTHS = tuple(width + step for width in (4, 8, 16, 32, 64, 128) for step in (-1, 0, 1))


def main_patterns(rows: int, length: int) -> list[tuple[Shape, Shape]]:
    """The pairs that engines have a path of their own for: same shape, then scalar, row and column."""
    matrix = (rows, length)
    smaller: list[Shape] = [(1,), (length,), (rows, 1)]
    return [(matrix, matrix), *(pair for shape in smaller for pair in ((matrix, shape), (shape, matrix)))]


def shapes_within(extents: Shape, max_rank: int) -> Iterator[Shape]:
    """Every shape up to `max_rank` that broadcasts to `extents`, lowest rank first."""
    for rank in range(max_rank + 1):
        yield from product(*(sorted({1, extent}) for extent in extents[len(extents) - rank :]))


@cache
def pairs_of_rank(rank: int) -> tuple[tuple[Shape, Shape], ...]:
    """Every ordered pair whose higher rank is `rank`, over {1,3} and again with distinct extents."""
    pairs = [
        (left, right)
        for extents in (THREES, DISTINCT)
        for left, right in product(shapes_within(extents, rank), repeat=2)
        if len(left) == rank or len(right) == rank
    ]
    return tuple(dict.fromkeys(pairs))


def fits_within(slope: Shape, x: Shape) -> bool:
    if len(slope) > len(x):
        return False
    differing = compress(slope, map(ne, slope, x[len(x) - len(slope) :]))
    return set(differing) <= {1}


@lru_cache(maxsize=1 << 15)
def broadcast_shape(shapes: tuple[Shape, ...]) -> Shape:
    """Raises CaseError."""
    output = []
    for extents in zip_longest(*map(reversed, shapes), fillvalue=1):
        if len(stretched := set(extents) - {1}) > 1:
            raise CaseError(f"the shapes {spell_shapes(shapes)} do not broadcast")
        output.append(stretched.pop() if stretched else 1)
    return tuple(reversed(output))
