"""Lowers cases to one model of OpenVINO's own operators."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.engines.base import Job, earlier_inputs
from opsweep.backends.engines.openvino_runtime import TYPES, ov, tensor_of
from opsweep.backends.geometry import slices_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, Array
from opsweep_cases.slices import MASKS

OPERATORS = {
    **{op: op.title() for op in ("add", "equal", "greater", "less")},
    **{f"bitwise_{word}": f"Bitwise{word.title()}" for word in ("and", "or", "xor")},
    "sub": "Subtract",
    "mul": "Multiply",
    "div": "Divide",
    "pow": "Power",
    "min": "Minimum",
    "max": "Maximum",
    "squared_diff": "SquaredDifference",
    "where": "Select",
    "prelu": "PRelu",
    "strided_slice": "StridedSlice",
}
# The first with the bitwise operators.
_FACTORY = ov.utils.node_factory.NodeFactory("opset13")


def check_native(case: Case) -> None:
    if case.op != "chain" and case.op not in OPERATORS:
        raise UnsupportedTypes(f"OpenVINO has no {case.op}")
    if case.op == "prelu" and (case.dtypes[0] not in FLOATS or not case.shapes[1]):
        raise Unsupported("PReLU-1 is specified for floats, with a slope of rank 1 or more")


class NativeModel:
    """Has one output for each case, in order. `feeds` and `earlier_feeds` are as in OnnxModel."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._parameters: list[Any] = []
        self.feeds: dict[str, Array] = {}
        self.earlier_feeds: dict[str, Array] = {}
        results = [ov.op.Result(self._lower(case, inputs).output(0)) for case, inputs in jobs]
        if self.earlier_feeds:
            self.earlier_feeds = {**self.feeds, **self.earlier_feeds}
        self.model = ov.Model(results, self._parameters)

    def _lower(self, case: Case, inputs: Sequence[Array]) -> Any:
        earlier = earlier_inputs(case, inputs) if case.variant.after else [None] * len(inputs)
        node, *others = (
            self._operand(values, is_constant=number in case.variant.constants, earlier=earlier[number])
            for number, values in enumerate(inputs)
        )
        if slices := slices_of(case):
            for params in slices:
                node = self._slice(node, params, runtime_bounds=case.variant.runtime_bounds)
            return node
        if case.op == "chain":
            for step, operand in zip(case.params["steps"], others, strict=True):
                node = _FACTORY.create(OPERATORS[step["op"]], [node, operand])
            return node
        return _FACTORY.create(OPERATORS[case.op], [node, *others])

    def _operand(self, values: Array, *, is_constant: bool, earlier: Array | None = None) -> Any:
        if is_constant:
            return ov.op.Constant(tensor_of(values), shared_memory=False)
        name = f"x{len(self._parameters)}"
        extents = list(values.shape) if earlier is None else [-1] * values.ndim
        parameter = ov.op.Parameter(TYPES[values.dtype.name], ov.PartialShape(extents))
        parameter.output(0).set_names({name})
        self._parameters.append(parameter)
        self.feeds[name] = values
        if earlier is not None:
            self.earlier_feeds[name] = earlier
        return parameter

    def _slice(self, node: Any, params: Mapping[str, Any], *, runtime_bounds: bool) -> Any:
        bounds = [
            self._operand(np.array(params[key], np.int64), is_constant=key == "strides" or not runtime_bounds)
            for key in ("begin", "end", "strides")
        ]
        masks = {key: list(params[key]) for key in MASKS.values()}
        return _FACTORY.create("StridedSlice", [node, *bounds], masks)
