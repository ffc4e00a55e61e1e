"""Lowers cases to one ONNX model, for every engine that reads ONNX."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx

from opsweep.backend import Convention, UnsupportedTypes
from opsweep.backends.engines.base import Job, earlier_inputs
from opsweep.backends.geometry import output_dtype, output_shape, slices_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.slices import EXTREMES, axes_of, positions_of

# The first with the bitwise operators; ONNX Runtime has read it since 1.14.
DEFAULT_OPSET = 18

ONNX_CONVENTIONS = (
    Convention(
        "backward-start-clamps-to-zero",
        "ONNX Operators.md, Slice: going backward, a start is clamped to [0, n-1]",
        ops=("strided_slice", "chain"),
    ),
)

_NODES = {
    **{
        op: op.title()
        for op in ("add", "sub", "mul", "div", "pow", "min", "max", "equal", "greater", "less", "where")
    },
    **{f"bitwise_{word}": f"Bitwise{word.title()}" for word in ("and", "or", "xor")},
    "prelu": "PRelu",
    "strided_slice": "Slice",
}
_TYPE_WORDS = {"float32": "float", "float64": "double"}


def node_types(case: Case) -> list[str]:
    """The ONNX operators that compute a case. Raises Unsupported if ONNX has none."""
    if case.op == "squared_diff":
        return ["Sub", "Mul"]
    if case.op == "chain":
        return [_NODES[step["op"]] for step in case.params["steps"]]
    if case.op not in _NODES:
        raise UnsupportedTypes(f"ONNX has no {case.op}")
    return [_NODES[case.op]]


def onnx_type(dtype: str) -> str:
    """As ONNX's schemas spell it."""
    return f"tensor({_TYPE_WORDS.get(dtype, dtype)})"


@cache
def _why_not(node_type: str, dtype: str, opset: int) -> str:
    try:
        schema = onnx.defs.get_schema(node_type, opset)
    except onnx.defs.SchemaError:
        return f"ONNX opset {opset} has no {node_type}"
    [allowed] = [each.allowed_type_strs for each in schema.type_constraints if each.type_param_str == "T"]
    return "" if onnx_type(dtype) in allowed else f"{node_type} of ONNX opset {opset} does not take {dtype}"


def check_onnx(case: Case, opset: int = DEFAULT_OPSET) -> None:
    """Raises Unsupported for what ONNX cannot say."""
    for node_type in node_types(case):
        if reason := _why_not(node_type, case.dtypes[-1], opset):
            raise UnsupportedTypes(reason)


@cache
def _element_type(dtype: str) -> int:
    return int(getattr(onnx.TensorProto, _TYPE_WORDS.get(dtype, dtype).upper()))


