"""Runs a batch on a device: one upload, one launch a case, one download, and a check of the guards."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from opsweep.backend import Answer, Backend, MemoryFault, Result
from opsweep.backends.device.layout import BatchLayout
from opsweep.backends.device.tensor import Tensor as Tensor
from opsweep.memory.arena import INPUT_POISON
from opsweep.memory.guarded_inputs import GuardedInputs
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

# Unlike the inputs' poison, or a kernel that copies from one guard band to the next would leave no mark.
OUTPUT_POISON = 0xA5
_SECOND_POISONS = (0x11, 0x5A)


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

    def _round_trip(self, cases: Sequence[Case], layout: BatchLayout) -> dict[int, Result]:
        """Gives what `_launch_all` does."""
        results = self._launch_all(cases, layout, self._upload(layout.arena.bytes))
        self._download(layout.arena.bytes)
        return results

    def _launch_all(self, cases: Sequence[Case], layout: BatchLayout, buffer: Any) -> dict[int, Result]:
        """Gives, by case number, the results that are not to be read from the device."""
        return self._launch_each(cases, layout.tensors(buffer))

    def _launch_each(
        self, cases: Sequence[Case], tensors: Iterable[tuple[list[Tensor], Tensor]]
    ) -> dict[int, Result]:
        results: dict[int, Result] = {}
        for number, (case, (inputs, output)) in enumerate(zip(cases, tensors, strict=True)):
            try:
                returned = self.launch(case, inputs, output)
                if isinstance(returned, np.ndarray):
                    results[number] = returned
            except Exception as error:
                results[number] = error
        return results

    def run_batch(self, cases: Sequence[Case], inputs: Sequence[Sequence[Array]]) -> list[Result]:
        return self._run_on_device(cases, GuardedInputs.of(cases, inputs))

    def _run_guarded(self, cases: Sequence[Case], inputs: GuardedInputs) -> Iterable[Result]:
        is_ours = getattr(self.run_batch, "__func__", None) is DeviceBackend.run_batch
        return self._run_on_device(cases, inputs) if is_ours else super()._run_guarded(cases, inputs)

    def _run_on_device(self, cases: Sequence[Case], inputs: GuardedInputs) -> list[Result]:
        results = self._run_poisoned(cases, inputs, INPUT_POISON, OUTPUT_POISON)
        # Failures are confirmed alone, which is the time to ask what went wrong.
        if len(cases) == 1 and isinstance(first := results[0], np.ndarray) and first.nbytes < 1 << 26:
            [second] = self._run_poisoned(cases, inputs, *_SECOND_POISONS)
            return [_with_note(first, second) if isinstance(second, np.ndarray) else second]
        return results

    def _run_poisoned(
        self, cases: Sequence[Case], inputs: GuardedInputs, input_poison: int, output_poison: int
    ) -> list[Result]:
        layout = BatchLayout(cases, inputs)
        layout.fill(input_poison, output_poison)
        others = self._round_trip(cases, layout)
        results: list[Result] = [*layout.output_views()]
        for number, result in others.items():
            results[number] = result
        for number, message in layout.damage().items():
            results[number] = MemoryFault(message)
        return results


def _with_note(first: Array, second: Array) -> Array | Answer:
    """Two runs that differ only in their poison show which elements depend on it."""
    one, other = (
        np.ascontiguousarray(run).view(np.uint8).reshape(-1, first.itemsize) for run in (first, second)
    )
    if np.array_equal(one, other):
        return first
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
