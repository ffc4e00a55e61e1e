"""Arm's addition over its dtype mixes, with a width-1 operand against widths around 16.

Arm's kernels load 16 lanes at once, so a width-1 operand needs its value replicated into its border.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from opsweep_cases.case import Params, Shape
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import OPERATORS, SIGNATURES
from opsweep_cases.operators.arm import OVERFLOWS, arithmetic_add_outputs

_WIDTHS = (2, 3, 14, 15, 16, 17, 18, 27, 31, 32, 33)


def _pairs(width: int) -> list[tuple[Shape, Shape]]:
    narrow: list[tuple[Shape, Shape]] = [((1,), (width,)), ((3, 1), (3, width)), ((2, 3, 1), (1, width))]
    return [*narrow, *((right, left) for left, right in narrow), ((3, width), (3, width))]


@cache
def _borders(out_dtype: str, data: str) -> Sequence[Configuration]:
    return [
        OPERATORS["arithmetic_add"].configuration(
            *pair, params=Params(overflow=overflow, out_dtype=out_dtype), data=data
        )
        for overflow, width in product(OVERFLOWS, _WIDTHS)
        for pair in _pairs(width)
    ]


def case_sets(depth: str) -> Iterator[CaseSet]:
    for dtypes in SIGNATURES["arithmetic_add"]:
        kinds = ("ordinary", "special" if dtypes[0] in FLOATS else "edges")
        for out_dtype, data in product(arithmetic_add_outputs(dtypes), kinds):
            yield CaseSet(
                "arithmetic_add", dtypes, partial(_borders, out_dtype, data), by_depth(depth, quick=8)
            )
