"""From the models of a command to their cases."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx

from opsweep.models.errors import ModelError, NotCovered
from opsweep.models.input_shapes import Declared, declared_shape, settings_for
from opsweep.models.model_file import ModelFile, inner_nodes
from opsweep.models.nodes import ReadNode, read_node
from opsweep.models.runs import Graphs, runs_in
from opsweep.models.tensors import Tensors
from opsweep.results.format import ModelNode, SweptModel
from opsweep_cases.case import Case, Shape
from opsweep_cases.case_list import configuration_of
from opsweep_cases.ids import spell_shapes
from opsweep_cases.small_neighbours import small_neighbours

# A larger run is swept in its small neighbours alone.
_MAX_ELEMENTS_IN_A_RUN = 1 << 22


def import_models(
    paths: Mapping[str, Path], given: Mapping[str, Shape]
) -> tuple[tuple[str, ...], list[SweptModel]]:
    """The ids of their cases, and each model with its nodes' places in those. Raises ModelError."""
    numbers: dict[str, int] = {}
    models, inputs = [], list[str]()
    for name, path in paths.items():
        try:
            model = ModelFile(path)
            inputs += [each.name for each in model.inputs]
            models.append(_Importer(model, numbers).swept(name, given))
        except ModelError as error:
            raise ModelError(f"--model={name}: {error}") from None
    for name in (each for each in given if each not in inputs):
        raise ModelError(
            f"--input-shape: no model has an input {name!r}; there are {', '.join(inputs) or 'none'}"
        )
    return tuple(numbers), models


class _Importer:
    def __init__(self, model: ModelFile, numbers: dict[str, int]) -> None:
        self._model, self._numbers = model, numbers
        self._nodes = nodes = list(model.graph.node)
        readers = ({name for each in (node, *inner_nodes(node)) for name in each.input} for node in nodes)
        reads = Counter(
            name for names in (*readers, [each.name for each in model.graph.output]) for name in names
        )
        self._graphs = Graphs(model.opsets[""], reads)
        self._neighbours: dict[str, list[int]] = {}
        # By the number of a node:
        self._own: dict[int, dict[int, None]] = defaultdict(dict)
        self._related: dict[int, set[int]] = defaultdict(set)
        self._ops: dict[int, str] = {}
        self._reasons: dict[int, str] = {}
        self._constants: set[int] = set()

    def swept(self, name: str, given: Mapping[str, Shape]) -> SweptModel:
        inputs = {
            each.name: declared_shape(each)
            for each in self._model.inputs
            if each.type.HasField("tensor_type")
        }
        inputs = {name: given.get(name) if shape is None else shape for name, shape in inputs.items()}
        settings = settings_for(inputs, given)
        declared: dict[str, Declared] = {name: shape or () for name, shape in inputs.items()}
        spelt = []
        for extents in settings:
            tensors = Tensors(self._model, declared, extents)
            self._add_cases(tensors)
            spelt.append(
                {name: spell_shapes([tensors.facts[name].shape]) for name in inputs if name in tensors.facts}
            )
        nodes = [
            each
            for at, node in enumerate(self._nodes)
            if at not in self._constants
            for each in self._listed(at, node)
        ]
        return {"file": name, "input_shapes": spelt, "nodes": nodes}

    def _add_cases(self, tensors: Tensors) -> None:
        read: dict[int, ReadNode] = {}
        for at, node in enumerate(self._nodes):
            if _is_a_constant(node, tensors):
                self._constants.add(at)
                continue
            try:
                read[at] = read_node(node, tensors, self._model.opsets[""])
            except NotCovered as reason:
                self._reasons.setdefault(at, str(reason))
                continue
            for case in read[at].cases.values():
                self._ops[at] = case.op
                self._own[at][self._number(case)] = None
                self._related[at].update(self._neighbours_of(case))
        for run in runs_in(read):
            if graph := self._graphs.of(run, read):
                numbers = self._neighbours_of(graph)
                is_small = configuration_of(graph).elements <= _MAX_ELEMENTS_IN_A_RUN
                for at, _ in run:
                    self._related[at].update(numbers, [self._number(graph)] if is_small else ())

    def _number(self, case: Case) -> int:
        return self._numbers.setdefault(case.id, len(self._numbers))

    def _neighbours_of(self, case: Case) -> list[int]:
        if case.id not in self._neighbours:
            self._neighbours[case.id] = list(map(self._number, small_neighbours(case)))
        return self._neighbours[case.id]

    def _listed(self, at: int, node: onnx.NodeProto) -> Sequence[ModelNode]:
        own = _named(node, self._reasons.get(at, ""))
        own.update(
            {"op": self._ops.get(at, ""), "cases": list(self._own[at]), "related": sorted(self._related[at])}
        )
        inner = (each for each in inner_nodes(node) if each.op_type != "Constant")
        return [own, *(_named(each, f"it is inside a node of type {node.op_type}") for each in inner)]


def _is_a_constant(node: onnx.NodeProto, tensors: Tensors) -> bool:
    """Such a node computes nothing."""
    facts = tensors.facts.get(node.output[0]) if node.output else None
    return node.op_type == "Constant" or (
        node.op_type == "ConstantOfShape" and bool(facts and facts.is_constant)
    )


def _named(node: onnx.NodeProto, reason: str) -> ModelNode:
    """One without a name goes by its first output."""
    name = node.name or next(iter(node.output), "")
    return {"name": name, "type": node.op_type, "op": "", "cases": [], "related": [], "reason": reason}
