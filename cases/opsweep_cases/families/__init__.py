"""The families of cases. Each is a function of the depth, beside a docstring that says what it is for."""

from collections.abc import Callable, Iterator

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
from opsweep_cases.families.block import Block

# A known-failures file names cases by their places in these lists. So a release that changes a list must
# raise this number, and still be able to list each earlier edition.
EDITION = 1

FAMILIES: dict[str, Callable[[str], Iterator[Block]]] = {
    "broadcast": broadcast.blocks,
    "prelu": prelu.blocks,
    "slice_masks": slice_masks.blocks,
    "slice_bounds": slice_bounds.blocks,
    "slice_axes": slice_axes.blocks,
    "slice_regressions": slice_regressions.blocks,
    "pixelwise_mul": pixelwise_mul.blocks,
    "arithmetic_add": arithmetic_add.blocks,
    "laplacian": laplacian.blocks,
    "vector_tails": vector_tails.blocks,
    "values": values.blocks,
    "empty": empty.blocks,
    "chains": chains.blocks,
    "constants": variants.constants,
    "reruns": variants.reruns,
    "layouts": variants.layouts,
    "aliasing": variants.aliasing,
    "big": big.blocks,
    "large": big.large_blocks,
}
