"""A batch's inputs in the worker's memory, between guard bands."""

from collections.abc import Callable, Sequence
from itertools import repeat
from math import prod
from typing import Any

import numpy as np

from opsweep.arena import INPUT_POISON, Arena
from opsweep_cases.case import PLAIN, Case, Shape
from opsweep_cases.dtypes import Array, numpy_dtype

ReadInto = Callable[[memoryview], int]

_view: Callable[[Shape, np.dtype[Any], Array, int], Array] = np.ndarray


class GuardedInputs:
    """Tensors are numbered as they arrive: input 0 of every case, then input 1, and so on."""

    def __init__(self, cases: Sequence[Case], read_into: ReadInto) -> None:
        self._cases = cases
        shapes = [case.shapes[operand] for operand in range(len(cases[0].dtypes)) for case in cases]
        dtypes = [dtype for dtype in map(numpy_dtype, cases[0].dtypes) for _ in cases]
        sizes = [prod(shape) * dtype.itemsize for shape, dtype in zip(shapes, dtypes, strict=True)]
        variants = {number: case.variant for number, case in enumerate(cases) if case.variant is not PLAIN}
        layouts = {
            operand * len(cases) + number: layout
            for number, variant in variants.items()
            for operand, layout in enumerate(variant.layouts)
            if layout != "c"
        }
        spans = sizes.copy()
        for tensor, layout in layouts.items():
            spans[tensor] *= 2 if layout == "strided" else 1
        self._arena = arena = Arena(spans)
        memory = arena.bytes.data
        targets = [memory[start : start + size] for start, size in zip(arena.offsets, sizes, strict=True)]
        if sum(map(read_into, targets)) != sum(sizes):
            raise SystemExit("the pipe closed in the middle of a batch")
        arrays = list(map(_view, shapes, dtypes, repeat(arena.bytes), arena.offsets))
        for tensor, layout in layouts.items():
            arrays[tensor] = _laid_out(arrays[tensor].copy(), arena.tensor(tensor), layout)
        aliases = [(number, variant.alias) for number, variant in variants.items()]
        arena.seal({alias * len(cases) + number for number, alias in aliases if alias is not None})
        self.by_case = [arrays[number :: len(cases)] for number in range(len(cases))]

    def damage(self) -> dict[int, str]:
        """What happened to the inputs, by the number of the case that owns them."""
        found: dict[int, str] = {}
        for tensor, message in self._arena.damage().items():
            operand, number = divmod(tensor, len(self._cases))
            found.setdefault(number, message.format(f"input {operand}"))
        return found


def _laid_out(values: Array, memory: Array, layout: str) -> Array:
    """A strided view takes every other element, and leaves poison between them."""
    memory[:] = INPUT_POISON
    flat = memory.view(values.dtype)
    view = flat.reshape(values.shape, order="F") if layout == "fortran" else flat[::2].reshape(values.shape)
    view[...] = values
    return view
