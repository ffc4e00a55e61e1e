"""Two operators in a row: catches a fusion that reorders, drops or wrongly folds a step."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

from opsweep_cases.case import PLAIN, Params, Shape, Variant
from opsweep_cases.case_set import ALL, CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import OPERATORS, SIGNATURES
from opsweep_cases.operators.chain import FLOAT_CHAIN_OPS, INTEGER_CHAIN_OPS
from opsweep_cases.slices import WHOLE, Position, slice_params

_X = (2, 3, 4, 5)
_TRIPLES: dict[str, tuple[tuple[Shape, ...], ...]] = {
    "scalars": ((_X, (), ()),),
    "others": (
        (_X, (1,), (1,)),
        (_X, (1, 3, 1, 1), (1, 3, 1, 1)),
        (_X, _X, _X),
        ((3, 1), (1, 9), (2, 1, 1)),
        ((), (3, 17), (17,)),
    ),
}
_CUTS = (
    WHOLE,
    Position(1, -1),
    Position(2, 0, 1, end_mask=1),
    Position(0, 0, 2, begin_mask=1, end_mask=1),
    Position(1, 20, 3),
    WHOLE._replace(stride=-1),
    Position(-2, 0, -2),
)


@cache
def _arithmetic(ops: tuple[str, ...], triples: str, variant: Variant) -> Sequence[Configuration]:
    def make(recipe: tuple[str, str, tuple[Shape, ...]]) -> Configuration:
        steps = (Params(op=recipe[0]), Params(op=recipe[1]))
        return OPERATORS["chain"].configuration(*recipe[2], params=Params(steps=steps), variant=variant)

    return LazyConfigurations(list(product(ops, ops, _TRIPLES[triples])), make)


@cache
def _slices() -> Sequence[Configuration]:
    def make(recipe: tuple[Position, Position, int, int]) -> Configuration:
        cuts = ([*[WHOLE] * recipe[2], recipe[0]], [*[WHOLE] * recipe[3], recipe[1]])
        steps = tuple(Params(op="strided_slice", **slice_params(positions)) for positions in cuts)
        return OPERATORS["chain"].configuration((9, 11), params=Params(steps=steps))

    return LazyConfigurations(list(product(_CUTS, _CUTS, (0, 1), (0, 1))), make)


def case_sets(depth: str) -> Iterator[CaseSet]:
    for dtypes in SIGNATURES["chain"]:
        main = dtypes[0] == "float32"
        count = by_depth(depth, quick=16 if main else 1, standard=ALL if main else 25)
        if len(dtypes) == 1:
            yield CaseSet("chain", dtypes, _slices, count)
            continue
        ops = FLOAT_CHAIN_OPS if dtypes[0] in FLOATS else INTEGER_CHAIN_OPS
        # Engines fuse most eagerly when both steps have a constant scalar, so no depth thins those.
        baked = Variant(constants=(1, 2))
        yield CaseSet("chain", dtypes, partial(_arithmetic, ops, "scalars", baked), ALL if main else count)
        for triples, variant in (("scalars", PLAIN), ("others", PLAIN), ("others", baked)):
            yield CaseSet("chain", dtypes, partial(_arithmetic, ops, triples, variant), count)
