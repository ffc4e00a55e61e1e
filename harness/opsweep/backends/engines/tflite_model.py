"""Writes a TFLite flatbuffer, without TensorFlow."""

from collections.abc import Mapping, Sequence
from struct import pack
from typing import Any, NamedTuple

import flatbuffers
import tflite

from opsweep.backends.engines.base import Lowered
from opsweep_cases.case import Shape
from opsweep_cases.dtypes import Array

_SCHEMA_VERSION = 3
_BUFFER_ALIGNMENT = 16
_FIRST_VERSIONS = {"BROADCAST_TO": 2}  # where LiteRT registers no version 1


class Element(NamedTuple):
    """A tensor's element type. A scale of 0 means that it is not quantised."""

    dtype: str
    scale: float = 0
    zero_point: int = 0


class TfliteModel(Lowered[int]):
    """Tensors are known by their numbers."""

    def __init__(self) -> None:
        super().__init__()
        self._builder = flatbuffers.Builder(1 << 16)
        # Offsets of what is written already. Writing is the main cost, so equal things are written once.
        self._written: dict[object, int] = {}
        self._buffers = [self._table("Buffer")]
        self._tensors: list[int] = []
        self._operators: list[int] = []
        self._ops: list[str] = []

    def node(
        self, op: str, inputs: Sequence[int], outputs: Sequence[int], options: str, fields: Mapping[str, Any]
    ) -> None:
        if op not in self._ops:
            self._ops.append(op)
        node = {
            "OpcodeIndex": self._ops.index(op),
            "Inputs": self._ints(*inputs),
            "Outputs": self._ints(*outputs),
        }
        if options:
            node["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, options)
            node["BuiltinOptions"] = self._table(
                options,
                **{name: self._ints(*own) if isinstance(own, tuple) else own for name, own in fields.items()},
            )
        self._operators.append(self._table("Operator", **node))

    def fed(self, values: Array, element: Element, shape: Shape, is_dynamic: bool = False) -> int:
        number = self.tensor(shape, element, is_dynamic)
        self.feeds[number] = values
        return number

    def constant(self, values: Array, element: Element) -> int:
        self._buffers.append(self._table("Buffer", Data=self._vector(values.tobytes(), 1, _BUFFER_ALIGNMENT)))
        return self.tensor(values.shape, element, False, buffer=len(self._buffers) - 1)

    def tensor(self, shape: Shape, element: Element, is_dynamic: bool, buffer: int = 0) -> int:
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

    def finish(self, outputs: Sequence[int]) -> bytes:
        graph = self._table(
            "SubGraph",
            Tensors=self._tables(self._tensors),
            Inputs=self._ints(*self.feeds),
            Outputs=self._ints(*outputs),
            Operators=self._tables(self._operators),
        )
        numbers = {getattr(tflite.BuiltinOperator, op): _FIRST_VERSIONS.get(op, 1) for op in self._ops}
        codes = [
            self._table(
                "OperatorCode", DeprecatedBuiltinCode=min(number, 127), BuiltinCode=number, Version=version
            )
            for number, version in numbers.items()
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
