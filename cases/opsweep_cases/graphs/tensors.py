"""Builds graphs as expressions: `graph_case(node("relu", node("add", x, constant((3,)))))`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from opsweep_cases.case import NO_PARAMS, PLAIN, Case, Params, Shape, Signature, Variant, require
from opsweep_cases.definition import Values
from opsweep_cases.dtypes import numpy_dtype
from opsweep_cases.graphs.nodes import (
    INPUTS,
    JUDGED,
    MAX_INPUTS,
    MAX_NODES,
    graph_params,
    node_operators,
    node_shape,
)
from opsweep_cases.literals import MAX_LITERAL_ELEMENTS, spell_literal


@dataclass(eq=False, slots=True)
class Tensor:
    """An input, or the result of `op`. Two that are alike are still two, and none is changed."""

    shape: Shape
    dtype: str
    is_constant: bool = False  # no fed input leads to it
    literal: tuple[str, ...] = ()
    op: str = ""
    operands: tuple["Tensor", ...] = ()
    params: Values = NO_PARAMS
    number: int = -1  # of an input that comes from a case

    @property
    def rank(self) -> int:
        return len(self.shape)

    def fed(self, shape: Sequence[int] | None = None) -> "Tensor":
        """A new input of this dtype."""
        return Tensor(self.shape if shape is None else tuple(shape), self.dtype)

    def constant(self, shape: Sequence[int] = (), values: Any = None, dtype: str = "") -> "Tensor":
        """Of this dtype, unless another is named. `values` repeat to fill it; without any, it is drawn."""
        dtype, size = dtype or self.dtype, prod(shape)
        if values is None:
            return Tensor(tuple(shape), dtype, True)
        require(size <= MAX_LITERAL_ELEMENTS, "too many values for an id")
        spelt = _spelt(values, dtype)
        return Tensor(tuple(shape), dtype, True, (spelt * size)[:size])


@lru_cache(maxsize=1024)
def _spelt(values: float | tuple[float, ...], dtype: str) -> tuple[str, ...]:
    return spell_literal(np.ravel(values).astype(numpy_dtype(dtype)))


# From a tensor and its new operands to what takes its place.
Change = Callable[[Tensor, Sequence[Tensor]], Tensor]


def node(op: str, *operands: Tensor, **params: Any) -> Tensor:
    """Raises CaseError."""
    return node_with(op, operands, _filled_in(op, **params))


@lru_cache(maxsize=4096)
def _filled_in(op: str, **params: Any) -> Params:
    return node_operators()[op].params(**params)


def node_with(op: str, operands: Sequence[Tensor], params: Values) -> Tensor:
    dtype = _node_dtype(op, tuple([each.dtype for each in operands]), params)
    shape = node_shape(op, tuple([each.shape for each in operands]), params)
    return Tensor(shape, dtype, all(each.is_constant for each in operands), (), op, tuple(operands), params)


@lru_cache(maxsize=4096)
def _node_dtype(op: str, dtypes: Signature, params: Values) -> str:
    operator = node_operators()[op]
    require(operator.takes(dtypes), "it has no such dtypes")
    operator.check_dtypes(dtypes, params)
    return operator.output_dtype(dtypes, params)


def in_order(outputs: Iterable[Tensor]) -> list[Tensor]:
    """All that leads to these, each after its operands."""
    seen: dict[Tensor, None] = {}

    def visit(tensor: Tensor) -> None:
        if tensor not in seen:
            for operand in tensor.operands:
                visit(operand)
            seen[tensor] = None

    for output in outputs:
        visit(output)
    return list(seen)


def graph_case(judged: Tensor, *also: Tensor, after: tuple[Shape, ...] = ()) -> Case:
    """A draft, without an id. Raises CaseError."""
    tensors = in_order((judged, *also))
    inputs, nodes = [each for each in tensors if not each.op], [each for each in tensors if each.op]
    require(all(each.op for each in (judged, *also)), "an output is a node")
    require(len(nodes) <= MAX_NODES and len(inputs) <= MAX_INPUTS, "it is too large")
    names = dict(zip(inputs, INPUTS, strict=False)) | {each: f"t{at}" for at, each in enumerate(nodes)}
    names[judged] = JUDGED
    params = graph_params(
        [(names[each], each.op, [names[own] for own in each.operands], each.params) for each in nodes],
        [names[each] for each in also],
    )
    constants = tuple(at for at, each in enumerate(inputs) if each.is_constant)
    return Case(
        "",
        "graph",
        tuple(each.shape for each in inputs),
        tuple(each.dtype for each in inputs),
        params,
        variant=Variant(constants=constants, after=after) if constants or after else PLAIN,
        literals=tuple((at, each.literal) for at, each in enumerate(inputs) if each.literal),
    )


def outputs_of(case: Case) -> Iterator[Tensor]:
    """The reverse of `graph_case`."""
    literals, constants = dict(case.literals), case.variant.constants
    tensors = {
        INPUTS[at]: Tensor(shape, dtype, at in constants, literals.get(at, ()), number=at)
        for at, (shape, dtype) in enumerate(zip(case.shapes, case.dtypes, strict=True))
    }
    for each in case.params["nodes"]:
        operands = [tensors[name] for name in each["inputs"]]
        tensors[each["output"]] = node_with(each["op"], operands, each["params"])
    return map(tensors.__getitem__, case.params["outputs"])


def with_param(name: str, value: object, old: Tensor, operands: Sequence[Tensor]) -> Tensor:
    return node_with(old.op, operands, node_operators()[old.op].params(**{**old.params, name: value}))


def rebuilt(outputs: Sequence[Tensor], changes: Mapping[Tensor, Change]) -> list[Tensor]:
    new: dict[Tensor, Tensor] = {}
    for old in in_order(outputs):
        operands = [new[each] for each in old.operands]
        if old in changes:
            new[old] = changes[old](old, operands)
        else:
            new[old] = node_with(old.op, operands, old.params) if old.op else old
    return [new[each] for each in outputs]
