"""The windows that pools and convolutions are tried with, and the images that the general families give."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import TypeVar

from opsweep_cases.case import CaseError, Shape
from opsweep_cases.definition import Operator, Shapes, Values
from opsweep_cases.windows import Window

T = TypeVar("T")

# Around the blocks of 4, 8 and 16 channels into which engines pack an image.
CHANNELS = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 32, 33)
# Those of real models, for which engines keep kernels of their own: kernel, stride, dilation and pad.
USUAL_WINDOWS = (
    (1, 1, 1, 0),
    (1, 2, 1, 0),
    (2, 2, 1, 0),
    (3, 1, 1, 0),
    (3, 1, 1, 1),
    (3, 2, 1, 1),
    (3, 1, 2, 2),
)
WIDER_WINDOWS = ((4, 2, 1, 1), (5, 1, 1, 2), (7, 2, 1, 3))


def small_windows(extents: Sequence[int], auto_pad: str) -> Iterator[Window]:
    """The whole product, on one axis."""
    pads = (0, 1, 2) if auto_pad == "NOTSET" else (0,)
    for numbers in product(extents, (1, 2, 3), (1, 2, 3), (1, 2), pads, pads):
        yield Window(*numbers)


def those_that_suit(items: Iterator[T], check: Callable[[T], object]) -> list[T]:
    kept = []
    for item in items:
        with suppress(CaseError):
            check(item)
            kept.append(item)
    return kept


def side_by_side(settings: Sequence[T], axes: int) -> Iterator[tuple[T, ...]]:
    """Each setting comes once on each axis, beside others that differ from it."""
    count = len(settings)
    for at in range(count):
        yield tuple(settings[(at + axis * (count * 3 // 8 + 1)) % count] for axis in range(axes))


def usual_windows(
    extents: Shape, settings: Sequence[tuple[int, ...]] = USUAL_WINDOWS
) -> Iterator[list[Window]]:
    for kernel, stride, dilation, pad in settings:
        yield [Window(extent, kernel, stride, dilation, pad, pad) for extent in extents]


def lopsided_windows(extents: Shape) -> Iterator[list[Window]]:
    """The 3 x 3 windows, with pads that differ by side and by axis, as TensorFlow's SAME leaves them."""
    for stride, *pads in product((1, 2), ((0, 1), (1, 1)), ((0, 1), (1, 0))):
        yield [Window(extent, 3, stride, 1, *own) for extent, own in zip(extents, pads, strict=True)]


def images_of(shape: Shape) -> list[Shape]:
    """Puts a general family's extents on the spatial axes, and then on the channels."""
    if 0 in shape:
        return [(0, 2, *(extent or 2 for extent in shape))]
    if len(shape) == 1:
        return [(1, 1, *shape), (1, 1, 2, *shape), *([(1, *shape, 2, 2)] * (shape[0] < 1000))]
    return {2: [(1, 1, *shape), (1, *shape)], 3: [(1, *shape)], 4: [shape]}.get(len(shape), [])


class OfImages(Operator):
    """Its first input is an image, and any others are weights."""

    kind = "windows"

    def fixed_axes(self, number: int, rank: int) -> Collection[int]:
        return range(rank) if number else (1,)

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterator[Shapes]:
        x, *weights = shapes
        for batch, change in ((0, -1), (0, 3), (1, 0), (1, 4)) if len(x) > 2 else ():
            yield ((x[0] + batch, x[1], *(extent + change for extent in x[2:])), *weights)
