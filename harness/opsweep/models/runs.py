"""Makes a `graph` of each run of two or three nodes, each of which feeds the next."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from opsweep.models.nodes import ReadNode, at_opset
from opsweep_cases.case import Case, CaseError
from opsweep_cases.graphs.tensors import Tensor, graph_case, node_with

# A node's number, and the name of the output that goes on.
Run = tuple[tuple[int, str], ...]


def runs_in(nodes: Mapping[int, ReadNode]) -> Iterator[Run]:
    readers: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for number, node in nodes.items():
        for name in dict.fromkeys(each.name for each in node.operands):
            readers[name] += [(number, output) for output in node.cases]
    for number, node in nodes.items():
        for name in node.cases:
            for second in readers[name]:
                yield (number, name), second
                yield from (((number, name), second, third) for third in readers[second[1]])


class Graphs:
    """A model repeats its layers, so each distinct run is built once."""

    def __init__(self, opset: int, reads: Counter[str]) -> None:
        """`reads` counts the nodes that read each tensor, and one more if it is an output of the model."""
        self._opset, self._reads = opset, reads
        self._built: dict[object, Case | None] = {}

    def of(self, run: Run, nodes: Mapping[int, ReadNode]) -> Case | None:
        own = [(nodes[number], name) for number, name in run]
        inside = Counter(name for node, _ in own for name in {each.name for each in node.operands})
        # A value that others read too must stay, which rules out most fusions, as it does in the model.
        kept = [name for _, name in own[:-1] if self._reads[name] > inside[name]]
        names = [name for node, output in own for name in (*(each.name for each in node.operands), output)]
        key = tuple(node.cases[name].id for node, name in own), tuple(map(names.index, (*names, *kept)))
        if key not in self._built:
            self._built[key] = self._build(own, kept)
        return self._built[key]

    def _build(self, run: Sequence[tuple[ReadNode, str]], kept: Sequence[str]) -> Case | None:
        tensors: dict[str, Tensor] = {}
        try:
            for node, output in run:
                for name, facts, literal in node.operands:
                    tensors.setdefault(name, Tensor(facts.shape, facts.dtype, facts.is_constant, literal))
                case = node.cases[output]
                tensors[output] = node_with(
                    case.op, [tensors[each.name] for each in node.operands], case.params
                )
            return at_opset(graph_case(tensors[run[-1][1]], *map(tensors.__getitem__, kept)), self._opset)
        except CaseError:
            # As when a node computes another's indices, for which drawn data would be undefined.
            return None
