"""A list of ncnn's layers, in its binary and its text format."""

import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import ncnn
import numpy as np

_MAGIC = 7767517
_END_OF_PARAMS = -233
_FIRST_ARRAY_ID = -23300
MAT_RANK = 4  # without the batch axis
ELEMENT_TYPES = {"float32": 1, "float16": 2, "int8": 3, "bfloat16": 4}
FLOAT32_FOLLOWS = np.zeros(1, np.int32)  # in a model file, before weights that could have another type
# For each rank, the ids that most layers give w, h, d and c, in NumPy's order.
EXTENT_IDS = {1: (0,), 2: (1, 0), 3: (2, 1, 0), 4: (2, 11, 1, 0)}

LayerParams = Mapping[int, int | bytes | Sequence[int]]  # bytes are a float's


class Layer(NamedTuple):
    kind: str
    bottoms: Sequence[int]
    tops: range
    params: LayerParams


class Network:
    """Blobs are numbered in the order in which the layers make them."""

    def __init__(self) -> None:
        self.layers: list[Layer] = []
        self._blob_count = 0

    def add(self, kind: str, bottoms: Sequence[int], params: LayerParams, top_count: int = 1) -> int:
        """Gives the layer's first blob."""
        first = self._blob_count
        self._blob_count += top_count
        self.layers.append(Layer(kind, bottoms, range(first, self._blob_count), params))
        return first

    @property
    def has_floats(self) -> bool:
        return any(isinstance(value, bytes) for layer in self.layers for value in layer.params.values())

    def binary(self) -> bytes:
        """The adapter uses this format, since the text one cannot spell every float."""
        parts = [_words(_MAGIC, len(self.layers), self._blob_count)]
        for kind, bottoms, tops, params in self.layers:
            parts.append(_words(ncnn.layer_to_index(kind), len(bottoms), len(tops), *bottoms, *tops))
            for key, value in params.items():
                if isinstance(value, bytes):
                    parts.append(_words(key) + value)
                elif isinstance(value, int):
                    parts.append(_words(key, value))
                else:
                    parts.append(_words(_FIRST_ARRAY_ID - key, len(value), *value))
            parts.append(_words(_END_OF_PARAMS))
        return b"".join(parts)

    def text(self) -> list[str]:
        lines = [str(_MAGIC), f"{len(self.layers)} {self._blob_count}"]
        for number, (kind, bottoms, tops, params) in enumerate(self.layers):
            words = [kind, f"layer{number}", str(len(bottoms)), str(len(tops))]
            words += [f"blob{each}" for each in (*bottoms, *tops)]
            for key, value in params.items():
                if isinstance(value, bytes):
                    words.append(f"{key}={np.frombuffer(value, np.float32)[0]!s}")
                elif isinstance(value, int):
                    words.append(f"{key}={value}")
                else:
                    words.append(f"{_FIRST_ARRAY_ID - key}={','.join(map(str, (len(value), *value)))}")
            lines.append(" ".join(words))
        return lines


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)
