"""Graphs that are one step simpler than a given one: fewer nodes first, and then smaller tensors."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import prod

from opsweep_cases.case import Case, CaseError, Shape
from opsweep_cases.graphs.nodes import node_operators
from opsweep_cases.graphs.tensors import Change, Tensor, graph_case, in_order, outputs_of, rebuilt, with_param
from opsweep_cases.smaller_shapes import smaller_shapes


def simpler_graphs(case: Case) -> Iterator[Case]:
    outputs = list(outputs_of(case))
    for kept, changes in _steps(outputs):
        with suppress(CaseError):
            draft = graph_case(*rebuilt(kept, changes))
            is_alike = draft.shapes == case.shapes
            variant = replace(draft.variant, after=case.variant.after * is_alike, opset=case.variant.opset)
            yield replace(draft, variant=variant)


def _steps(outputs: list[Tensor]) -> Iterator[tuple[list[Tensor], Mapping[Tensor, Change]]]:
    tensors = in_order(outputs)
    inputs, nodes = [each for each in tensors if not each.op], [each for each in tensors if each.op]
    yield from (([each], {}) for each in nodes)
    yield from ((outputs[:at] + outputs[at + 1 :], {}) for at in range(1, len(outputs)))
    for each in reversed(nodes):
        yield outputs, {each: _as_input}
        for at in range(len(each.operands)):
            yield outputs, {each: lambda old, operands, at=at: operands[at]}
    for shapes in _smaller(tuple(each.shape for each in inputs)):
        yield outputs, {each: partial(_resized, shape) for each, shape in zip(inputs, shapes, strict=True)}
    for each in nodes:
        for parameter in node_operators()[each.op].parameters:
            for value in parameter.simpler(each.params[parameter.name]):
                yield outputs, {each: partial(with_param, parameter.name, value)}
    for each in inputs:
        yield outputs, {each: lambda old, operands: replace(old, literal=())}
        yield outputs, {each: lambda old, operands: replace(old, is_constant=False)}


def _smaller(shapes: tuple[Shape, ...]) -> Iterator[tuple[Shape, ...]]:
    """An extent may have to agree with one of another axis, as a product's or a convolution's does."""
    for long in sorted({extent for shape in shapes for extent in shape}, reverse=True):
        for short in range(1, min(long, 4)):
            yield tuple(tuple(short if extent == long else extent for extent in shape) for shape in shapes)
    yield from smaller_shapes(shapes)
    for number, shape in enumerate(shapes):
        for axis in (axis for axis, extent in enumerate(shape) if extent > 2):
            shorter = (*shape[:axis], shape[axis] - 1, *shape[axis + 1 :])
            yield (*shapes[:number], shorter, *shapes[number + 1 :])


def _as_input(old: Tensor, operands: Sequence[Tensor]) -> Tensor:
    """Beside dequantised values, an engine may quantise a constant of floats, and lose digits on purpose."""
    return Tensor(old.shape, old.dtype, old.is_constant and old.op != "dequantize_linear")


def _resized(shape: Shape, old: Tensor, operands: Sequence[Tensor]) -> Tensor:
    return replace(old, shape=shape, literal=old.literal[: prod(shape)])
