"""Writes a TFLite flatbuffer, without TensorFlow."""

from collections.abc import Mapping, Sequence
from struct import pack
from typing import Any, NamedTuple

import tflite

from opsweep.backends.engines.base import Lowered
from opsweep.backends.engines.flat_buffer import FlatBuffer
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
        self._buffer = FlatBuffer(tflite)
        self._buffers = {self._table("Buffer"): 0}  # each one's number, by its table
        self._tensor_tables: dict[object, int] = {}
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
        # As in a converted model, equal constants share their data.
        data = self._table("Buffer", Data=self._buffer.vector(values.tobytes(), 1, _BUFFER_ALIGNMENT))
        return self.tensor(values.shape, element, False, self._buffers.setdefault(data, len(self._buffers)))

    def tensor(self, shape: Shape, element: Element, is_dynamic: bool, buffer: int = 0) -> int:
        if (key := (shape, element, is_dynamic, buffer)) not in self._tensor_tables:
            fields = {"Shape": self._ints(*shape), "Buffer": buffer, "HasRank": True}
            fields["Type"] = getattr(tflite.TensorType, element.dtype.upper())
            if is_dynamic:
                fields["ShapeSignature"] = self._ints(*[-1] * len(shape))
            if element.scale:
                fields["Quantization"] = self._quantization(element)
            self._tensor_tables[key] = self._table("Tensor", **fields)
        self._tensors.append(self._tensor_tables[key])
        return len(self._tensors) - 1

    def _quantization(self, element: Element) -> int:
        scale = self._buffer.vector(pack("<f", element.scale), 4)
        zero_point = self._buffer.vector(pack("<q", element.zero_point), 8, 8)
        return self._table("QuantizationParameters", Scale=scale, ZeroPoint=zero_point)

    def finish(self, outputs: Sequence[int]) -> bytes:
        graph = self._table(
            "SubGraph",
            Tensors=self._buffer.tables(self._tensors),
            Inputs=self._ints(*self.feeds),
            Outputs=self._ints(*outputs),
            Operators=self._buffer.tables(self._operators),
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
            OperatorCodes=self._buffer.tables(codes),
            Subgraphs=self._buffer.tables([graph]),
            Buffers=self._buffer.tables(list(self._buffers)),
        )
        return self._buffer.finish(model, b"TFL3", _BUFFER_ALIGNMENT)

    def _table(self, kind: str, **fields: Any) -> int:
        return self._buffer.table(kind, fields)

    def _ints(self, *numbers: int) -> int:
        return self._buffer.vector(pack(f"<{len(numbers)}i", *numbers), 4)
