"""References that work on whole tensors, a case at a time: an output element may read many inputs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from opsweep_references.accuracy import Interval
from opsweep_references.conventions import InForce
from opsweep_references.expected import Expected
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Params, Plan, Reference, Shapes


class Computed(Reference):
    """Define `output_shape`, `result` and `sources`; and `intervals`, unless only one result is right."""

    is_copy = False

    def gives_indices(self, params: Params) -> bool:
        return False

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        raise NotImplementedError

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterable[Interval]:
        return ()

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        """As `Expected.operands`."""
        return [self.result(inputs, params, conventions)]

    def expect(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array | None = None
    ) -> Expected:
        shape = self.output_shape(tuple(values.shape for values in inputs), params, conventions)
        return _OfTensors(self, (inputs, params, conventions), prod(shape), at)

    def plan(self, shapes: Sequence[Shapes], params: Sequence[Params], conventions: InForce) -> Plan:
        outputs = [self.output_shape(*each, conventions) for each in zip(shapes, params, strict=True)]
        return _Plan(shapes, params, outputs)


class _OfTensors(Expected):
    def __init__(
        self, reference: Computed, case: tuple[Sequence[Array], Params, InForce], size: int, at: Array | None
    ) -> None:
        self._reference, self._case, self._at = reference, case, at
        self.size = size if at is None else len(at)
        self.is_copy, self.is_index = reference.is_copy, reference.gives_indices(case[1])

    def _part(self, values: Array) -> Array:
        return values.ravel() if self._at is None else values.ravel()[self._at]

    @property
    def operands(self) -> list[Array]:
        with np.errstate(all="ignore"):
            return list(map(self._part, self._reference.operands(*self._case)))

    def only(self, positions: Array) -> Expected:
        return _OfTensors(
            self._reference, self._case, 0, positions if self._at is None else self._at[positions]
        )

    def _nominal(self) -> Array:
        return self._part(self._reference.result(*self._case))

    def _intervals(self) -> Iterable[Interval]:
        return [(self._part(low), self._part(high)) for low, high in self._reference.intervals(*self._case)]


@dataclass
class _Plan:
    input_shapes: Sequence[Shapes]
    params: Sequence[Params]
    shapes: list[Shape]

    def pieces(
        self,
        reference: Computed,
        numbers: Sequence[int],
        columns: Sequence[Array],
        starts: Sequence[Array],
        conventions: InForce,
    ) -> Iterator[Expected]:
        for number in numbers:
            if size := prod(self.shapes[number]):
                inputs = [
                    column[own[number] : own[number + 1]].reshape(shape)
                    for column, own, shape in zip(columns, starts, self.input_shapes[number], strict=True)
                ]
                yield _OfTensors(reference, (inputs, self.params[number], conventions), size, None)
