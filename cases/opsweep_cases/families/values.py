"""Special values, integer edges, ties and near-equal operands, in every path of a kernel.

Catches a dropped NaN, a narrow intermediate type, wrong rounding, and a vector body, tail or scalar
shortcut whose arithmetic differs from the rest.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from opsweep_cases.case_set import ALL, CaseSet, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.data.awkward import TABLE_SLOTS
from opsweep_cases.families.operands import (
    CORE_OPS,
    Style,
    awkward_kinds,
    configurations_for,
    is_main,
    signatures,
    style_of,
)
from opsweep_cases.families.tries import tries_on
from opsweep_cases.families.vector_tails import tail_pairs
from opsweep_cases.operators.slice import SliceConfiguration
from opsweep_cases.shapes import Pair, main_patterns
from opsweep_cases.slices import Position

_SLOTS = TABLE_SLOTS

# Enough elements of one shape to bring nearly every two values together.
_DENSE: list[Pair] = [((4099,), (4099,))]
_CROSSED: list[Pair] = [
    ((_SLOTS, 1), (1, _SLOTS)),
    ((1, _SLOTS), (_SLOTS, 1)),
    ((_SLOTS, _SLOTS), (_SLOTS, 1)),
    # Rows of three are all tail.
    ((_SLOTS, 1, 3), (1, _SLOTS, 3)),
    ((8 * _SLOTS, 3), (8 * _SLOTS, 1)),
    ((8 * _SLOTS, 1), (8 * _SLOTS, 3)),
]
_SHORT: list[Pair] = [
    *main_patterns(5, 35),
    *(((length,), (length,)) for length in (1, 2, 3, 5, 7, 15, 31, 67)),
]


def lone_pairs() -> list[Pair]:
    """A lone element takes each notable value in turn as the other operand grows."""
    return [pair for n in range(_SLOTS + 1, 2 * _SLOTS + 1) for pair in (((n,), ()), ((1,), (n,)))]


@cache
def _configurations(style: Style, data: str, part: str) -> Sequence[Configuration]:
    parts = {
        "dense": _DENSE,
        "crossed": _CROSSED,
        "short": _SHORT,
        "lone": lone_pairs(),
        "tails": tail_pairs(),
    }
    return configurations_for(style, parts[part], data)


@cache
def _moved(data: str) -> Sequence[Configuration]:
    cuts = (Position(1, -1), Position(-2, 0, -1), Position(0, 0, 2, end_mask=1))
    return [SliceConfiguration((4 * _SLOTS + 3,), [cut], data=data) for cut in cuts]


def case_sets(depth: str) -> Iterator[CaseSet]:
    for op, dtypes in signatures(CORE_OPS):
        main = is_main(op, dtypes)
        for data in awkward_kinds(op, dtypes):
            has_table = data in ("special", "edges")
            counts = {
                "dense": 1,
                "crossed": by_depth(depth, quick=2 * main * has_table, standard=ALL if has_table else 2),
                "short": by_depth(depth, quick=int(main)),
                "lone": by_depth(depth, quick=6 * main * has_table, standard=ALL if has_table else 4),
                "tails": by_depth(depth, quick=0, standard=6),
            }
            for part, count in counts.items():
                yield CaseSet(op, dtypes, partial(_configurations, style_of(op, dtypes), data, part), count)
    for op, dtypes in signatures(["strided_slice"]):
        for data in awkward_kinds(op, dtypes):
            yield CaseSet(op, dtypes, partial(_moved, data), by_depth(depth, quick=1))
    shapes = [(4 * _SLOTS + 3,), (8 * _SLOTS + 3, 2), (3, 2 * _SLOTS + 3)]
    for data in ("special", "edges"):
        yield from tries_on(shapes, depth, quick=4, others=ALL, data=data)
