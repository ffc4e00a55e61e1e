"""What the judge, the element view, the reproducer and the diagnosis ask of an operator's reference.

by_element.py and computed.py have the kinds that a reference is one of.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from opsweep_references.conventions import InForce
from opsweep_references.expected import Expected
from opsweep_references.reads import Array, Shape

Params = Mapping[str, Any]
Shapes = tuple[Shape, ...]
SWAPPED = "operands swapped"


class Mistake(NamedTuple):
    """A way in which kernels get an operator wrong. A diagnosis says `text` if it fits every run."""

    text: str
    fits: Callable[[Sequence[Array], Array], bool]  # a run's inputs, and its flat output
    is_plain: bool = False  # it shows even where the wrong elements are all alike


class Plan(Protocol):
    """What the shapes and params of a batch's cases settle."""

    shapes: list[Shape]  # of the outputs

    def pieces(
        self,
        reference: Any,
        numbers: Sequence[int],
        columns: Sequence[Array],
        starts: Sequence[Array],
        conventions: InForce,
    ) -> Iterator[Expected]:
        """Some of the cases' outputs, end to end. Input k of case n starts at `columns[k][starts[k][n]]`."""


class Reference:
    """Inputs come in their shapes, and outputs go flat."""

    name: str

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        """This and the shape are derived apart from the definition's, and a test compares the two."""
        return dtypes[0]

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        raise NotImplementedError

    def expect(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array | None = None
    ) -> Expected:
        """All of the output, or some ascending positions in it."""
        raise NotImplementedError

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        """For each input, and then each of these positions, the flat indices that the output reads there."""
        raise NotImplementedError

    def mistakes(self, dtypes: Sequence[str], params: Params, conventions: InForce) -> Iterable[Mistake]:
        """The simplest first. A parameter ignored, or taken for another of its choices, needs none."""
        return ()

    def plan(self, shapes: Sequence[Shapes], params: Sequence[Params], conventions: InForce) -> Plan:
        raise NotImplementedError

    def plan_key(self, conventions: InForce) -> Hashable:
        """Batches of the same configurations share a plan only if these are equal."""
        return self, tuple(conventions.items())

    def accepts(self, inputs: Sequence[Array], params: Params, conventions: InForce, actual: Array) -> bool:
        return not self.expect(inputs, params, conventions).wrong(actual).size

    def as_mistake(
        self, text: str, params: Params, conventions: InForce, *, is_plain: bool = False
    ) -> Mistake:
        """This reference's answer, where another operator's or that of other params was due."""
        return Mistake(
            text, lambda inputs, actual: self.accepts(inputs, params, conventions, actual), is_plain
        )

    def gave_instead(
        self, text: str, params: Params, conventions: InForce, compute: Callable[..., Array]
    ) -> Mistake:
        """What `compute` makes of the inputs. Where that is right, any right value will do."""

        def fits(inputs: Sequence[Array], actual: Array) -> bool:
            expected, other = self.expect(inputs, params, conventions), np.ravel(compute(*inputs))
            wrong = expected.wrong(actual)
            given, other = actual[wrong], other.astype(actual.dtype)
            same = (given == other[wrong]) | (given != given) & (other[wrong] != other[wrong])
            return np.array_equal(wrong, expected.wrong(other)) and bool(same.all())

        return Mistake(text, fits)
