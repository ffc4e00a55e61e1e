"""Lowers cases to one ONNX model. A definition names its nodes, and ONNX's schemas say the rest."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count, filterfalse
from typing import Any, NamedTuple

import numpy as np
import onnx

from opsweep.backends.engines.base import Job, Lowered, earlier_inputs
from opsweep.backends.engines.onnx_schemas import Schema, onnx_element_type, schema_of
from opsweep_cases.case import NO_PARAMS, Case
from opsweep_cases.case_set import FIRST_EDITION
from opsweep_cases.definition import OUTPUT, Values
from opsweep_cases.dtypes import DTYPES, Array
from opsweep_cases.graphs.nodes import judging
from opsweep_cases.operators import (
    OPERATORS,
    all_outputs,
    input_names,
    output_dtype,
    output_shape,
)


class _Node(NamedTuple):
    node_type: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: tuple[bytes, ...]  # serialised


class OnnxModel(Lowered[str]):
    """Case n has the model's output n, named `y{n}`, and all of its other names start `c{n}_`.

    The outputs that are not judged come after those of all the cases.
    """

    def __init__(self, jobs: Sequence[Job], opset: int) -> None:
        super().__init__()
        self._opset = opset
        self.proto = onnx.ModelProto(ir_version=_ir_version(opset), producer_name="opsweep")
        self.proto.opset_import.add(domain="", version=opset)
        self._graph = self.proto.graph
        self._graph.name = "cases"
        self.outputs = [f"y{number}" for number in range(len(jobs))]
        # The inputs of the cases that are baked in, by their names.
        self.constants: dict[str, Array] = {}
        self.unjudged: list[tuple[str, Case]] = []  # each with the case that would judge it
        for number, (case, inputs) in enumerate(jobs):
            self._prefix, self._count, self._nodes = f"c{number}_", 0, list[_Node]()
            self._add_case(case, inputs, self.outputs[number])
        for name, case in self.unjudged:
            self._declare_output(name, case)

    def _add_case(self, case: Case, inputs: Sequence[Array], output: str) -> None:
        variant, names = case.variant, [self._prefix + name for name in input_names(case)]
        for number, (name, values, dtype) in enumerate(zip(names, inputs, case.dtypes, strict=True)):
            if number in variant.constants:
                self.constants[name] = values
            symbols = _symbols(case, number, name, self._prefix) if variant.after else {}
            self._operand(name, values, dtype, is_constant=name in self.constants, symbols=symbols)
        if variant.after:
            earlier = zip(names, earlier_inputs(case, inputs), strict=True)
            self.earlier_feeds.update(each for each in earlier if each[0] in self.feeds)

        def write(step: Case, operands: Sequence[str]) -> str:
            result = OPERATORS[step.op].write_onnx(self, step, operands)
            if result in operands and OPERATORS[case.op].has_nodes:
                [result] = self.node("Identity", [result])
            return result

        result, *others = all_outputs(case, names, write)
        if result in names:
            [result] = self.node("Identity", [result])
        for name, own in zip(others, case.params.get("outputs", ())[1:], strict=True):
            self.unjudged.append((name, replace(case, params=judging(case.params, own))))
        for number, name in enumerate(() if OPERATORS[case.op].has_nodes else self._nodes[-1].outputs):
            if name != result:
                self.unjudged.append((name, replace(case, params={**case.params, OUTPUT.name: number})))
        self._graph.MergeFromString(_serialised(tuple(self._nodes), result, output))
        self._declare_output(output, case)

    def _declare_output(self, name: str, case: Case) -> None:
        # Only the rank is declared, so that the engine must work the shape out for itself.
        self._graph.output.add(
            name=name, type=_tensor_type(output_dtype(case), (None,) * len(output_shape(case)))
        )

    def _name(self, word: str) -> str:
        self._count += 1
        return f"{self._prefix}{word}{self._count}"

    def _operand(
        self,
        name: str,
        values: Array,
        dtype: str,
        *,
        is_constant: bool,
        symbols: Mapping[int, str] | None = None,
    ) -> str:
        if is_constant:
            self._graph.initializer.add(
                name=name, data_type=onnx_element_type(dtype), dims=values.shape, raw_data=values.tobytes()
            )
        else:
            extents = tuple(map(symbols.get, count(), values.shape)) if symbols else values.shape
            self._graph.input.add(name=name, type=_tensor_type(dtype, extents))
            self.feeds[name] = values
        return name

    def constant(self, values: Array) -> str:
        return self._operand(self._name("k"), values, values.dtype.name, is_constant=True)

    def node(
        self,
        node_type: str,
        inputs: Sequence[str],
        values: Values = NO_PARAMS,
        *,
        fed: Collection[str] = (),
        outputs: int = 1,
    ) -> Sequence[str]:
        attributes = list[bytes]()
        if values or "" in inputs:
            inputs, attributes = self._with_values(schema_of(node_type, self._opset), inputs, values, fed)
        results = tuple([self._name("t") for _ in range(outputs)])
        self._nodes.append(_Node(node_type, tuple(inputs), results, tuple(attributes)))
        return results

    def _with_values(
        self, schema: Schema, inputs: Sequence[str], values: Values, fed: Collection[str]
    ) -> tuple[list[str], list[bytes]]:
        """A node's inputs and attributes, with each value where the schema has it."""
        attributes = []
        taken = {at for at, name in enumerate(schema.inputs) if name in values}
        slots = dict(zip(filterfalse(taken.__contains__, count()), inputs, strict=False))
        for name, value in values.items():
            if name in schema.attributes:
                attributes.append(_attribute(name, schema.attributes[name], value).SerializeToString())
            else:
                array, dtype = _as_tensor(value)
                slots[schema.inputs.index(name)] = self._operand(
                    self._name(name), array, dtype, is_constant=name not in fed
                )
        # Resize 11 has no way to leave out a list but to give an empty one.
        for at in (at for at in schema.required if at not in slots):
            slots[at] = self.constant(np.zeros(0, np.float32))
        return [slots.get(at, "") for at in range(1 + max(at for at in slots if slots[at]))], attributes


