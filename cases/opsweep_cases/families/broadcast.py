"""Every broadcast pattern: catches a wrong dispatch, stride, squeeze or axis merge."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from opsweep_cases.families.block import ALL, Block, Pool, by_depth
from opsweep_cases.families.operands import BROADCASTING_OPS, forms_for, is_main, signatures, style_of
from opsweep_cases.families.shapes import ARM_SMALL_PAIRS, DISTINCT, THREES, pairs_of_rank, shapes_within
from opsweep_cases.form import Form


@cache
def _patterns(style: str, *ranks: int) -> Sequence[Form]:
    return forms_for(style, [pair for rank in ranks for pair in pairs_of_rank(rank)])


@cache
def _arm_pairs(style: str) -> Sequence[Form]:
    return forms_for(style, ARM_SMALL_PAIRS)


@cache
def _triples() -> Sequence[Form]:
    triples = (
        triple for extents in (THREES, DISTINCT) for triple in product(shapes_within(extents, 3), repeat=3)
    )
    return Pool(list(dict.fromkeys(triples)), lambda triple: Form(*triple))


@cache
def _alternating(style: str) -> Sequence[Form]:
    """No two neighbouring axes merge, so a kernel needs the whole rank."""
    pairs = []
    for rank, extents in product((5, 6, 7), ((2,) * 7, (2, 3, 2, 4, 2, 3, 5))):
        full = extents[-rank:]
        even, odd = (tuple(1 if axis % 2 == gap else full[axis] for axis in range(rank)) for gap in (0, 1))
        pairs += [(even, odd), (odd, even), (full, even), (odd, full), (full, odd[1:])]
    return forms_for(style, pairs)


def blocks(depth: str) -> Iterator[Block]:
    for op, dtypes in signatures(BROADCASTING_OPS):
        style, main = style_of(op, dtypes), is_main(op, dtypes)
        counts = {
            (0, 1, 2, 3): by_depth(depth, quick=24 if main else 2),
            (4, 5): by_depth(depth, quick=12 if main else 1, standard=ALL if main else 80),
            (6,): by_depth(depth, quick=2 if main else 0, standard=128 if main else 8),
        }
        for ranks, count in counts.items():
            yield Block(op, dtypes, partial(_patterns, style, *ranks), count)
        yield Block(op, dtypes, partial(_arm_pairs, style), by_depth(depth, quick=1 if main else 0))
        yield Block(op, dtypes, partial(_alternating, style), by_depth(depth, quick=3 if main else 0))
        if op == "where":
            count = by_depth(depth, quick=40 if main else 3, standard=ALL if main else 300)
            yield Block(op, dtypes, _triples, count)
