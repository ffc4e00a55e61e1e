"""`graph`. Its nominal output is its nodes', in turn. What it accepts, graphs/composing.py works out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from opsweep_cases.graphs.nodes import INPUTS, JUDGED
from opsweep_cases.kinds import by_name
from opsweep_cases.operators import main_dtype
from opsweep_references.accuracy import Interval
from opsweep_references.computed import Computed
from opsweep_references.conventions import InForce, for_node
from opsweep_references.graphs.composing import accepted, value_of
from opsweep_references.graphs.values import Node, Value
from opsweep_references.reads import Array, Shape
from opsweep_references.reference import Params, Reference, Shapes


def _references() -> Mapping[str, Reference]:
    # Imported late, since `graph` is itself in the registry.
    from opsweep_references.operators import REFERENCES

    return REFERENCES


def nodes_in_turn(inputs: Sequence[Array], params: Params, conventions: InForce) -> dict[str, Node]:
    """By the names of their values, with their nominal inputs."""
    values, nodes = dict(zip(INPUTS, inputs, strict=False)), {}
    for each in params["nodes"]:
        operands = [values[name] for name in each["inputs"]]
        dtype = main_dtype(each["op"], tuple(own.dtype.name for own in operands))
        node = Node(
            _references()[each["op"]], each["params"], for_node(conventions, each["op"], dtype), operands
        )
        nodes[each["output"]], values[each["output"]] = node, node.nominal
    return nodes


class _Graph(Computed):
    name = "graph"

    def output_dtype(self, dtypes: Sequence[str], params: Params) -> str:
        known = dict(zip(INPUTS, dtypes, strict=False))
        for each in params["nodes"]:
            own = [known[name] for name in each["inputs"]]
            known[each["output"]] = _references()[each["op"]].output_dtype(own, each["params"])
        return known[JUDGED]

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        known = dict(zip(INPUTS, shapes, strict=False))
        for each in params["nodes"]:
            own, in_force = tuple(known[name] for name in each["inputs"]), for_node(conventions, each["op"])
            known[each["output"]] = _references()[each["op"]].output_shape(own, each["params"], in_force)
        return known[JUDGED]

    def result(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Array:
        return nodes_in_turn(inputs, params, conventions)[JUDGED].nominal

    def intervals(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> Iterable[Interval]:
        nodes = nodes_in_turn(inputs, params, conventions)
        values = dict(zip(INPUTS, map(Value.exactly, inputs), strict=False))
        for each in params["nodes"]:
            node, operands = nodes[each["output"]], [values[name] for name in each["inputs"]]
            if each["output"] == JUDGED:
                break
            values[each["output"]] = value_of(node, operands)
        return accepted(node, operands)

    def operands(self, inputs: Sequence[Array], params: Params, conventions: InForce) -> list[Array]:
        """A graph's data is ordinary, so ones stand for it."""
        return [
            np.ones(self.output_shape(tuple(x.shape for x in inputs), params, conventions), inputs[0].dtype)
        ]

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        nodes, nothing = nodes_in_turn(inputs, params, conventions), np.zeros(0, np.intp)
        # For each value, and then each of the positions, the elements that it reads.
        reads: dict[str, list[Array]] = defaultdict(lambda: [nothing] * len(at), {JUDGED: list(at[:, None])})
        for each in reversed(params["nodes"]):
            node, wanted = nodes[each["output"]], reads[each["output"]]
            if not (places := np.unique(np.concatenate([nothing, *wanted]))).size:
                continue
            found = node.reference.sources(node.inputs, node.params, node.conventions, places)
            for name, own in zip(each["inputs"], found, strict=True):
                reads[name] = [
                    np.unique(np.concatenate([earlier, *(own[row] for row in places.searchsorted(mine))]))
                    for earlier, mine in zip(reads[name], wanted, strict=True)
                ]
        return [reads[name] for name in INPUTS[: len(inputs)]]


BY_NAME = by_name(_Graph())
