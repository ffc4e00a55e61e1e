"""The families of cases. Each is a function of the depth, beside a docstring that says what it is for."""

from collections.abc import Callable, Iterator

from opsweep_cases.case_set import CaseSet
from opsweep_cases.families import (
    arithmetic_add,
    big,
    broadcast,
    chains,
    empty,
    laplacian,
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

# A known-failures file names cases by their places in these lists. So a release that changes a list must
# raise this number, and still be able to list each earlier edition.
EDITION = 1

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
    "vector_tails": vector_tails.case_sets,
    "values": values.case_sets,
    "empty": empty.case_sets,
    "chains": chains.case_sets,
    "constants": variants.constants,
    "reruns": variants.reruns,
    "layouts": variants.layouts,
    "aliasing": variants.aliasing,
    "big": big.case_sets,
    "large": big.large_case_sets,
}
