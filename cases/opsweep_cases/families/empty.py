"""Extent 0 against 0 and 1: catches max() taken for the broadcast extent, and a launch of no work."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from opsweep_cases.case_set import ALL, CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.families.operands import (
    BROADCASTING_OPS,
    Style,
    configurations_for,
    is_main,
    signatures,
    style_of,
)
from opsweep_cases.families.tries import tries_on
from opsweep_cases.operators import SIGNATURES
from opsweep_cases.operators.slice import SliceConfiguration
from opsweep_cases.shapes import shapes_within
from opsweep_cases.slices import WHOLE, Position


@cache
def _pairs(style: Style) -> Sequence[Configuration]:
    pairs = (
        (left, right)
        for extents in ((0, 3), (3, 0), (0, 0), (2, 0, 3))
        for left, right in product(shapes_within(extents, len(extents)), repeat=2)
        if 0 in left + right
    )
    return configurations_for(style, dict.fromkeys(pairs))


@cache
def _slices() -> Sequence[Configuration]:
    cuts = (WHOLE, Position(0, 1), Position(1, 3, 2), WHOLE._replace(stride=-1), Position(new_axis_mask=1))
    return [
        SliceConfiguration(shape, [*[WHOLE] * axis, cut])
        for shape in ((0,), (0, 3), (3, 0), (2, 0, 3))
        for axis, cut in product(range(len(shape)), cuts)
    ]


def case_sets(depth: str) -> Iterator[CaseSet]:
    for op, dtypes in signatures(BROADCASTING_OPS):
        main = is_main(op, dtypes)
        count = by_depth(depth, quick=4 * main, standard=ALL if main else 6)
        yield CaseSet(op, dtypes, partial(_pairs, style_of(op, dtypes)), count)
    for dtypes in SIGNATURES["strided_slice"]:
        main = dtypes == ("float32",)
        yield CaseSet(
            "strided_slice", dtypes, _slices, by_depth(depth, quick=4 * main, standard=ALL if main else 6)
        )
    yield from tries_on([(0,), (0, 3), (3, 0), (0, 0), (2, 0, 3)], depth, quick=8, others=4)
