"""Arm's scaled multiply under every policy: catches wrong rounding, overflow and a missing broadcast."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from opsweep_cases.case import Params
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import OPERATORS, SIGNATURES
from opsweep_cases.operators.arm import OVERFLOWS, PIXELWISE_SCALES, ROUNDINGS

_PAIRS = (((3, 37), (3, 37)), ((3, 19), (3, 1)), ((1,), (35,)), ((3,), (1,)), ((9, 9), (2, 1, 9)))


@cache
def _policies(data: str) -> Sequence[Configuration]:
    settings = [
        Params(scale=scale, overflow=overflow, rounding=rounding)
        for scale, overflow, rounding in product(PIXELWISE_SCALES, OVERFLOWS, ROUNDINGS)
    ]
    operator = OPERATORS["pixelwise_mul"]
    return [operator.configuration(*pair, params=params, data=data) for params in settings for pair in _PAIRS]


def case_sets(depth: str) -> Iterator[CaseSet]:
    for dtypes in SIGNATURES["pixelwise_mul"]:
        is_float = dtypes[0] in FLOATS
        for data in ("ordinary", "ties", "special" if is_float else "edges"):
            count = by_depth(depth, quick=4 if is_float else 20)
            yield CaseSet("pixelwise_mul", dtypes, partial(_policies, data), count)
