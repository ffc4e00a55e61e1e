"""The valid cases that are one step simpler than a given one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

from opsweep_cases.case import PLAIN, Case, CaseError, Params, Shape
from opsweep_cases.case_list import CaseList
from opsweep_cases.configuration import Configuration, configuration_of
from opsweep_cases.slices import WHOLE, Position, axes_of, positions_of, slice_params
from opsweep_cases.validate import validate


def complexity(case: Case) -> tuple[int, ...]:
    """Smaller is simpler."""
    extras = (case.data != "ordinary") + len(case.variant.features)
    return sum(map(prod, case.shapes)) + sum(map(len, case.shapes)), extras, len(case.id)


def simpler_cases(case: Case) -> Iterator[Case]:
    """The boldest steps come first."""
    seen = {case.id}
    for configuration in _simpler_configurations(case):
        [candidate] = CaseList(case.op, case.dtypes, [configuration])
        if candidate.id not in seen and complexity(candidate) < complexity(case):
            seen.add(candidate.id)
            try:
                validate(case.op, case.dtypes, configuration)
            except CaseError:
                continue
            yield candidate


def _simpler_configurations(case: Case) -> Iterator[Configuration]:
    yield configuration_of(replace(case, variant=PLAIN))
    yield configuration_of(replace(case, data="ordinary"))
    if case.op == "strided_slice":
        for shape, positions in _simpler_slices(case.shapes[0], positions_of(case.params)):
            if positions:
                yield configuration_of(replace(case, shapes=(shape,), params=slice_params(positions)))
    if case.op == "laplacian_reconstruct":
        rows, columns = case.shapes[0]
        for smaller in ((1, columns), (rows, 1), (rows, -(-columns // 2))):
            levels = [(smaller[0] << level, smaller[1] << level) for level in range(len(case.shapes) - 1)]
            yield configuration_of(replace(case, shapes=(smaller, *levels)))
    for shapes in _simpler_shapes(case.shapes):
        yield configuration_of(replace(case, shapes=shapes))
    for key, value in (("scale", 1.0), ("overflow", "wrap"), ("rounding", "to_zero")):
        if key in case.params:
            yield configuration_of(replace(case, params=Params({**case.params, key: value})))


def _simpler_shapes(shapes: tuple[Shape, ...]) -> Iterator[tuple[Shape, ...]]:
    axes = range(-max(map(len, shapes)), 0)

    def changed(shape: Shape, axis: int, extents: Shape) -> Shape:
        return shape if len(shape) < -axis else shape[:axis] + extents + shape[len(shape) + axis + 1 :]

    def extent_of(shape: Shape, axis: int) -> int:
        return shape[axis] if len(shape) >= -axis else 1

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


def _simpler_slices(shape: Shape, positions: Sequence[Position]) -> Iterator[tuple[Shape, list[Position]]]:
    axes = axes_of([position.role for position in positions], len(shape))
    for at, axis in enumerate(axes):
        yield (
            (shape if axis is None else shape[:axis] + shape[axis + 1 :]),
            [*positions[:at], *positions[at + 1 :]],
        )
    for at, position in enumerate(positions):
        unit_stride = 1 if position.stride > 0 else -1
        changes = [WHOLE, position._replace(stride=unit_stride), position._replace(stride=1)]
        changes += [position._replace(**{bound: value}) for bound in ("begin", "end") for value in (0, 1)]
        changes += [position._replace(**{mask: 0}) for mask in Position._fields[3:]]
        for simpler in changes:
            yield shape, [*positions[:at], simpler, *positions[at + 1 :]]
