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
        memory = self._arena.bytes.data
        arrays: list[Array] = []
        for (shape, dtype, layout), start, size in zip(tensors, self._arena.offsets, sizes, strict=True):
            if layout == "c":
                read_into(memory[start : start + size])
                arrays.append(np.ndarray(shape, dtype, memory, start))
            else:
                arrays.append(_laid_out(self._arena.bytes[start : start + size].view(dtype), shape, layout))
                plain = np.empty(prod(shape), dtype)
                read_into(plain.view(np.uint8).data)
                arrays[-1][...] = plain.reshape(shape)
        aliases = [(number, case.variant.alias) for number, case in enumerate(cases)]
        self._arena.seal({alias * len(cases) + number for number, alias in aliases if alias is not None})
        self.by_case = [arrays[number :: len(cases)] for number in range(len(cases))]

    def damage(self) -> dict[int, str]:
        """What happened to the inputs, by the number of the case that owns them."""
        found: dict[int, str] = {}
        for tensor, message in self._arena.damage().items():
            operand, number = divmod(tensor, len(self._cases))
            found.setdefault(number, message.format(f"input {operand}"))
        return found


def _laid_out(memory: Array, shape: Shape, layout: str) -> Array:
    """A strided view takes every other element, and leaves poison between them."""
    return memory.reshape(shape, order="F") if layout == "fortran" else memory[::2].reshape(shape)
