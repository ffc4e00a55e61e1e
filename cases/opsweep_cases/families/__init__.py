"""The families of cases. Each module's `blocks(depth)` lists one, and its docstring says what for."""

from collections.abc import Callable, Iterator

from opsweep_cases.families import (
    arithmetic_add,
    broadcast,
    laplacian,
    pixelwise_mul,
    prelu,
    slice_bounds,
    slice_masks,
    slice_regressions,
)
from opsweep_cases.families.block import Block

FAMILIES: dict[str, Callable[[str], Iterator[Block]]] = {
    "broadcast": broadcast.blocks,
    "prelu": prelu.blocks,
    "slice_masks": slice_masks.blocks,
    "slice_bounds": slice_bounds.blocks,
    "slice_regressions": slice_regressions.blocks,
    "pixelwise_mul": pixelwise_mul.blocks,
    "arithmetic_add": arithmetic_add.blocks,
    "laplacian": laplacian.blocks,
}
