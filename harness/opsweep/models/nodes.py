"""Reads a node of a model backwards into an operator's case."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import onnx

from opsweep.models.errors import NotCovered
from opsweep.models.model_file import is_standard
from opsweep.models.tensors import Facts, Tensors
from opsweep_cases.case import OPSETS, PLAIN, Case, CaseError, Variant, require
from opsweep_cases.definition import OnnxNode, Operator
from opsweep_cases.dtypes import DTYPES, FLOATS, numpy_dtype
from opsweep_cases.literals import spell_literal
from opsweep_cases.operators import OPERATORS
from opsweep_cases.validate import valid_among, validated

_USUAL_OPSET = 18


class Operand(NamedTuple):
    name: str  # in the model
    facts: Facts
    literal: tuple[str, ...] = ()


class ReadNode(NamedTuple):
    operands: Sequence[Operand]
    cases: dict[str, Case]  # by the name of the output that each judges


@cache
def _operators_by_type() -> dict[str, list[Operator]]:
    operators = defaultdict(list)
    for each in (each for each in OPERATORS.values() if len(each.onnx) == 1):
        operators[each.onnx[0]].append(each)
    return dict(operators)


def at_opset(draft: Case, opset: int) -> Case:
    """At the model's, or the nearest that a case can have. Raises CaseError."""
    nearest = min(max(opset, OPSETS[0]), OPSETS[-1])
    own = [replace(draft, variant=replace(draft.variant, opset=nearest))] * (nearest != _USUAL_OPSET)
    return next(iter(valid_among(own)), None) or validated(draft)


def read_node(node: onnx.NodeProto, tensors: Tensors, opset: int) -> ReadNode:
    """Raises NotCovered."""
    if (
        not is_standard(node)
        or node.op_type not in _operators_by_type()
        or not onnx.defs.has(node.op_type, opset)
    ):
        raise NotCovered("opsweep has no such operator")
    if any(name not in tensors.facts for name in node.input if name):
        raise NotCovered("the shape of an input could not be worked out")
    reasons = []
    for operator in _operators_by_type()[node.op_type]:
        try:
            return _Reader(operator, node, tensors, opset).read()
        except CaseError as error:
            reasons.append(str(error))
    raise NotCovered(reasons[-1])


class _Reader:
    def __init__(self, operator: Operator, node: onnx.NodeProto, tensors: Tensors, opset: int) -> None:
        self._operator, self._node, self._tensors, self._opset = operator, node, tensors, opset
        self._schema = onnx.defs.get_schema(node.op_type, opset)
        self._values: dict[str, Any] = {}
        self._operands: dict[str, Operand] = {}
        self._has_fed_values = False

    def read(self) -> ReadNode:
        self._read_inputs()
        self._read_attributes()
        operator, outputs = self._operator, self._node.output
        names = [name for name in operator.inputs if name in self._operands]
        operands = [self._operands[name] for name in names]
        shapes, dtypes = (
            tuple(each.facts.shape for each in operands),
            tuple(each.facts.dtype for each in operands),
        )
        for name in (each for each in dtypes if each not in DTYPES):
            raise CaseError(f"opsweep has no dtype {name.replace('object', 'string')}")
        require(operands, "it has no input")
        cases = {}
        for number, name in ((number, name) for number, name in enumerate(outputs) if name):
            given = OnnxNode(self._opset, dict(self._values), tuple(names), shapes, number, len(outputs))
            draft = Case("", operator.name, shapes, dtypes, operator.read_onnx(given))
            require(
                number < operator.output_count(draft.params), f"opsweep does not judge its output {number}"
            )
            cases[name] = self._with_variant(draft, operands)
        require(cases, "it has no output")
        kept = dict(next(iter(cases.values())).literals)
        return ReadNode([each._replace(literal=kept.get(at, ())) for at, each in enumerate(operands)], cases)

    def _with_variant(self, draft: Case, operands: Sequence[Operand]) -> Case:
        constants = tuple(at for at, each in enumerate(operands) if each.facts.is_constant)
        variant = Variant(constants=constants) if constants else PLAIN
        draft = replace(
            draft,
            variant=self._operator.with_fed_params(variant, draft.params)
            if self._has_fed_values
            else variant,
        )
        literals = tuple((at, each.literal) for at, each in enumerate(operands) if each.literal)
        # Values that could make the case undefined are drawn instead.
        return at_opset(next(iter(valid_among([replace(draft, literals=literals)])), draft), self._opset)

    def _read_inputs(self) -> None:
        operator, formals = self._operator, self._schema.inputs
        own_names = iter(operator.inputs)
        for at, name in enumerate(self._node.input):
            formal = formals[min(at, len(formals) - 1)].name.lower()
            if formal in operator.onnx_parameters and name:
                facts = self._tensors.facts[name]
                require(
                    not (facts.is_private and facts.dtype in FLOATS),
                    f"its {formal} is missing, or is a weight",
                )
                self._values[formal] = self._tensors.value(name)
                self._has_fed_values |= not facts.is_constant
            if formal not in operator.onnx_parameters or formal in operator.inputs:
                require(
                    own := next(own_names, ""), f"opsweep takes at most {len(operator.inputs)} inputs of it"
                )
                self._operands |= {own: self._operand(name)} if name else {}

    def _operand(self, name: str) -> Operand:
        facts = self._tensors.facts[name]
        is_spelt = (
            facts.is_constant
            and not facts.is_private
            and not self._operator.has_weights
            and facts.dtype in DTYPES
        )
        try:
            return Operand(name, facts, spell_literal(self._tensors.value(name)) if is_spelt else ())
        except NotCovered:
            return Operand(name, facts)

    def _read_attributes(self) -> None:
        operator = self._operator
        defaults = {
            name: _value(each.default_value)
            for name, each in self._schema.attributes.items()
            if each.default_value.type
        }
        for name, value in (defaults | {each.name: _value(each) for each in self._node.attribute}).items():
            if name in operator.onnx_parameters:
                self._values[name] = value
            elif value == defaults.get(name) or name in operator.idle_attributes:
                continue
            elif (own := operator.attribute_inputs.get(name)) and self._operands:
                self._operands[own] = self._scalar(name, value)
            else:
                raise CaseError(f"opsweep does not vary its attribute {name}")

    def _scalar(self, name: str, value: float) -> Operand:
        """For an attribute that later opsets have as an input."""
        facts = next(iter(self._operands.values())).facts
        require(facts.dtype in FLOATS, f"its {name} is a float")
        with np.errstate(over="ignore"):
            literal = spell_literal(np.array(value).astype(numpy_dtype(facts.dtype)))
        return Operand(f"{self._node.output[0]} {name}", Facts((), facts.element_type, True), literal)


def _value(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if attribute.name == "to" and value in onnx.helper.get_all_tensor_dtypes():
        return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(value)).name
    return value.decode(errors="replace") if isinstance(value, bytes) else value
