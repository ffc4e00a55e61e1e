"""What a launch is told about each of its tensors."""

from math import prod
from typing import Any, NamedTuple

from opsweep_cases.case import Shape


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
