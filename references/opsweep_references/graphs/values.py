"""A value in a graph, and a node that is applied to some."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from opsweep_references import ulp
from opsweep_references.conventions import InForce
from opsweep_references.expected import Expected
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Params, Reference


def real(values: Array) -> Array:
    return values.astype(np.float64, copy=False)


@dataclass(frozen=True)
class Value:
    """All that a legitimate rewrite can make of it lies between two ends. NaN ends accept anything."""

    nominal: Array
    low: Array
    high: Array
    # What it would come to if none of its terms cancelled. Rounding errors are a share of this.
    size: Array
    is_exact: bool
    is_dequantized: bool = False  # a DequantizeLinear leads to it, and no QuantizeLinear has come since

    @classmethod
    def exactly(cls, values: Array) -> "Value":
        return cls(values, wide := real(values), wide, np.abs(wide), True)

    @property
    def is_float(self) -> bool:
        return ulp.is_float(self.nominal.dtype)

    @property
    def radius(self) -> Array:
        return np.maximum(self.high - real(self.nominal), real(self.nominal) - self.low)

    def holding(self, values: Array) -> Array:
        """As an operand: floats stay wide, and integers take its dtype."""
        if self.is_float:
            return values
        return self.nominal if self.is_exact else np.nan_to_num(values).astype(self.nominal.dtype)


@dataclass(frozen=True)
class Node:
    reference: Reference
    params: Params
    conventions: InForce
    inputs: Sequence[Array]  # the nominal ones

    @property
    def op(self) -> str:
        return self.reference.name

    @cached_property
    def shape(self) -> Shape:
        shapes = tuple(each.shape for each in self.inputs)
        return self.reference.output_shape(shapes, self.params, self.conventions)

    @cached_property
    def expected(self) -> Expected:
        return self.reference.expect(self.inputs, self.params, self.conventions)

    @property
    def nominal(self) -> Array:
        return self.expected.nominal.reshape(self.shape)

    def of(self, inputs: Sequence[Array], **params: object) -> Array:
        """Its result for other inputs."""
        given = {**self.params, **params} if params else self.params
        return real(self.reference.expect(inputs, given, self.conventions).nominal).reshape(self.shape)
