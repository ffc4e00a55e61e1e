"""A batch's inputs in the worker's memory, between guard bands."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import chain, repeat
from math import prod
from typing import Any

import numpy as np

from opsweep.memory.arena import INPUT_POISON, Arena
from opsweep_cases.case import PLAIN, Case, Shape
from opsweep_cases.dtypes import Array, numpy_dtype

ReadInto = Callable[[memoryview], int]

view_of: Callable[[Shape, np.dtype[Any], memoryview, int], Array] = np.ndarray


class GuardedInputs:
    """Tensors are numbered as they arrive: input 0 of every case, then input 1, and so on."""

    def __init__(self, cases: Sequence[Case], read_into: ReadInto) -> None:
        self._count = count = len(cases)
        self._dtypes = list(map(numpy_dtype, cases[0].dtypes))
        self.shapes, elements = _tensors_of(tuple([case.shapes for case in cases]))
        sizes = elements * np.repeat([dtype.itemsize for dtype in self._dtypes], count)
        variants = [(number, case.variant) for number, case in enumerate(cases) if case.variant is not PLAIN]
        # By the number of a case, the tensor that takes its output.
        self.aliases = {n: variant.alias * count + n for n, variant in variants if variant.alias is not None}
        layouts = {
            operand * count + number: layout
            for number, variant in variants
            for operand, layout in enumerate(variant.layouts)
            if layout != "c"
        }
        spans = sizes.copy()
        spans[[tensor for tensor, layout in layouts.items() if layout == "strided"]] *= 2
        self.arena = arena = Arena(spans)
        places = map(slice, arena.offsets, (arena.starts + sizes).tolist())
        if sum(map(read_into, map(arena.bytes.data.__getitem__, places))) != sizes.sum():
            raise SystemExit("the pipe closed in the middle of a batch")
        # The tensors that are not dense and in C order.
        self.laid_out = {tensor: self._lay_out(tensor, layout) for tensor, layout in layouts.items()}
        self._is_lent = False

    @classmethod
    def of(cls, cases: Sequence[Case], inputs: Sequence[Sequence[Array]]) -> "GuardedInputs":
        arrays = (array for column in zip(*inputs, strict=True) for array in column)

        def read_into(target: memoryview) -> int:
            target[:] = np.ascontiguousarray(next(arrays)).reshape(-1).view(np.uint8).data
            return len(target)

        return cls(cases, read_into)

    def _lay_out(self, tensor: int, layout: str) -> Array:
        """A strided view takes every other element, and leaves poison between them."""
        shape, memory = self.shapes[tensor], self.arena.tensor(tensor)
        flat = memory.view(self._dtypes[tensor // self._count])
        values = flat[: prod(shape)].reshape(shape).copy()
        memory[:] = INPUT_POISON
        view = flat.reshape(shape, order="F") if layout == "fortran" else flat[::2].reshape(shape)
        view[...] = values
        return view

    @cached_property
    def by_case(self) -> list[list[Array]]:
        """From here on, the inputs are within the backend's reach."""
        self.arena.seal(self.aliases.values())
        self._is_lent = True
        dtypes = [dtype for dtype in self._dtypes for _ in range(self._count)]
        arrays = list(map(view_of, self.shapes, dtypes, repeat(self.arena.bytes.data), self.arena.offsets))
        for tensor, view in self.laid_out.items():
            arrays[tensor] = view
        columns = [arrays[start : start + self._count] for start in range(0, len(arrays), self._count)]
        return list(map(list, zip(*columns, strict=True)))

    def damage(self) -> dict[int, str]:
        """What happened to the inputs, by the number of the case that owns them."""
        found: dict[int, str] = {}
        for tensor, message in self.arena.damage().items() if self._is_lent else ():
            operand, number = divmod(tensor, self._count)
            found.setdefault(number, message.format(f"input {operand}"))
        return found


@lru_cache(maxsize=1)
def _tensors_of(shapes_by_case: tuple[tuple[Shape, ...], ...]) -> tuple[list[Shape], Array]:
    """Each tensor's shape, and its number of elements."""
    shapes = list(chain.from_iterable(zip(*shapes_by_case, strict=True)))
    return shapes, np.fromiter(map(prod, shapes), np.int64, len(shapes))
