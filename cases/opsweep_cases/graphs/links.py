"""Which operator feeds which in a graph."""

from typing import NamedTuple

from opsweep_cases.broadcasting import Broadcasting
from opsweep_cases.case import Case
from opsweep_cases.graphs.nodes import node_operators


class Link(NamedTuple):
    source: str
    reader: str
    position: int = 0  # among the reader's inputs. A rewrite takes an element-wise node's in any order.
    is_output: bool = False  # whether the model gives the value too


def links_of(case: Case) -> frozenset[Link]:
    """Nodes that only share an input have none, so each then counts as linked to itself."""
    nodes, outputs = case.params["nodes"], case.params["outputs"]
    ops = {node["output"]: node["op"] for node in nodes}
    links = {
        Link(ops[name], node["op"], at * _has_ordered_inputs(node["op"]), name in outputs)
        for node in nodes
        for at, name in enumerate(node["inputs"])
        if name in ops
    }
    return frozenset(links or (Link(op, op) for op in ops.values()))


def _has_ordered_inputs(op: str) -> bool:
    return not isinstance(node_operators()[op], Broadcasting)
