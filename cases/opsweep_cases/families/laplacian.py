"""Laplacian pyramids of one to four levels: catches a wrong upscale and a sum that fails to saturate."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.operators import SIGNATURES


@cache
def _pyramids(levels: int, data: str) -> Sequence[Configuration]:
    return [
        Configuration(
            (rows, columns), *((rows << level, columns << level) for level in range(levels)), data=data
        )
        for rows, columns in product((1, 2, 3, 5), (1, 2, 3, 4, 7, 8, 9, 16, 17))
    ]


def case_sets(depth: str) -> Iterator[CaseSet]:
    for dtypes, data in product(SIGNATURES["laplacian_reconstruct"], ("ordinary", "edges")):
        candidates = partial(_pyramids, len(dtypes) - 1, data)
        yield CaseSet("laplacian_reconstruct", dtypes, candidates, by_depth(depth, quick=3))
