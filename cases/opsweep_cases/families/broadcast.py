"""Every broadcast pattern: catches a wrong dispatch, stride, squeeze or axis merge."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.families.operands import (
    BROADCASTING_OPS,
    Style,
    configurations_for,
    is_main,
    signatures,
    style_of,
)
from opsweep_cases.shapes import ARM_SMALL_PAIRS, DISTINCT, THREES, pairs_of_rank, shapes_within


@cache
def _patterns(style: Style, *ranks: int) -> Sequence[Configuration]:
    return configurations_for(style, [pair for rank in ranks for pair in pairs_of_rank(rank)])


@cache
def _arm_pairs(style: Style) -> Sequence[Configuration]:
    return configurations_for(style, ARM_SMALL_PAIRS)


@cache
def _triples() -> Sequence[Configuration]:
    triples = (
        triple for extents in (THREES, DISTINCT) for triple in product(shapes_within(extents, 3), repeat=3)
    )
    return LazyConfigurations(list(dict.fromkeys(triples)), lambda triple: Configuration(*triple))


@cache
def _alternating(style: Style) -> Sequence[Configuration]:
    """No two neighbouring axes merge, so a kernel needs the whole rank."""
    pairs = []
    for rank, extents in product((5, 6, 7), ((2,) * 7, (2, 3, 2, 4, 2, 3, 5))):
        full = extents[-rank:]
        even, odd = (tuple(1 if axis % 2 == gap else full[axis] for axis in range(rank)) for gap in (0, 1))
        pairs += [(even, odd), (odd, even), (full, even), (odd, full), (full, odd[1:])]
    return configurations_for(style, pairs)


def case_sets(depth: str) -> Iterator[CaseSet]:
    for op, dtypes in signatures(BROADCASTING_OPS):
        style, main = style_of(op, dtypes), is_main(op, dtypes)
        counts = {
            (0, 1, 2, 3): by_depth(depth, quick=24 if main else 2),
            (4, 5): by_depth(depth, quick=12 if main else 1, standard=ALL if main else 80),
            (6,): by_depth(depth, quick=2 if main else 0, standard=128 if main else 8),
        }
        for ranks, count in counts.items():
            yield CaseSet(op, dtypes, partial(_patterns, style, *ranks), count)
        yield CaseSet(op, dtypes, partial(_arm_pairs, style), by_depth(depth, quick=1 if main else 0))
        yield CaseSet(op, dtypes, partial(_alternating, style), by_depth(depth, quick=3 if main else 0))
    for op, dtypes in signatures(["where"]):
        main = is_main(op, dtypes)
        yield CaseSet(
            op, dtypes, _triples, by_depth(depth, quick=40 if main else 3, standard=ALL if main else 300)
        )
