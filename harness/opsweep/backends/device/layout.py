"""The block of memory that goes to a device and comes back: a batch's inputs, and then its outputs."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat
from math import prod
from typing import Any

import numpy as np

from opsweep.backends.device.tensor import Tensor
from opsweep.backends.geometry import contiguous
from opsweep.memory.arena import GUARD_BYTES, INPUT_POISON, Arena
from opsweep.memory.guarded_inputs import GuardedInputs, view_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array, numpy_dtype
from opsweep_cases.operators import OPERATORS, output_dtype, output_shape

# A larger arena is sealed beforehand: to describe damage afterwards takes two more copies of it.
_REFILLED_UP_TO = 1 << 26

# Twice as quick as calling the class.
_new_tensor = partial(tuple.__new__, Tensor)


class BatchLayout:
    """Tensors are numbered as in GuardedInputs, and the outputs follow."""

    def __init__(self, cases: Sequence[Case], inputs: GuardedInputs) -> None:
        self.inputs = inputs
        self.input_count = len(inputs.shapes)
        self._input_dtypes = cases[0].dtypes
        self.memo = _memo_for(cases)
        if "outputs" not in self.memo:
            shapes = list(map(output_shape, cases))
            self.memo["outputs"] = shapes, np.array(list(map(prod, shapes)), np.int64)
        self._output_shapes, elements = self.memo["outputs"]
        has_choice = OPERATORS[cases[0].op].mixes_output_dtypes
        self.output_dtypes = (
            list(map(output_dtype, cases)) if has_choice else [output_dtype(cases[0])] * len(cases)
        )
        self._output_types = list(map(numpy_dtype, self.output_dtypes))
        sizes = elements * [dtype.itemsize for dtype in self._output_types]
        self.shapes = inputs.shapes + self._output_shapes
        self.arena = Arena(np.concatenate((inputs.arena.sizes, sizes)), poison=None)
        self._border = self.arena.offsets[self.input_count] - GUARD_BYTES // 2
        # The tensor that takes each case's output.
        self.outputs = list(range(self.input_count, len(self.shapes)))
        for number, tensor in inputs.aliases.items():
            self.outputs[number] = tensor

    def fill(self, input_poison: int, output_poison: int) -> None:
        self._poisons = input_poison, output_poison
        # Most batches do no damage, which shows without a copy of the arena.
        self._is_sealed = input_poison != INPUT_POISON or len(self.arena.bytes) > _REFILLED_UP_TO
        self._fill(input_poison, output_poison)
        if self._is_sealed:
            self.arena.seal(self.outputs)

    def _fill(self, input_poison: int, output_poison: int) -> None:
        image, border = self.arena.bytes, self._border
        image[border:] = output_poison
        if input_poison == INPUT_POISON:
            image[:border] = self.inputs.arena.bytes[:border]
        else:
            image[:border] = input_poison
            arrays = [array for column in zip(*self.inputs.by_case, strict=True) for array in column]
            for array, offset in zip(arrays, self.arena.offsets, strict=False):
                np.ndarray(array.shape, array.dtype, image, offset, array.strides)[...] = array

    def tensors(self, buffer: Any) -> Iterator[tuple[list[Tensor], Tensor]]:
        """Each case's inputs and output."""
        strides = [contiguous(shape).strides for shape in self.shapes]
        for tensor, view in self.inputs.laid_out.items():
            if not view.flags.c_contiguous:
                strides[tensor] = tuple(stride // view.itemsize for stride in view.strides)
        dtypes = [name for name in self._input_dtypes for _ in self.outputs] + self.output_dtypes
        tensors = list(
            map(_new_tensor, zip(repeat(buffer), self.arena.offsets, self.shapes, strides, dtypes))
        )
        for number, output in enumerate(self.outputs):
            yield tensors[number : self.input_count : len(self.outputs)], tensors[output]

    def output_views(self) -> Iterator[Array]:
        offsets = map(self.arena.offsets.__getitem__, self.outputs)
        return map(view_of, self._output_shapes, self._output_types, repeat(self.arena.bytes.data), offsets)

    def damage(self) -> dict[int, str]:
        """By the number of the case in or beside whose tensors it lies."""
        if not self._is_sealed:
            if self._is_intact():
                return {}
            returned = self.arena.bytes.copy()
            self._fill(*self._poisons)
            self.arena.seal(self.outputs)
            self.arena.bytes[:] = returned
        found = {}
        for tensor, message in self.arena.damage().items():
            operand, number = divmod(tensor, len(self.outputs))
            found[number] = message.format(f"input {operand}" if tensor < self.input_count else "the output")
        return found

    def _is_intact(self) -> bool:
        """Whether only the outputs' own places were written."""
        image, border = self.arena.bytes, self._border
        starts, sizes = self.arena.starts[self.input_count :], self.arena.sizes[self.input_count :]
        # A band at each end covers a gap between outputs, since none is twice as long.
        band_starts = np.concatenate((starts + sizes, starts[1:] - GUARD_BYTES, [len(image) - GUARD_BYTES]))
        bands = np.ndarray(len(image) - GUARD_BYTES + 1, f"V{GUARD_BYTES}", image.data, strides=(1,))
        guards = image[border : starts[0]].tobytes() + bands[band_starts].tobytes()
        return guards == bytes([self._poisons[1]]) * len(guards) and np.array_equal(
            image[:border].view(np.uint64), self.inputs.arena.bytes[:border].view(np.uint64)
        )


class _Memo(dict[object, Any]):
    """For whatever a list of configurations settles. The next batch may well list the same ones."""

    configurations: object = None


_last_memo = _Memo()


def _memo_for(cases: Sequence[Case]) -> _Memo:
    # Not by id: a case that is made by hand may have any.
    configurations = (
        OPERATORS[cases[0].op].configured_as,
        [(case.shapes, case.params, case.variant) for case in cases],
    )
    if configurations != _last_memo.configurations:
        _last_memo.clear()
        _last_memo.configurations = configurations
    return _last_memo
