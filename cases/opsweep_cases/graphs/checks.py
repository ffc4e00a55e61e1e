"""Refuses a graph whose result could be undefined."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from opsweep_cases.case import Shape, require
from opsweep_cases.definition import Values
from opsweep_cases.dtypes import numpy_dtype
from opsweep_cases.graphs.data import tied_operands
from opsweep_cases.graphs.nodes import node_operators
from opsweep_cases.graphs.tensors import Tensor
from opsweep_cases.literals import read_elements


def check_defined(nodes: Sequence[Tensor]) -> None:
    """Raises CaseError."""
    tied = [(each, each.operands[at]) for each in nodes for at in tied_operands(each)]
    for each, operand in tied:
        is_free = not operand.op and (operand.literal or sum(other is operand for _, other in tied) == 1)
        require(is_free, f"{each.op} needs an input of its own, where most values are undefined")
    for each in nodes:
        if any(operand.literal for operand in each.operands):
            operands = tuple((own.shape, own.dtype, own.literal) for own in each.operands)
            _check_literals(each.op, each.params, operands)


@lru_cache(maxsize=4096)
def _check_literals(
    op: str, params: Values, operands: tuple[tuple[Shape, str, tuple[str, ...]], ...]
) -> None:
    """A 1 stands for a first operand that is drawn or computed: a graph's data has no extremes."""
    given = {
        at: read_elements(literal, dtype) if literal else np.ones(1, numpy_dtype(dtype))
        for at, (_, dtype, literal) in enumerate(operands)
        if literal or at == 0
    }
    node_operators()[op].check_values(tuple(shape for shape, _, _ in operands), params, given)
