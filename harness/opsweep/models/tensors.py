"""The shape and dtype of each tensor in a model, by ONNX's inference, and values only where they are needed.

A shape that depends on values costs a run of the nodes that lead to it, in ONNX's own evaluator.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from opsweep.models.errors import NotCovered
from opsweep.models.input_shapes import declared_shape
from opsweep.models.model_file import ModelFile, inner_nodes, is_standard
from opsweep_cases.case import Shape
from opsweep_cases.dtypes import Array

MAX_SMALL = 16  # elements; a larger constant is taken for a weight
_MAX_IN_A_SHAPE = 64
_MAX_ELEMENTS_RUN = 1 << 26
_OF_SHAPES = ("Shape", "Size")


class Facts(NamedTuple):
    shape: Shape
    element_type: int
    is_constant: bool = False
    is_private: bool = False  # it is a weight or is made of one, or its data is missing

    @property
    def dtype(self) -> str:
        return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(self.element_type)).name


class Tensors:
    """For one setting of the symbolic extents. A tensor of which nothing is known has no facts."""

    def __init__(
        self, model: ModelFile, inputs: Mapping[str, Sequence[int | str]], extents: Mapping[str, int]
    ) -> None:
        self._model, self._extents = model, extents
        self._nodes = list(model.graph.node)
        self._makers = {name: at for at, node in enumerate(self._nodes) for name in node.output}
        self._read = {
            name for node in self._nodes for each in (node, *inner_nodes(node)) for name in each.input if name
        }
        self._stored = dict(model.stored)
        self._declared = {each.name: each for each in (*model.graph.value_info, *model.graph.output)}
        self._values: dict[str, Array] = {}
        self._failures: dict[int, str] = {}
        self.facts = {name: self._of_stored(each) for name, each in self._stored.items()}
        for each in (each for each in model.inputs if each.type.tensor_type.elem_type):
            self.facts[each.name] = Facts(self._settled(inputs[each.name]), each.type.tensor_type.elem_type)
        for node in self._nodes:
            self._learn(node)

    def _settled(self, declared: Sequence[int | str]) -> Shape:
        return tuple(self._extents[each] if isinstance(each, str) else each for each in declared)

    def _of_stored(self, tensor: onnx.TensorProto) -> Facts:
        is_private = prod(tensor.dims) > MAX_SMALL or not self._model.is_at_hand(tensor)
        return Facts(tuple(tensor.dims), tensor.data_type, True, is_private)

    def _learn(self, node: onnx.NodeProto) -> None:
        if node.op_type == "Constant" and [each.name for each in node.attribute] == ["value"] and node.output:
            self._stored[node.output[0]] = node.attribute[0].t
            self.facts[node.output[0]] = self._of_stored(node.attribute[0].t)
            return
        known = [self.facts[name] for name in self._read_by(node) if name in self.facts]
        is_known = len(known) == len(self._read_by(node)) and is_standard(node)
        is_constant = (
            is_known and all(each.is_constant for each in known) and not _is_random(node, self._model)
        )
        is_private = any(each.is_private for each in known)
        if node.op_type in _OF_SHAPES and is_known:
            # With symbolic extents, an engine must work it out on each run.
            is_constant, is_private = is_constant or not self._extents, False
        found = self._outputs_of(node) if is_known else {}
        for name in filter(None, node.output):
            if own := found.get(name) or self._as_declared(name):
                self.facts[name] = Facts(
                    *own, is_constant, is_constant and (is_private or prod(own[0]) > MAX_SMALL)
                )

    def _read_by(self, node: onnx.NodeProto) -> list[str]:
        inner = (name for each in inner_nodes(node) for name in each.input)
        return [
            *filter(None, node.input),
            *(name for name in inner if name in self._makers or name in self.facts),
        ]

    def _outputs_of(self, node: onnx.NodeProto) -> dict[str, tuple[Shape, int]]:
        """By the cheapest way that gives all those that another node reads."""
        due = self._read.intersection(node.output)
        found = self._inferred(node, ())
        try:
            if due - found.keys():
                small = (name for name in filter(None, node.input) if _may_be_a_shape(self.facts[name]))
                found |= self._inferred(node, list(small))
            for name in due - found.keys():
                value = self.value(name)
                found[name] = value.shape, onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        except NotCovered:
            pass
        return found

    def _inferred(self, node: onnx.NodeProto, with_values: Sequence[str]) -> dict[str, tuple[Shape, int]]:
        names = list(filter(None, node.input))
        types = {
            name: onnx.helper.make_tensor_type_proto(self.facts[name].element_type, self.facts[name].shape)
            for name in names
        }
        values = {name: onnx.numpy_helper.from_array(self.value(name), name) for name in with_values}
        try:
            schema = onnx.defs.get_schema(node.op_type, self._model.opsets[""])
            inferred = onnx.shape_inference.infer_node_outputs(
                schema, node, types, values, opset_imports=list(self._model.proto.opset_import)
            )
        except Exception:  # its C++ raises many kinds
            return {}
        tensors = (
            (name, each.tensor_type) for name, each in inferred.items() if each.tensor_type.HasField("shape")
        )
        return {
            name: (tuple(dim.dim_value for dim in each.shape.dim), each.elem_type)
            for name, each in tensors
            if name
            and each.elem_type
            and all(dim.HasField("dim_value") and dim.dim_value >= 0 for dim in each.shape.dim)
        }

    def _as_declared(self, name: str) -> tuple[Shape, int] | None:
        """The model's own word, for what a node of another domain gives."""
        shape = declared_shape(self._declared[name]) if name in self._declared else None
        if shape is None or any(isinstance(each, str) and each not in self._extents for each in shape):
            return None
        element_type = self._declared[name].type.tensor_type.elem_type
        return (self._settled(shape), element_type) if element_type else None

    def value(self, name: str) -> Array:
        """Raises NotCovered."""
        for at in sorted(self._needed_for(name)):
            self._run(at)
        return self._at_hand(name)

    def _needed_for(self, name: str) -> Iterator[int]:
        waiting, seen = [name], set()
        while waiting:
            name = waiting.pop()
            at = self._makers.get(name)
            if at is not None and at not in seen and name not in self._values and name not in self._stored:
                seen.add(at)
                yield at
                waiting += self._read_by(self._nodes[at]) * (not self._reads_only_a_shape(self._nodes[at]))

    def _reads_only_a_shape(self, node: onnx.NodeProto) -> bool:
        return node.op_type in _OF_SHAPES and all(name in self.facts for name in node.input)

    def _at_hand(self, name: str) -> Array:
        if name not in self._values:
            stored = self._stored.get(name)
            is_stored = stored is not None and self._model.is_at_hand(stored)
            self._values[name] = self._model.read(stored) if stored and is_stored else self._made_up(name)
        return self._values[name]

    def _made_up(self, name: str) -> Array:
        """For an input, or a weight that is missing. An integer of 1 suits a token, a mask and a length."""
        if (facts := self.facts.get(name)) is None or prod(facts.shape) > _MAX_ELEMENTS_RUN:
            raise NotCovered("a parameter depends on a tensor that is unknown or too large")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(facts.element_type)
        if "float" not in facts.dtype:
            if facts.is_constant:
                raise NotCovered("a parameter is in external data that is missing")
            return np.ones(facts.shape, dtype)
        values = np.random.default_rng(0).uniform(0.5, 1, facts.shape)
        # So that a long sum of products stays near 1.
        return np.asarray(values / max(prod(facts.shape[1:]), 1) if facts.is_constant else values, dtype)

    def _run(self, at: int) -> None:
        node = self._nodes[at]
        if at in self._failures:
            raise NotCovered(self._failures[at])
        if self._reads_only_a_shape(node):
            feeds = {name: np.broadcast_to(np.float32(0), self.facts[name].shape) for name in node.input}
        else:
            feeds = {name: self._at_hand(name) for name in self._read_by(node)}
        try:
            if any(
                prod(self.facts[name].shape) > _MAX_ELEMENTS_RUN for name in node.output if name in self.facts
            ):
                raise MemoryError
            with np.errstate(all="ignore"):
                outputs = _evaluator(node, feeds, self._model).run(None, feeds)
            arrays = {
                name: np.asarray(each)
                for name, each in zip(filter(None, node.output), outputs, strict=True)
                if not isinstance(each, list)
            }
        except Exception:  # any node of any model may get here
            self._failures[at] = f"a parameter depends on a {node.op_type} node that could not be run"
            raise NotCovered(self._failures[at]) from None
        self._values |= arrays


