"""What ONNX can say in each opset, as its own schemas have it."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, NamedTuple

import onnx

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep_cases.case import Case
from opsweep_cases.operators import (
    OPERATORS,
    dtype_of,
    output_dtype,
    steps_of,
)

_TYPE_WORDS = {"float32": "float", "float64": "double"}


def onnx_type(dtype: str) -> str:
    """As ONNX's schemas spell it."""
    return f"tensor({_TYPE_WORDS.get(dtype, dtype)})"


@cache
def onnx_element_type(dtype: str) -> int:
    return int(getattr(onnx.TensorProto, _TYPE_WORDS.get(dtype, dtype).upper()))


class Schema(NamedTuple):
    inputs: list[str]
    required: list[int]
    attributes: dict[str, Any]  # the type of each
    takes: Collection[str]  # the types of its values
    gives: Collection[str]


@cache
def schema_of(node_type: str, opset: int) -> Schema:
    try:
        schema = onnx.defs.get_schema(node_type, opset)
    except onnx.defs.SchemaError:
        raise UnsupportedTypes(f"ONNX opset {opset} has no {node_type}") from None
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}

    def types_of(values: Sequence[Any]) -> set[str]:
        return {name for each in values for name in allowed.get(each.type_str, [each.type_str])}

    return Schema(
        [each.name.lower() for each in schema.inputs],
        [at for at, each in enumerate(schema.inputs) if each.option == schema.FormalParameterOption.Single],
        {name: attribute.type for name, attribute in schema.attributes.items()},
        allowed.get("T") or types_of(schema.inputs[:1]),
        types_of(schema.outputs),
    )


def node_types(case: Case) -> list[str]:
    return [node_type for step, _ in steps_of(case) for node_type in OPERATORS[step.op].onnx]


def check_onnx(case: Case, opset: int) -> None:
    """Raises Unsupported for what ONNX cannot say in this opset."""
    for step, _ in steps_of(case):
        operator = OPERATORS[step.op]
        if not operator.in_onnx(step.dtypes):
            raise UnsupportedTypes(f"ONNX has no {step.op}" + f" of {dtype_of(step)}" * bool(operator.onnx))
        _check_types(step.op, dtype_of(step), output_dtype(step), opset)
        if operator.parameters:
            node_type, schema = operator.onnx[0], schema_of(operator.onnx[0], opset)
            names = operator.onnx_values(step.params).keys()
            for name in names - {*schema.inputs, *schema.attributes}:
                raise Unsupported(f"{node_type} of ONNX opset {opset} has no {name}")
            if case.variant.fed_params and names.isdisjoint(schema.inputs):
                raise Unsupported(f"{node_type} of ONNX opset {opset} takes no parameter as an input")


@cache
def _check_types(op: str, dtype: str, result: str, opset: int) -> None:
    first, last = (schema_of(OPERATORS[op].onnx[at], opset) for at in (0, -1))
    takes = first.gives if OPERATORS[op].main_input > 0 else first.takes
    for at, verb, name, allowed in ((0, "take", dtype, takes), (-1, "give", result, last.gives)):
        if onnx_type(name) not in allowed:
            raise UnsupportedTypes(f"{OPERATORS[op].onnx[at]} of ONNX opset {opset} does not {verb} {name}")
