"""The families of cases. Each is a function of the depth, beside a docstring that says what it is for."""

from collections.abc import Callable, Iterator
from functools import partial

from opsweep_cases.case_set import CaseSet
from opsweep_cases.definition import Operator
from opsweep_cases.families import (
    arithmetic_add,
    big,
    broadcast,
    chains,
    empty,
    laplacian,
    opsets,
    pixelwise_mul,
    prelu,
    slice_axes,
    slice_bounds,
    slice_masks,
    slice_regressions,
    values,
    variants,
    vector_tails,
)
from opsweep_cases.families.graphs import GRAPH_FAMILIES as GRAPH_FAMILIES
from opsweep_cases.operators import OPERATORS


def _own_case_sets(kind: str, depth: str) -> Iterator[CaseSet]:
    """Those that the definitions of one kind list themselves."""
    return (
        each for operator in OPERATORS.values() if operator.kind == kind for each in operator.case_sets(depth)
    )


FAMILIES: dict[str, Callable[[str], Iterator[CaseSet]]] = {
    "broadcast": broadcast.case_sets,
    "prelu": prelu.case_sets,
    "slice_masks": slice_masks.case_sets,
    "slice_bounds": slice_bounds.case_sets,
    "slice_axes": slice_axes.case_sets,
    "slice_regressions": slice_regressions.case_sets,
    "pixelwise_mul": pixelwise_mul.case_sets,
    "arithmetic_add": arithmetic_add.case_sets,
    "laplacian": laplacian.case_sets,
    **{
        each.kind: partial(_own_case_sets, each.kind)
        for each in OPERATORS.values()
        if type(each).case_sets is not Operator.case_sets
    },
    "vector_tails": vector_tails.case_sets,
    "values": values.case_sets,
    "empty": empty.case_sets,
    "chains": chains.case_sets,
    **GRAPH_FAMILIES,
    "constants": variants.constants,
    "reruns": variants.reruns,
    "opsets": opsets.case_sets,
    "layouts": variants.layouts,
    "aliasing": variants.aliasing,
    "big": big.case_sets,
    "large": big.large_case_sets,
}
