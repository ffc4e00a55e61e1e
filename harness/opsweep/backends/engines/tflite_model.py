"""Writes cases as one TFLite flatbuffer, without TensorFlow."""

from collections.abc import Mapping, Sequence
from struct import pack
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
import tflite

from opsweep.backends.engines.base import Job, earlier_inputs
from opsweep.backends.geometry import broadcast_shape, contiguous, output_dtype, sliced, slices_of
from opsweep_cases.case import Case, Shape
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import COMPARISONS

OPERATORS = {
    **{op: op.upper() for op in ("add", "sub", "mul", "div", "pow", "equal", "greater", "less", "prelu")},
    "min": "MINIMUM",
    "max": "MAXIMUM",
    "squared_diff": "SQUARED_DIFFERENCE",
    "bitwise_xor": "BITWISE_XOR",
    "quantized_prelu": "PRELU",
    "where": "SELECT_V2",
    "strided_slice": "STRIDED_SLICE",
}
# The operators whose kernels take these integer types only as quantised numbers.
QUANTIZED = {
    **dict.fromkeys(("int8", "uint8"), frozenset(OPERATORS) - {"bitwise_xor"} | {"chain"}),
    "int16": frozenset(("sub", "chain")),
}
BOUNDS = ("begin", "end", "strides")
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
_OPTIONS = {"add": "AddOptions", "sub": "SubOptions", "mul": "MulOptions", "div": "DivOptions"}
_SCHEMA_VERSION = 3
_BUFFER_ALIGNMENT = 16


class Element(NamedTuple):
    """A tensor's element type. A scale of 0 means that it is not quantised."""

    dtype: str
    scale: float = 0
    zero_point: int = 0


def elements_of(case: Case) -> list[Element]:
    """For each input, and then the output."""
    dtypes = (*case.dtypes, output_dtype(case))
    if case.op == "quantized_prelu":
        return [
            Element("uint8", case.params[f"{name}_scale"], case.params[f"{name}_offset"])
            for name in ("x", "slope", "out")
        ]
    if case.op not in QUANTIZED.get(case.dtypes[-1], ()):
        return list(map(Element, dtypes))
    # Comparisons abort unless the scale is below 1. A scale that both share leaves the order alone.
    scale = 0.5 if case.op in COMPARISONS else 1
    return [Element(dtype, 0 if dtype == "bool" else scale) for dtype in dtypes]


