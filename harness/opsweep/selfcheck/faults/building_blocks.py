"""What overrides are made of. They get their right answers from the NumPy backend, not the references."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opsweep.backends.array_library import Operators
from opsweep.backends.geometry import python_index
from opsweep_cases.case import PLAIN, Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import binary, output_shape
from opsweep_cases.slices import axes_of, positions_of

BINARY = tuple(binary.BY_NAME)
ARITHMETIC = ("add", "sub", "mul", "div")
ORDERED = ("sub", "div", "pow", "greater", "less")
COMPARISONS = ("equal", "greater", "less")
BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor")
SLICE = ("strided_slice",)
FLOAT32 = ("float32",)

WRONG_OUTPUT = ("wrong-value", "wrong-shape")
# A read far outside a tensor may land on a page that is not there.
WILD_READ = ("wrong-value", "crash")

_OPERATORS = Operators(np)


def right(case: Case, inputs: Sequence[Array]) -> Array:
    """The operator's true result on these inputs, in memory of its own."""
    return np.array(_OPERATORS.compute(replace(case, variant=PLAIN), inputs), order="C")


def apply(op: str, a: Array, b: Array) -> Array:
    return right(Case("", op, (a.shape, b.shape), (), {}), (a, b))


def computed_in(dtype: Any, case: Case, inputs: Sequence[Array]) -> Array:
    output = right(case, [values.astype(dtype) for values in inputs])
    return output if output.dtype == bool else output.astype(inputs[-1].dtype)


def spread(case: Case, inputs: Sequence[Array]) -> list[Array]:
    """Copies of the inputs in the output's shape."""
    return [np.broadcast_to(values, output_shape(case)).copy() for values in inputs]


def row_length(case: Case) -> int:
    return (1, *output_shape(case))[-1]


def in_body(case: Case, lanes: int) -> Array:
    """Marks the elements of a row that whole vectors cover."""
    length = row_length(case)
    return (np.arange(length) < length - length % lanes).reshape(output_shape(case)[-1:])


def read_at(values: Array, positions: Array) -> Array:
    """Flat reads that wrap around, where a real kernel would stray."""
    return np.take(values.ravel(), positions, mode="wrap")


def with_ranges(case: Case, x: Array, mistake: Callable[[slice, int], slice]) -> Array:
    """Slices with each range changed by `mistake`, which also gets the extent of its axis."""
    axes = axes_of([position.role for position in positions_of(case.params)], x.ndim)
    index = [
        mistake(item, x.shape[axis]) if isinstance(item, slice) and axis is not None else item
        for item, axis in zip(python_index(case.params), axes, strict=True)
    ]
    return x[tuple(index)]
