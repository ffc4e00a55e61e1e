"""Laplacian pyramids of one to four levels: catches a wrong upscale and a sum that fails to saturate."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from opsweep_cases.families.block import Block, by_depth
from opsweep_cases.form import Form
from opsweep_cases.operators import SIGNATURES


@cache
def _pyramids(levels: int, data: str) -> Sequence[Form]:
    return [
        Form((rows, columns), *((rows << level, columns << level) for level in range(levels)), data=data)
        for rows, columns in product((1, 2, 3, 5), (1, 2, 3, 4, 7, 8, 9, 16, 17))
    ]


def blocks(depth: str) -> Iterator[Block]:
    for dtypes, data in product(SIGNATURES["laplacian_reconstruct"], ("ordinary", "edges")):
        pool = partial(_pyramids, len(dtypes) - 1, data)
        yield Block("laplacian_reconstruct", dtypes, pool, by_depth(depth, quick=3))