class TfliteModel:
    """Tensors are known by their numbers."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._builder = flatbuffers.Builder(1 << 16)
        # Offsets of what is written already. Writing is the main cost, so equal things are written once.
        self._written: dict[object, int] = {}
        self._buffers = [self._table("Buffer")]
        self._tensors: list[int] = []
        self._operators: list[int] = []
        self._ops: list[str] = []
        self.feeds: dict[int, Array] = {}
        # If there are any, run the loaded model on these first, and then resize.
        self.earlier_feeds: dict[int, Array] = {}
        # For each case, the output tensor of each of its nodes.
        self.results = [self._add_case(case, inputs) for case, inputs in jobs]
        self.content = self._finish()

    def _add_case(self, case: Case, inputs: Sequence[Array]) -> list[int]:
        variant, (*elements, output) = case.variant, elements_of(case)
        shapes, is_dynamic = variant.after or case.shapes, bool(variant.after)
        operands = [
            self._constant(values, element)
            if at in variant.constants
            else self._fed(values, element, shape, is_dynamic)
            for at, (values, element, shape) in enumerate(zip(inputs, elements, shapes, strict=True))
        ]
        if is_dynamic:
            self.earlier_feeds.update(zip(operands, earlier_inputs(case, inputs), strict=True))
        results: list[int] = []
        if slices := slices_of(case):
            view = contiguous(shapes[0])
            for params in slices:
                view = sliced(view, params)
                source = results[-1] if results else operands[0]
                results.append(self._tensor(view.shape, output, is_dynamic or variant.runtime_bounds))
                self._slice(source, params, results[-1], variant.runtime_bounds)
        elif case.op == "chain":
            results = [self._tensor(broadcast_shape(shapes[:count]), output, is_dynamic) for count in (2, 3)]
            first, second = (step["op"] for step in case.params["steps"])
            self._elementwise(first, operands[:2], results[0])
            self._elementwise(second, [results[0], operands[2]], results[1])
        else:
            results = [self._tensor(broadcast_shape(shapes), output, is_dynamic)]
            self._elementwise(case.op, operands, results[0])
        return results

    def _elementwise(self, op: str, inputs: Sequence[int], output: int) -> None:
        # Left at its default, this flag would ask for int16 scales that are powers of two below 1.
        fields = {"PotScaleInt16": False} if op in ("add", "sub") else {}
        self._node(op, inputs, output, _OPTIONS.get(op), fields)

    def _slice(self, source: int, params: Mapping[str, Any], output: int, runtime_bounds: bool) -> None:
        bounds = [np.array(params[key], np.int32) for key in BOUNDS]
        numbers = [
            self._fed(each, Element("int32"), each.shape)
            if runtime_bounds
            else self._constant(each, Element("int32"))
            for each in bounds
        ]
        masks = {
            key.title().replace("_", ""): sum(bit << at for at, bit in enumerate(params[key]))
            for key in _MASKS
        }
        self._node("strided_slice", [source, *numbers], output, "StridedSliceOptions", masks)

    def _node(
        self, op: str, inputs: Sequence[int], output: int, options: str | None, fields: Mapping[str, int]
    ) -> None:
        if op not in self._ops:
            self._ops.append(op)
        node = {
            "OpcodeIndex": self._ops.index(op),
            "Inputs": self._ints(*inputs),
            "Outputs": self._ints(output),
        }
        if options:
            node["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, options)
            node["BuiltinOptions"] = self._table(options, **fields)
        self._operators.append(self._table("Operator", **node))

    def _fed(self, values: Array, element: Element, shape: Shape, is_dynamic: bool = False) -> int:
        number = self._tensor(shape, element, is_dynamic)
        self.feeds[number] = values
        return number

    def _constant(self, values: Array, element: Element) -> int:
        self._buffers.append(self._table("Buffer", Data=self._vector(values.tobytes(), 1, _BUFFER_ALIGNMENT)))
        return self._tensor(values.shape, element, False, buffer=len(self._buffers) - 1)

    def _tensor(self, shape: Shape, element: Element, is_dynamic: bool, buffer: int = 0) -> int:
        self._tensors.append(
            self._table(
                "Tensor",
                Shape=self._ints(*shape),
                ShapeSignature=self._ints(*[-1] * len(shape)) if is_dynamic else 0,
                Buffer=buffer,
                Quantization=self._quantization(element) if element.scale else 0,
                Type=getattr(tflite.TensorType, element.dtype.upper()),
                HasRank=True,
            )
        )
        return len(self._tensors) - 1

    def _quantization(self, element: Element) -> int:
        scale, zero_point = (
            self._vector(pack("<f", element.scale), 4),
            self._vector(pack("<q", element.zero_point), 8),
        )
        return self._table("QuantizationParameters", Scale=scale, ZeroPoint=zero_point)

    def _finish(self) -> bytes:
        graph = self._table(
            "SubGraph",
            Tensors=self._tables(self._tensors),
            Inputs=self._ints(*self.feeds),
            Outputs=self._ints(*[results[-1] for results in self.results]),
            Operators=self._tables(self._operators),
        )
        numbers = [getattr(tflite.BuiltinOperator, OPERATORS[op]) for op in self._ops]
        codes = [
            self._table("OperatorCode", DeprecatedBuiltinCode=min(number, 127), BuiltinCode=number)
            for number in numbers
        ]
        model = self._table(
            "Model",
            Version=_SCHEMA_VERSION,
            OperatorCodes=self._tables(codes),
            Subgraphs=self._tables([graph]),
            Buffers=self._tables(self._buffers),
        )
        self._builder.Finish(model, b"TFL3")
        return bytes(self._builder.Output())

    def _table(self, kind: str, **fields: int) -> int:
        key = (kind, *fields.items())
        if key not in self._written:
            getattr(tflite, f"{kind}Start")(self._builder)
            for name, value in fields.items():
                getattr(tflite, f"{kind}Add{name}")(self._builder, value)
            self._written[key] = self._builder.EndObject()
        return self._written[key]

    def _ints(self, *numbers: int) -> int:
        return self._vector(pack(f"<{len(numbers)}i", *numbers), 4)

    def _vector(self, data: bytes, element_size: int, alignment: int = 0) -> int:
        key = data, element_size, alignment
        if key not in self._written:
            builder, count = self._builder, len(data) // element_size
            builder.StartVector(element_size, count, alignment or element_size)
            builder.head -= len(data)
            builder.Bytes[builder.head : builder.head + len(data)] = data
            self._written[key] = builder.EndVector()
        return self._written[key]

    def _tables(self, offsets: Sequence[int]) -> int:
        self._builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self._builder.PrependUOffsetTRelative(offset)
        return int(self._builder.EndVector())