class OnnxModel:
    """Case n of the model has the output `y{n}`, and all of its nodes have names that start `c{n}_`."""

    def __init__(self, jobs: Sequence[Job], opset: int = DEFAULT_OPSET) -> None:
        self._opset = opset
        self.proto = onnx.ModelProto(ir_version=8 if opset > 14 else 7, producer_name="opsweep")
        self.proto.opset_import.add(domain="", version=opset)
        self._graph = self.proto.graph
        self._graph.name = "cases"
        self.feeds: dict[str, Array] = {}
        # If there are any, run the loaded model on these first.
        self.earlier_feeds: dict[str, Array] = {}
        self.outputs = [f"y{number}" for number in range(len(jobs))]
        for number, (case, inputs) in enumerate(jobs):
            self._prefix, self._count = f"c{number}_", 0
            self._add_case(case, inputs, self.outputs[number])
        if self.earlier_feeds:
            self.earlier_feeds = {**self.feeds, **self.earlier_feeds}

    def _add_case(self, case: Case, inputs: Sequence[Array], output: str) -> None:
        variant = case.variant
        names = [
            self._operand(
                values, dtype, is_constant=operand in variant.constants, is_dynamic=bool(variant.after)
            )
            for operand, (values, dtype) in enumerate(zip(inputs, case.dtypes, strict=True))
        ]
        if variant.after:
            self.earlier_feeds.update(zip(names, earlier_inputs(case, inputs), strict=True))
        types = node_types(case)
        if slices := slices_of(case):
            value, rank = names[0], len(case.shapes[0])
            for params in slices:
                value, rank = self._slice(case, params, value, rank)
            if value == names[0]:
                self._node("Identity", [value])
        elif len(types) == 1:
            self._node(types[0], names)
        else:
            middle = self._node(types[0], names[:2])
            self._node(types[1], [middle, names[2] if case.op == "chain" else middle])
        self._graph.node[-1].output[0] = output
        # Only the rank is declared, so that the engine must work the shape out for itself.
        _declare(self._graph.output.add(name=output), output_dtype(case), [None] * len(output_shape(case)))

    def _name(self) -> str:
        self._count += 1
        return f"{self._prefix}{self._count}"

    def _operand(self, values: Array, dtype: str, *, is_constant: bool, is_dynamic: bool = False) -> str:
        name = self._name()
        if is_constant:
            self._graph.initializer.add(
                name=name, data_type=_element_type(dtype), dims=values.shape, raw_data=values.tobytes()
            )
        else:
            extents = [f"{name}_{axis}" for axis in range(values.ndim)] if is_dynamic else values.shape
            _declare(self._graph.input.add(name=name), dtype, extents)
            self.feeds[name] = values
        return name

    def _integers(self, numbers: Sequence[int], *, is_constant: bool = True) -> str:
        return self._operand(np.array(numbers, np.int64), "int64", is_constant=is_constant)

    def _node(self, node_type: str, inputs: Sequence[str]) -> str:
        name = self._name()
        self._graph.node.add(op_type=node_type, name=f"{name}_{node_type}", input=inputs, output=[name])
        return name

    def _reshape(self, node_type: str, value: str, axes: Sequence[int]) -> str:
        if self._opset >= 13:
            return self._node(node_type, [value, self._integers(axes)])
        value = self._node(node_type, [value])
        self._graph.node[-1].attribute.add(name="axes", type=onnx.AttributeProto.INTS, ints=axes)
        return value

    def _slice(self, case: Case, params: Mapping[str, Any], value: str, rank: int) -> tuple[str, int]:
        """As exporters do it: only the axes that are cut, then Squeeze and Unsqueeze."""
        positions = positions_of(params)
        roles = [position.role for position in positions]
        cuts, shrunk, new = [], [], []
        output_axis = 0
        for position, role, axis in zip(positions, roles, axes_of(roles, rank), strict=True):
            begin, end, stride = position[:3]
            if role == "new":
                new.append(output_axis)
            elif axis is not None and role == "shrink":
                cuts.append((begin, begin + 1 or EXTREMES["max64"], axis, 1))
                shrunk.append(axis)
            elif axis is not None and position[2:5] != (1, 1, 1):
                first, last = (0, EXTREMES["max64"]) if stride > 0 else (EXTREMES["max64"], EXTREMES["min64"])
                cuts.append(
                    (
                        first if position.begin_mask else begin,
                        last if position.end_mask else end,
                        axis,
                        stride,
                    )
                )
            covered = rank - roles.count("range") - roles.count("shrink")
            output_axis += {"ellipsis": covered, "shrink": 0}.get(role, 1)
        if cuts:
            starts, ends, axes, steps = zip(
                *(cuts[::-1] if case.variant.axes == "permuted" else cuts), strict=True
            )
            spelt = [axis - rank for axis in axes] if case.variant.axes == "negative" else axes
            bounds = [
                self._integers(each, is_constant=not case.variant.runtime_bounds) for each in (starts, ends)
            ]
            value = self._node("Slice", [value, *bounds, self._integers(spelt), self._integers(steps)])
        value = self._reshape("Squeeze", value, shrunk) if shrunk else value
        value = self._reshape("Unsqueeze", value, new) if new else value
        return value, rank - len(shrunk) + len(new)


def _declare(value: onnx.ValueInfoProto, dtype: str, extents: Sequence[int | str | None]) -> None:
    tensor = value.type.tensor_type
    tensor.elem_type = _element_type(dtype)
    tensor.shape.SetInParent()
    for extent in extents:
        if isinstance(extent, int):
            tensor.shape.dim.add(dim_value=extent)
        else:
            tensor.shape.dim.add(dim_param=extent)
