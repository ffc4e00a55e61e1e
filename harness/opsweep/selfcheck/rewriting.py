"""A small graph optimiser for planted faults: it evaluates each node, and lets a rewrite replace it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

import numpy as np

from opsweep.backends.array_library import Operators
from opsweep.selfcheck.fault import Kind
from opsweep_cases.case import Case, Params
from opsweep_cases.definition import Values
from opsweep_cases.dtypes import Array
from opsweep_cases.graphs.nodes import node_operators
from opsweep_cases.operators import OPERATORS, steps_of

_OPERATORS = Operators(np)


@dataclass(eq=False)
class Value:
    """An input, or the result of `op`. A pattern reads `Value("relu", [x])`."""

    op: str
    operands: Sequence["Value"]
    params: Values
    is_constant: bool
    number: int  # the inputs come first, and then the nodes in their order
    is_output: bool = False
    readers: list["Value"] = field(default_factory=list)
    array: Array = field(init=False)  # of a node, once it is evaluated

    @property
    def is_private(self) -> bool:
        """Only one node needs it, so a fusion may remove it."""
        return not self.is_output and len(set(self.readers)) == 1

    @property
    def is_float(self) -> bool:
        return self.array.dtype.kind not in "biu"

    @property
    def scalar(self) -> float | None:
        """What it holds, if it is a constant of one element."""
        return float(self.array.item()) if self.is_constant and self.array.size == 1 else None

    @property
    def arrays(self) -> list[Array]:
        return [each.array for each in self.operands]

    def on(self, *arrays: Array, **changed: Any) -> Array:
        """This node's result on other operands, or with other params."""
        return _computed(self.op, arrays, {**self.params, **changed})

    def replacing(self, operand: "Value", array: Array) -> Array:
        """This node's result with `array` for one of its operands."""
        return self.on(*(array if each is operand else each.array for each in self.operands))

    def pairs(self, op: str) -> Iterator[tuple["Value", "Value"]]:
        """Its two operands in both orders, if it is this operator."""
        if self.op == op:
            a, b = self.operands
            yield from ((a, b), (b, a))


# From an evaluated node to what takes its place, or None where the pattern does not match.
Rewrite = Callable[[Value], Array | None]


def _computed(op: str, arrays: Sequence[Array], params: Values) -> Array:
    return np.asarray(_OPERATORS.compute(Case("", op, (), (), params), arrays))


def evaluate(op: str, *arrays: Array, **params: Any) -> Array:
    return _computed(op, arrays, node_operators()[op].params(**params))


def _optimised(case: Case, inputs: Sequence[Array], rewrite: Rewrite) -> Array:
    values = [Value("", (), Params(), at in case.variant.constants, at) for at in range(len(inputs))]
    for value, array in zip(values, inputs, strict=True):
        value.array = array
    for step, sources in steps_of(case):
        operands = [values[source] for source in sources]
        is_constant = all(each.is_constant for each in operands)
        values.append(Value(step.op, operands, step.params, is_constant, len(values)))
        for operand in operands:
            operand.readers.append(values[-1])
    outputs = [values[number] for number in OPERATORS[case.op].output_values(case)]
    for output in outputs:
        output.is_output = True
    for node in values[len(inputs) :]:
        node.array = node.on(*node.arrays)
        # Constants are folded before any rewrite, and one that changes a shape under a reader is undone.
        new = None if node.is_constant else rewrite(node)
        if new is not None and (new.shape == node.array.shape or not node.readers):
            node.array = np.asarray(new, node.array.dtype)
    return np.array(outputs[0].array, order="C")


def planted_in(kind: Kind, verdicts: Sequence[str] = ("wrong-value",)) -> Callable[[Rewrite], Rewrite]:
    """The rewrite's name and docstring become the fault's."""

    def add(rewrite: Rewrite) -> Rewrite:
        @kind.override(ops=("graph",), any_inputs=True, verdicts=verdicts)
        @wraps(rewrite)
        def override(case: Case, inputs: Sequence[Array]) -> Array:
            return _optimised(case, inputs, rewrite)

        return rewrite

    return add