# Nodes hold no shapes or dtypes, so one model's mostly come again in the next.
@lru_cache(maxsize=1 << 12)
def _serialised(nodes: tuple[_Node, ...], result: str, output: str) -> bytes:
    """A graph of just these nodes, in which the value `result` is named `output`."""
    graph = onnx.GraphProto()
    for node_type, inputs, outputs, attributes in nodes:
        graph.node.add(
            op_type=node_type,
            name=f"{outputs[0]}_{node_type}",
            input=[output if name == result else name for name in inputs],
            output=[output if name == result else name for name in outputs],
            attribute=map(onnx.AttributeProto.FromString, attributes),
        )
    return bytes(graph.SerializeToString())


def _as_tensor(parameter: Any) -> tuple[Array, str]:
    numbers = parameter if isinstance(parameter, tuple) else (parameter,)
    dtype = "float32" if float in map(type, numbers) else "int64"
    return np.array(parameter, dtype), dtype


def _symbols(case: Case, number: int, name: str, prefix: str) -> dict[int, str]:
    """For an input's symbolic axes. Those of the first operators all differ, as they were released."""
    operator, pairs = OPERATORS[case.op], zip(case.variant.after[number], case.shapes[number], strict=True)
    fixed = operator.fixed_axes(number, len(case.shapes[number]))
    return {
        # As in an exported model, extents that always agree share a symbol.
        axis: f"{name}_{axis}" if operator.edition == FIRST_EDITION else f"{prefix}{earlier}_then_{extent}"
        for axis, (earlier, extent) in enumerate(pairs)
        if axis not in fixed or extent != earlier
    }


def tensor_bytes(name: str, values: Array) -> bytes:
    element_type = onnx_element_type(values.dtype.name)
    return onnx.TensorProto(
        name=name, data_type=element_type, dims=values.shape, raw_data=values.tobytes()
    ).SerializeToString()


def _ir_version(opset: int) -> int:
    """The oldest that has the opset, as ONNX's Versioning.md lists them, but none before 7."""
    return 7 + sum(opset >= first for first in (15, 19, 21))


def _attribute(name: str, kind: Any, value: Any) -> onnx.AttributeProto:
    if kind == onnx.defs.OpSchema.AttrType.INTS:
        return onnx.AttributeProto(name=name, type=onnx.AttributeProto.INTS, ints=value)
    if isinstance(value, tuple) and kind == onnx.defs.OpSchema.AttrType.INT:
        [value] = value  # a later opset takes it as a tensor of rank 1
    return onnx.helper.make_attribute(name, onnx_element_type(value) if value in DTYPES else value)


@lru_cache(maxsize=1 << 14)
def _tensor_type(dtype: str, extents: tuple[int | str | None, ...]) -> onnx.TypeProto:
    """A sweep has few distinct ones, and protobuf copies one far faster than Python builds it."""
    return onnx.helper.make_tensor_type_proto(onnx_element_type(dtype), extents)
