"""Rows just below, at and above each vector width: catches a dropped, overrun or misread tail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from opsweep_cases.case_set import CaseSet, by_depth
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
from opsweep_cases.operators import OPERATORS, SIGNATURES
from opsweep_cases.operators.slice import SliceConfiguration
from opsweep_cases.shapes import VECTOR_LENGTHS, Pair, main_patterns
from opsweep_cases.slices import WHOLE, Position

_THINNER_EDITION = 3


def tail_pairs() -> Iterator[Pair]:
    for length in VECTOR_LENGTHS:
        row = (length,)
        yield from ((row, row), (row, (1,)), ((), row), ((1, length), (1,)), ((2, 3, length), (2, 1, length)))
        yield from main_patterns(3, length)[3:]


@cache
def _tails(style: Style) -> Sequence[Configuration]:
    return configurations_for(style, tail_pairs())


@cache
def _sliced_rows() -> Sequence[Configuration]:
    """Rows that start off any alignment, and come out at each length."""
    cuts = [
        (extent, position)
        for length in VECTOR_LENGTHS
        for extent, position in (
            (length + 3, Position(1, length + 1)),
            (length + 3, Position(length + 1, 1, -1)),
            (2 * length + 1, Position(1, 0, 2, end_mask=1)),
        )
    ]
    return [SliceConfiguration((3, extent), [WHOLE, position]) for extent, position in cuts]


def case_sets(depth: str) -> Iterator[CaseSet]:
    for op, dtypes in signatures(BROADCASTING_OPS):
        count = by_depth(depth, quick=12 if is_main(op, dtypes) else 3)
        yield CaseSet(op, dtypes, partial(_tails, style_of(op, dtypes)), count)
    for dtypes in SIGNATURES["strided_slice"]:
        yield CaseSet("strided_slice", dtypes, _sliced_rows, by_depth(depth, quick=3))
    shapes = [shape for n in VECTOR_LENGTHS for shape in ((n,), (3, n), (n, 3))]
    for each in tries_on(shapes, depth, quick=12, others=40):
        # Baselines name the cases of the earlier editions. The many later operators must fit the quick depth.
        is_thinned = depth == "quick" and OPERATORS[each.op].edition >= _THINNER_EDITION
        yield replace(each, count=min(each.count, 8)) if is_thinned else each
