"""Runs a batch on a device: one upload, one launch a case, one download, and a check of the guards."""

from collections.abc import Sequence
from functools import partial
from itertools import repeat
from math import prod
from typing import Any, NamedTuple

import numpy as np

from opsweep.arena import GUARD_BYTES, INPUT_POISON, Arena
from opsweep.backend import Answer, Backend, MemoryFault, Result
from opsweep.backends.geometry import contiguous, output_dtype, output_shape
from opsweep_cases.case import Case, Shape
from opsweep_cases.dtypes import Array, numpy_dtype

# Unlike the inputs' poison, or a kernel that copies from one guard band to the next would leave no mark.
OUTPUT_POISON = 0xA5
_SECOND_POISONS = (0x11, 0x5A)
# Through bytes is the quicker way to copy a small array.
_COPIED_AS_BYTES_UP_TO = 1 << 13


class Tensor(NamedTuple):
    """A tensor on the device."""

    buffer: Any  # a pyopencl.Buffer, or the address of a CUDA allocation
    offset: int  # in bytes, from the start of `buffer`
    shape: Shape
    strides: tuple[int, ...]  # in elements
    dtype: str

    @property
    def size(self) -> int:
        return prod(self.shape)

    def strides_within(self, shape: Shape) -> tuple[int, ...]:
        """Its stride along each axis of a shape that it broadcasts to: 0 where it is broadcast."""
        own = [0 if extent == 1 else stride for extent, stride in zip(self.shape, self.strides, strict=True)]
        return (0,) * (len(shape) - len(own)) + tuple(own)


# Twice as quick as calling the class.
_new_tensor = partial(tuple.__new__, Tensor)


class DeviceBackend(Backend):
    def launch(self, case: Case, inputs: Sequence[Tensor], output: Tensor) -> object:
        """Enqueues the kernel for one case, without waiting for it. An empty output comes here too.

        If this returns a NumPy array, that is judged in place of `output`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define launch(case, inputs, output)")

    def _upload(self, image: Array) -> Any:
        """Copies bytes to the device, and gives their `Tensor.buffer`."""
        raise NotImplementedError

    def _download(self, image: Array) -> None:
        """Waits for the launches, and copies back what was last uploaded."""
        raise NotImplementedError

    def run_batch(self, cases: Sequence[Case], inputs: Sequence[Sequence[Array]]) -> list[Result]:
        results = self._run_poisoned(cases, inputs, INPUT_POISON, OUTPUT_POISON)
        # Failures are confirmed alone, which is the time to ask what went wrong.
        if len(cases) == 1 and isinstance(first := results[0], np.ndarray) and first.nbytes < 1 << 26:
            [second] = self._run_poisoned(cases, inputs, *_SECOND_POISONS)
            return [_with_note(first, second) if isinstance(second, np.ndarray) else second]
        return results

    def _run_poisoned(
        self, cases: Sequence[Case], inputs: Sequence[Sequence[Array]], input_poison: int, output_poison: int
    ) -> list[Result]:
        # Tensors are numbered: the inputs of the first case, of the next and so on, and then the outputs.
        arrays = [array for case_inputs in inputs for array in case_inputs]
        arity, input_count = len(cases[0].shapes), len(arrays)
        shapes, dtypes = list(map(output_shape, cases)), list(map(output_dtype, cases))
        sizes = [prod(shape) * numpy_dtype(name).itemsize for shape, name in zip(shapes, dtypes, strict=True)]
        arena = Arena([*map(_span, arrays), *sizes], input_poison)
        arena.bytes[arena.offsets[input_count] - GUARD_BYTES // 2 :] = output_poison
        strides = _place(arrays, arena) + [contiguous(shape).strides for shape in shapes]
        outputs = [
            input_count + number if case.variant.alias is None else number * arity + case.variant.alias
            for number, case in enumerate(cases)
        ]
        arena.seal(outputs)
        buffer = self._upload(arena.bytes)
        every_shape = [array.shape for array in arrays] + shapes
        every_dtype = [*cases[0].dtypes] * len(cases) + dtypes
        tensors = list(
            map(_new_tensor, zip(repeat(buffer), arena.offsets, every_shape, strides, every_dtype))
        )

        results: list[Result] = []
        for number, case in enumerate(cases):
            output = tensors[outputs[number]]
            try:
                result = self.launch(case, tensors[number * arity : (number + 1) * arity], output)
                if not isinstance(result, np.ndarray):
                    # A view, which the download fills.
                    result = np.ndarray(output.shape, numpy_dtype(output.dtype), arena.bytes, output.offset)
                results.append(result)
            except Exception as error:
                results.append(error)
        self._download(arena.bytes)
        for tensor, message in arena.damage().items():
            number, operand = divmod(tensor, arity) if tensor < input_count else (tensor - input_count, None)
            results[number] = MemoryFault(
                message.format("the output" if operand is None else f"input {operand}")
            )
        return results


def _span(array: Array) -> int:
    """The bytes from an array's first element to the end of its last."""
    if array.flags.c_contiguous:
        return array.nbytes
    return array.itemsize + sum(
        (extent - 1) * stride for extent, stride in zip(array.shape, array.strides, strict=True)
    )


def _place(arrays: Sequence[Array], arena: Arena) -> list[tuple[int, ...]]:
    """Copies each array to its place in the arena, and gives its strides in elements."""
    memory = arena.bytes.data
    strides = []
    for array, offset in zip(arrays, arena.offsets, strict=False):
        is_dense = array.flags.c_contiguous
        if is_dense and (size := array.nbytes) <= _COPIED_AS_BYTES_UP_TO:
            memory[offset : offset + size] = array.tobytes()
        else:
            np.ndarray(array.shape, array.dtype, memory, offset, array.strides)[...] = array
        strides.append(
            contiguous(array.shape).strides if is_dense else tuple(s // array.itemsize for s in array.strides)
        )
    return strides


def _with_note(first: Array, second: Array) -> Array | Answer:
    """Two runs that differ only in their poison show which elements depend on it."""
    one, other = (
        np.ascontiguousarray(run).view(np.uint8).reshape(-1, first.itemsize) for run in (first, second)
    )
    differs = (one != other).any(axis=1)
    unwritten = (one == OUTPUT_POISON).all(axis=1) & (other == _SECOND_POISONS[1]).all(axis=1)
    notes = [
        f"{np.count_nonzero(affected):,} of them {fate}"
        for affected, fate in (
            (unwritten, "were never written"),
            (differs & ~unwritten, "changed when only the bytes outside the inputs did: a stray read"),
        )
        if affected.any()
    ]
    return Answer(first, note="; ".join(notes)) if notes else first
