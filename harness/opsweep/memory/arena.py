"""One block of memory that holds a batch's tensors, with poisoned guard bands between them."""

import zlib
from collections.abc import Collection, Sequence

import numpy as np

from opsweep_cases.dtypes import Array

ALIGNMENT = 64
# At least this many bytes on each side of every tensor: a vector of 16 doubles.
GUARD_BYTES = 128
# Reads as NaN in every float type, so a stray read spoils a result.
INPUT_POISON = 0xFF

_COPIED_UP_TO = 1 << 26


class Arena:
    def __init__(self, sizes: Sequence[int] | Array, poison: int | None = INPUT_POISON) -> None:
        """`sizes` are in bytes. Without a poison, the caller fills it."""
        self.sizes = np.array(sizes, np.int64)
        slots = (self.sizes + GUARD_BYTES + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
        self.starts = np.cumsum(slots) - slots + GUARD_BYTES
        self.offsets: list[int] = self.starts.tolist()
        total = int(slots.sum()) + GUARD_BYTES
        block = np.empty(total + ALIGNMENT, np.uint8)
        skip = -block.ctypes.data % ALIGNMENT
        self.bytes = block[skip : skip + total]
        if poison is not None:
            self.bytes.fill(poison)
        self._writable: Collection[int] = ()
        self._copy: bytearray | None = None
        self._fingerprints: list[tuple[Array, int, Array]] = []

    def tensor(self, number: int) -> Array:
        return self.bytes[self.offsets[number] : self.offsets[number] + self.sizes[number]]

    def seal(self, writable: Collection[int] = ()) -> None:
        """Remembers what the arena holds, except in the tensors that may be written."""
        self._writable = set(writable)
        if len(self.bytes) <= _COPIED_UP_TO:
            self._copy = bytearray(self.bytes.data)
        else:
            self._fingerprints = list(map(self._fingerprint, range(len(self.offsets))))

    def _fingerprint(self, number: int) -> tuple[Array, int, Array]:
        """A tensor's two guard bands, and a checksum in place of a copy of what lies between."""
        start, stop = self.offsets[number], self.offsets[number] + self.sizes[number]
        checksum = 0 if number in self._writable else zlib.crc32(self.tensor(number).data)
        return (
            self.bytes[start - GUARD_BYTES : start].copy(),
            checksum,
            self.bytes[stop : stop + GUARD_BYTES].copy(),
        )

    def damage(self) -> dict[int, str]:
        """What was done in or beside each tensor since `seal`, with {} in place of the tensor's name."""
        return self._damage_by_fingerprint() if self._copy is None else self._damage_by_copy(self._copy)

    def _damage_by_copy(self, copy: bytearray) -> dict[int, str]:
        before, now, writable = memoryview(copy), self.bytes.data, list(self._writable)
        if writable:
            starts = self.starts[writable]
            for own in map(slice, starts.tolist(), (starts + self.sizes[writable]).tolist()):
                before[own] = now[own]
        if copy == now:
            return {}
        changed = np.flatnonzero(np.frombuffer(copy, np.uint8) != self.bytes)
        owners = (np.searchsorted(self.starts - GUARD_BYTES // 2, changed, side="right") - 1).clip(0)
        return {
            int(number): self._describe(number, int(changed[first]) - self.offsets[number])
            for number, first in zip(*np.unique(owners, return_index=True), strict=True)
        }

    def _damage_by_fingerprint(self) -> dict[int, str]:
        found = {}
        for number, (lower, checksum, upper) in enumerate(self._fingerprints):
            now_lower, now_checksum, now_upper = self._fingerprint(number)
            if (lower != now_lower).any():
                found[number] = self._describe(number, int(np.argmax(lower != now_lower)) - GUARD_BYTES)
            elif checksum != now_checksum:
                found[number] = "changed {}"
            elif (upper != now_upper).any():
                found[number] = self._describe(
                    number, int(np.argmax(upper != now_upper) + self.sizes[number])
                )
        return found

    def _describe(self, number: int, byte: int) -> str:
        size = int(self.sizes[number])
        if byte < 0:
            return f"wrote {-byte} bytes before the start of {{}}"
        verb = "wrote past the end of" if byte >= size else "changed"
        return f"{verb} {{}}, first at byte {byte} of its {size}"