def _may_be_a_shape(facts: Facts) -> bool:
    return len(facts.shape) <= 1 and prod(facts.shape) <= _MAX_IN_A_SHAPE


def _is_random(node: onnx.NodeProto, model: ModelFile) -> bool:
    opset = model.opsets[""]
    return (
        onnx.defs.has(node.op_type, opset) and "seed" in onnx.defs.get_schema(node.op_type, opset).attributes
    )


def _evaluator(node: onnx.NodeProto, inputs: Iterable[str], model: ModelFile) -> ReferenceEvaluator:
    """Of a graph, since that of a bare node takes the newest opset whatever it is told."""
    sources, results = (
        [*map(onnx.helper.make_empty_tensor_value_info, filter(None, each))] for each in (inputs, node.output)
    )
    return ReferenceEvaluator(
        onnx.helper.make_graph([_seeded(node, model)], "node", sources, results), opsets=model.opsets
    )


def _seeded(node: onnx.NodeProto, model: ModelFile) -> onnx.NodeProto:
    """Every machine must find the same shapes."""
    if (
        node.op_type == "Dropout"
        or not _is_random(node, model)
        or any(each.name == "seed" for each in node.attribute)
    ):
        return node
    seeded = onnx.NodeProto()
    seeded.CopyFrom(node)
    seeded.attribute.append(onnx.helper.make_attribute("seed", 1.0))
    return seeded
