"""A batch's inputs in the worker's memory, between guard bands."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from opsweep.arena import Arena
from opsweep_cases.case import Case, Shape
from opsweep_cases.dtypes import Array, numpy_dtype

ReadInto = Callable[[memoryview], None]


class GuardedInputs:
    """Tensors are numbered as they arrive: input 0 of every case, then input 1, and so on."""

    def __init__(self, cases: Sequence[Case], read_into: ReadInto) -> None:
        self._cases = cases
        dtypes = [numpy_dtype(name) for name in cases[0].dtypes]
        tensors = [
            (case.shapes[operand], dtype, case.variant.layouts[operand] if case.variant.layouts else "c")
            for operand, dtype in enumerate(dtypes)
            for case in cases
        ]
        sizes = [
            prod(shape) * dtype.itemsize * (1 + (layout == "strided")) for shape, dtype, layout in tensors
        ]
        self._arena = Arena(sizes)
        memory = memoryview(self._arena.bytes)
        arrays: list[Array] = []
        for (shape, dtype, layout), start, size in zip(tensors, self._arena.offsets, sizes, strict=True):
            if layout == "c":
                read_into(memory[start : start + size])
                arrays.append(np.ndarray(shape, dtype, memory, start))
            else:
                arrays.append(_laid_out(self._arena.bytes[start : start + size].view(dtype), shape, layout))
                plain = np.empty(prod(shape), dtype)
                read_into(memoryview(plain.view(np.uint8)))
                arrays[-1][...] = plain.reshape(shape)
        self._pristine = self._arena.bytes.copy()
        self.by_case = [arrays[number :: len(cases)] for number in range(len(cases))]

    def restore(self) -> None:
        self._arena.bytes[:] = self._pristine

    def damage(self) -> dict[int, str]:
        """What happened to the inputs, by the number of the case that owns them."""
        for number, case in enumerate(self._cases):
            if case.variant.alias is not None:
                tensor = case.variant.alias * len(self._cases) + number
                own = slice(
                    self._arena.starts[tensor], self._arena.starts[tensor] + self._arena.sizes[tensor]
                )
                self._pristine[own] = self._arena.bytes[own]
        found: dict[int, str] = {}
        for tensor, byte in self._arena.damage(self._pristine, self._arena.bytes).items():
            operand, number = divmod(tensor, len(self._cases))
            found.setdefault(number, self._arena.describe_damage(tensor, byte, f"input {operand}"))
        return found


def _laid_out(memory: Array, shape: Shape, layout: str) -> Array:
    """A strided view takes every other element, and leaves poison between them."""
    return memory.reshape(shape, order="F") if layout == "fortran" else memory[::2].reshape(shape)
