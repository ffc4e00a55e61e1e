"""One block of memory that holds a batch's tensors, with poisoned guard bands between them."""

from collections.abc import Sequence

import numpy as np

from opsweep_cases.dtypes import Array

ALIGNMENT = 64
# At least this many bytes on each side of every tensor: a vector of 16 doubles.
GUARD_BYTES = 128
# Reads as NaN in every float type, so a stray read spoils a result.
INPUT_POISON = 0xFF

_COMPARED_AT_ONCE = 1 << 24


class Arena:
    def __init__(self, sizes: Sequence[int], poison: int = INPUT_POISON) -> None:
        """`sizes` are in bytes."""
        self.sizes = np.array(sizes, np.int64)
        slots = (self.sizes + GUARD_BYTES + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
        self.starts = np.cumsum(slots) - slots + GUARD_BYTES
        self.offsets: list[int] = self.starts.tolist()
        total = int(slots.sum()) + GUARD_BYTES
        block = np.full(total + ALIGNMENT, poison, np.uint8)
        skip = -block.ctypes.data % ALIGNMENT
        self.bytes = block[skip : skip + total]

    def damage(self, before: Array, after: Array) -> dict[int, int]:
        """For each tensor in or beside which two images of the arena differ, the first such byte.

        The byte is counted from the tensor's start, so one outside `range(size)` is in a guard band.
        """
        found: dict[int, int] = {}
        for start in range(0, len(before), _COMPARED_AT_ONCE):
            window = slice(start, start + _COMPARED_AT_ONCE)
            if not np.array_equal(before[window].view(np.uint64), after[window].view(np.uint64)):
                changed = np.flatnonzero(before[window] != after[window]) + start
                owners = np.searchsorted(self.starts - GUARD_BYTES // 2, changed, side="right") - 1
                for tensor, first in zip(*np.unique(owners.clip(0), return_index=True), strict=True):
                    found.setdefault(int(tensor), int(changed[first] - self.starts[tensor]))
        return found

    def describe_damage(self, tensor: int, byte: int, name: str) -> str:
        size = int(self.sizes[tensor])
        if byte < 0:
            return f"wrote {-byte} bytes before the start of {name}"
        if byte >= size:
            return f"wrote past the end of {name}, first at byte {byte} of its {size}"
        return f"changed {name}, first at byte {byte} of its {size}"
