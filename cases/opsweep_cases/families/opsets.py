"""Each version of an operator in ONNX: catches a kernel or an importer that an engine keeps for one alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from opsweep_cases.case import Variant
from opsweep_cases.case_set import CaseSet, LazyConfigurations, by_depth
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import Operator, Shapes, Values
from opsweep_cases.families.tries import tries_on
from opsweep_cases.operators import OPERATORS

_SHAPES = ((5,), (3, 17), (4, 4), (2, 3, 4), (2, 1, 9, 3))
_EDITION = 3


def _variants(
    operator: Operator, shapes: Shapes, params: Values, data: str = "ordinary"
) -> Iterator[Variant]:
    least = max(operator.least_opset(shapes, params), operator.since.get(data, 0))
    return (Variant(opset=opset) for opset in operator.opsets if opset >= least)


def _opsets_in_turn(
    operator: Operator, candidates: Callable[[], Sequence[Configuration]]
) -> Sequence[Configuration]:
    def make(place: int) -> Configuration:
        own = listed[place]
        variants = list(_variants(operator, own.shapes, own.params, own.data)) or [own.variant]
        variant = replace(own.variant, opset=variants[place % len(variants)].opset)
        return operator.configuration(*own.shapes, params=own.params, data=own.data, variant=variant)

    listed = candidates()
    return LazyConfigurations(range(len(listed)), make)


def case_sets(depth: str) -> Iterator[CaseSet]:
    for each in tries_on(_SHAPES, depth, quick=16, others=10, variants=_variants):
        yield replace(each, edition=_EDITION)
    # An old kernel's faults lie in its parameters, which only an operator's own family crosses.
    for operator in OPERATORS.values():
        for own in operator.case_sets(depth) if operator.opsets else ():
            if own.dtypes == operator.main_signature:
                count = min(own.count, by_depth(depth, quick=2, standard=100, full=2000))
                candidates = partial(_opsets_in_turn, operator, own.candidates)
                yield replace(own, candidates=candidates, count=count, edition=_EDITION)
