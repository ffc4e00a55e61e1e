"""Each version of an operator in ONNX: catches a kernel or an importer that an engine keeps for one alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product

from opsweep_cases.case import Variant
from opsweep_cases.case_set import ALL, CaseSet, by_depth, spread
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import Operator, Shapes, Values
from opsweep_cases.families.operands import (
    CORE_OPS,
    Style,
    is_main,
    signatures,
    style_of,
    varied_configurations,
)
from opsweep_cases.families.own_cases import own_cases_with
from opsweep_cases.families.slice_bounds import cuts
from opsweep_cases.families.slice_masks import plain_masks
from opsweep_cases.families.tries import tries_on
from opsweep_cases.operators import OPERATORS
from opsweep_cases.shapes import main_patterns, pairs_of_rank

_SHAPES = ((5,), (3, 17), (4, 4), (2, 3, 4), (2, 1, 9, 3))
_EDITION = 3


def _variants(
    operator: Operator, shapes: Shapes, params: Values, data: str = "ordinary"
) -> Iterator[Variant]:
    least = max(operator.least_opset(shapes, params), operator.since.get(data, 0))
    return (Variant(opset=opset) for opset in operator.opsets if opset >= least)


def _of_own(operator: Operator, own: Configuration) -> Iterator[Variant]:
    return _variants(operator, own.shapes, own.params, own.data)


@cache
def _pairs(style: Style, opsets: Sequence[int]) -> Sequence[Configuration]:
    pairs = [*main_patterns(3, 17), *pairs_of_rank(3)[::7], ((2, 3, 4, 3), (3,)), ((2, 3, 4, 5), (3, 1, 1))]
    return varied_configurations(
        style, product(dict.fromkeys(pairs), (Variant(opset=each) for each in opsets))
    )


@cache
def _slices() -> Sequence[Configuration]:
    operator, lists = (
        OPERATORS["strided_slice"],
        (cuts((5,), 0), cuts((2, 4, 3), 1), plain_masks("forward", 1, 2)),
    )
    listed = [own for candidates in lists for own in spread(candidates, 150, "")]
    varied = (own.varied(each) for own in listed for each in _variants(operator, own.shapes, own.params))
    return list({each.text: each for each in varied}.values())


def _of_the_first_families(depth: str) -> Iterator[CaseSet]:
    for op, dtypes in signatures(op for op in CORE_OPS if OPERATORS[op].opsets):
        count = by_depth(depth, quick=4 * (main := is_main(op, dtypes)), standard=ALL if main else 8)
        yield CaseSet(
            op, dtypes, partial(_pairs, style_of(op, dtypes), OPERATORS[op].opsets), count, edition=_EDITION
        )
    yield CaseSet("strided_slice", ("float32",), _slices, by_depth(depth, quick=20), edition=_EDITION)


def case_sets(depth: str) -> Iterator[CaseSet]:
    yield from _of_the_first_families(depth)
    for each in tries_on(_SHAPES, depth, quick=7, others=10, variants=_variants):
        yield replace(each, edition=_EDITION)
    yield from own_cases_with(_of_own, depth, lambda each: each.opsets and each.name not in CORE_OPS)
