"""Shrinks shapes with no regard to what their axes mean. Validation drops those that do not suit."""

from collections.abc import Iterator

from opsweep_cases.case import Shape


def smaller_shapes(shapes: tuple[Shape, ...]) -> Iterator[tuple[Shape, ...]]:
    axes = range(-max(map(len, shapes)), 0)

    def changed(shape: Shape, axis: int, extents: Shape) -> Shape:
        return shape if len(shape) < -axis else shape[:axis] + extents + shape[len(shape) + axis + 1 :]

    def extent_of(shape: Shape, axis: int) -> int:
        return shape[axis] if len(shape) >= -axis else 1

    if any(0 in shape for shape in shapes):
        yield tuple(tuple(extent or 1 for extent in shape) for shape in shapes)
    for axis in axes:
        yield tuple(changed(shape, axis, ()) for shape in shapes)
    for axis in axes:
        longest = max(extent_of(shape, axis) for shape in shapes)
        power_of_two = 2 ** (max(longest - 2, 1).bit_length() - 1)
        for extent in sorted(
            {1, 2, 3, 4, 5, 8, 9, longest // 2, power_of_two, power_of_two + 1, longest - 1}
        ):
            if 0 < extent < longest:
                yield tuple(
                    changed(s, axis, (extent,)) if extent_of(s, axis) == longest else s for s in shapes
                )
    # A fault may need two axes to be equally long.
    for long in sorted({extent for shape in shapes for extent in shape if extent > 2}):
        yield tuple(tuple(2 if extent == long else extent for extent in shape) for shape in shapes)
    for number, shape in enumerate(shapes):
        for smaller in (shape[1:], *(changed(shape, axis, (1,)) for axis in axes)):
            yield (*shapes[:number], smaller, *shapes[number + 1 :])
