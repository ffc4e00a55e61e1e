"""Refuses a graph whose result could be undefined."""

from collections.abc import Sequence

import numpy as np

from opsweep_cases.case import require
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
            _check_literals(each)


def _check_literals(tensor: Tensor) -> None:
    """A 1 stands for a first operand that is drawn or computed: a graph's data has no extremes."""
    given = {
        at: read_elements(each.literal, each.dtype) if each.literal else np.ones(1, numpy_dtype(each.dtype))
        for at, each in enumerate(tensor.operands)
        if each.literal or at == 0
    }
    shapes = tuple(each.shape for each in tensor.operands)
    node_operators()[tensor.op].check_values(shapes, tensor.params, given)
