"""PReLU on one-wide inputs and with every slope shape.

Catches a kernel that breaks at vector width 1, as Arm's did for 8- and 16-bit integers, and a slope
laid along the wrong axis.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from opsweep_cases.case import Params, Shape
from opsweep_cases.case_set import CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.operators import OPERATORS, SIGNATURES
from opsweep_cases.parameters import ratio_of
from opsweep_cases.shapes import shapes_within

_LENGTHS = (*range(1, 68), 127, 128, 129)
# Where two axes are equally long, a slope fits along the wrong one too.
_INPUTS = (
    (4,),
    (2, 2),
    (3, 5),
    (3, 3, 3),
    (2, 3, 4),
    (1, 3, 4, 5),
    (2, 3, 4, 5),
    (3, 3, 3, 3),
    (2, 3, 2, 4, 3),
)

_QUANTIZATIONS = (
    # The one in Arm's own tests.
    (ratio_of(5, 255), 20, ratio_of(2, 255), 10, ratio_of(1, 255), 5),
    # Powers of two land on ties; offsets near the middle leave few results clamped.
    (0.5, 128, 1 / 64, 128, 1.0, 127),
    (1.0, 100, 0.5, 128, 32.0, 10),
)


def _one_wide_pairs() -> list[tuple[Shape, Shape]]:
    pairs: list[tuple[Shape, Shape]] = []
    for length in _LENGTHS:
        for inner in ((length, 1), (1, length)):
            pairs += [(inner, inner), (inner, (1,)), (inner, inner[1:])]
            pairs += [((2, *inner), inner), ((2, 3, *inner), (3, 1, 1))]
    return list(dict.fromkeys(pairs))


def slope_pairs() -> list[tuple[Shape, Shape]]:
    return [(x, slope) for x in _INPUTS for slope in shapes_within(x, len(x))]


@cache
def _arm_regression() -> Sequence[Configuration]:
    return [Configuration(shape, shape) for shape in ((16, 1), (1, 16), (1, 1))]


@cache
def _one_wide() -> Sequence[Configuration]:
    return [Configuration(*pair) for pair in _one_wide_pairs()]


@cache
def _slopes() -> Sequence[Configuration]:
    return [Configuration(*pair) for pair in slope_pairs()]


@cache
def _quantized() -> Sequence[Configuration]:
    pairs = dict.fromkeys(_one_wide_pairs() + slope_pairs())
    operator = OPERATORS["quantized_prelu"]
    names = [parameter.name for parameter in operator.parameters]
    settings = [Params(zip(names, row, strict=True)) for row in _QUANTIZATIONS]
    return [operator.configuration(*pair, params=params) for params in settings for pair in pairs]


def case_sets(depth: str) -> Iterator[CaseSet]:
    for dtypes in SIGNATURES["prelu"]:
        yield CaseSet("prelu", dtypes, _arm_regression)
        yield CaseSet("prelu", dtypes, _one_wide, by_depth(depth, quick=6))
        yield CaseSet("prelu", dtypes, _slopes, by_depth(depth, quick=40 if "float32" in dtypes else 4))
    yield CaseSet("quantized_prelu", ("uint8", "uint8"), _quantized, by_depth(depth, quick=30))
