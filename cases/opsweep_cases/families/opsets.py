"""Each version of an operator in ONNX: catches a kernel or an importer that an engine keeps for one alone."""

from collections.abc import Iterator
from dataclasses import replace

from opsweep_cases.case import Variant
from opsweep_cases.case_set import CaseSet
from opsweep_cases.definition import Operator, Shapes, Values
from opsweep_cases.families.tries import tries_on

_SHAPES = ((5,), (3, 17), (4, 4), (2, 3, 4), (2, 1, 9, 3))
_EDITION = 3


def _variants(operator: Operator, shapes: Shapes, params: Values) -> Iterator[Variant]:
    least = operator.least_opset(shapes, params)
    return (Variant(opset=opset) for opset in operator.opsets if opset >= least)


def case_sets(depth: str) -> Iterator[CaseSet]:
    for each in tries_on(_SHAPES, depth, quick=16, others=10, variants=_variants):
        yield replace(each, edition=_EDITION)
