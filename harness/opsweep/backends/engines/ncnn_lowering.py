"""Lowers cases to one ncnn network, in the binary format: the text one cannot spell every float."""

import struct
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import ncnn

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.engines.base import Job, earlier_inputs
from opsweep.backends.geometry import contiguous, output_shape, sliced, slices_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.slices import EXTREMES, axes_of, positions_of

_BINARY_OPS = {"add": 0, "sub": 1, "mul": 2, "div": 3, "max": 4, "min": 5, "pow": 6}
_SQUARE = 4
_MAGIC = 7767517
_END_OF_PARAMS = -233
_FIRST_ARRAY_ID = -23300
# For each rank, the ids of MemoryData's w, h, d and c, in NumPy's order.
_EXTENT_IDS = {1: (0,), 2: (1, 0), 3: (2, 1, 0), 4: (2, 11, 1, 0)}


def check_ncnn(case: Case) -> None:
    """Raises Unsupported for what ncnn's layers cannot say."""
    if case.op not in (*_BINARY_OPS, "squared_diff", "prelu", "strided_slice", "chain"):
        raise UnsupportedTypes(f"ncnn has no {case.op}")
    if case.dtypes[-1] != "float32":
        raise UnsupportedTypes("ncnn's layers take float32")
    output = output_shape(case)
    if not output or max(map(len, (*case.shapes, output))) > 4:
        raise Unsupported("a Mat has rank 1 to 4")
    if 0 in output:
        raise Unsupported("an empty Mat stands for an error")
    if case.op == "prelu":
        slope = case.shapes[1]
        if prod(slope) > 1 and slope != (output[0], *[1] * (len(output) - 1)):
            raise Unsupported("PReLU takes one slope, or one for each index of the first axis")
        if case.variant.after:
            raise Unsupported("PReLU's slope is a weight, so it cannot change between runs")
    if case.variant.runtime_bounds:
        raise Unsupported("Crop's starts and ends are constants")
    view = contiguous(case.shapes[0])
    for params in slices_of(case):
        _check_slice(params, len(view.shape))
        view = sliced(view, params)


def _check_slice(params: Mapping[str, Any], rank: int) -> None:
    positions = positions_of(params)
    if sum(position.role == "shrink" for position in positions) == rank:
        raise Unsupported("a Mat has rank 1 to 4")
    if any(position.role == "range" and position.stride != 1 for position in positions):
        raise Unsupported("Crop has no stride")
    if not all(
        EXTREMES["min32"] <= number <= EXTREMES["max32"] for cut in _cuts(params, rank) for number in cut
    ):
        raise Unsupported("Crop's starts and ends have 32 bits")


def _cuts(params: Mapping[str, Any], rank: int) -> list[tuple[int, int, int]]:
    """The start, end and axis of each axis that is cut."""
    positions = positions_of(params)
    cuts = []
    for position, axis in zip(positions, axes_of([each.role for each in positions], rank), strict=True):
        if axis is not None and position.role == "shrink":
            cuts.append((position.begin, position.begin + 1 or EXTREMES["max32"], axis))
        elif axis is not None and not (position.begin_mask and position.end_mask):
            end = EXTREMES["max32"] if position.end_mask else position.end
            cuts.append((0 if position.begin_mask else position.begin, end, axis))
    return cuts


class NcnnModel:
    """Each layer makes one blob, of the layer's own number. `feeds` and `outputs` name blobs by it."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._layers: list[bytes] = []
        self.weights = bytearray()
        self.feeds: dict[int, Array] = {}
        self.earlier_feeds: dict[int, Array] = {}
        self.outputs = [self._lower(case, inputs) for case, inputs in jobs]
        if self.earlier_feeds:
            self.earlier_feeds = {**self.feeds, **self.earlier_feeds}
        self.param = _words(_MAGIC, len(self._layers), len(self._layers)) + b"".join(self._layers)

    def _lower(self, case: Case, inputs: Sequence[Array]) -> int:
        blob = self._operand(case, inputs, 0)
        if slices := slices_of(case):
            rank = inputs[0].ndim
            for params in slices:
                blob, rank = self._slice(blob, rank, params, case.variant.axes)
            return blob
        if case.op == "prelu":
            self.weights += inputs[1].tobytes()
            return self._layer("PReLU", [blob], {0: inputs[1].size})
        if case.op == "squared_diff":
            return self._layer("UnaryOp", [self._binary("sub", blob, case, inputs, 1)], {0: _SQUARE})
        for number, step in enumerate(case.params.get("steps", [{"op": case.op}]), 1):
            blob = self._binary(step["op"], blob, case, inputs, number)
        return blob

    def _binary(self, op: str, left: int, case: Case, inputs: Sequence[Array], number: int) -> int:
        if number in case.variant.constants and not inputs[number].ndim:
            return self._layer("BinaryOp", [left], {0: _BINARY_OPS[op], 1: 1, 2: inputs[number].tobytes()})
        return self._layer("BinaryOp", [left, self._operand(case, inputs, number)], {0: _BINARY_OPS[op]})

    def _operand(self, case: Case, inputs: Sequence[Array], number: int) -> int:
        values = _padded(inputs, number)
        if number in case.variant.constants:
            self.weights += values.tobytes()
            return self._layer(
                "MemoryData", [], dict(zip(_EXTENT_IDS[values.ndim], values.shape, strict=True))
            )
        blob = self._layer("Input", [], {})
        self.feeds[blob] = values
        if case.variant.after:
            self.earlier_feeds[blob] = _padded(earlier_inputs(case, inputs), number)
        return blob

    def _slice(self, blob: int, rank: int, params: Mapping[str, Any], spelling: str) -> tuple[int, int]:
        if cuts := _cuts(params, rank):
            starts, ends, axes = zip(*(cuts[::-1] if spelling == "permuted" else cuts), strict=True)
            spelt = [axis - rank for axis in axes] if spelling == "negative" else axes
            blob = self._layer("Crop", [blob], {9: starts, 10: ends, 11: spelt})
        else:
            blob = self._layer("Noop", [blob], {})
        roles = [position.role for position in positions_of(params)]
        if "ellipsis" in roles:
            at = roles.index("ellipsis")
            roles[at : at + 1] = ["range"] * (rank - roles.count("range") - roles.count("shrink"))
        for layer, role, absent in (("Squeeze", "shrink", "new"), ("ExpandDims", "new", "shrink")):
            present = [each for each in roles if each != absent]
            if role in present:
                blob = self._layer(layer, [blob], {3: [n for n, each in enumerate(present) if each == role]})
        return blob, rank - roles.count("shrink") + roles.count("new")

    def _layer(
        self, kind: str, bottoms: Sequence[int], params: Mapping[int, int | bytes | Sequence[int]]
    ) -> int:
        top = len(self._layers)
        layer = _words(ncnn.layer_to_index(kind), len(bottoms), 1, *bottoms, top)
        for key, value in params.items():
            if isinstance(value, bytes):
                layer += _words(key) + value
            elif isinstance(value, int):
                layer += _words(key, value)
            else:
                layer += _words(_FIRST_ARRAY_ID - key, len(value), *value)
        self._layers.append(layer + _words(_END_OF_PARAMS))
        return top


def _padded(inputs: Sequence[Array], number: int) -> Array:
    """ncnn aligns unequal ranks on the first axis, so its converters spell out NumPy's leading 1s."""
    values = inputs[number]
    return values.reshape((1,) * (max(each.ndim for each in inputs) - values.ndim) + values.shape)


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)
