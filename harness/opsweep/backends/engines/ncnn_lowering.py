"""ncnn's table, and one network of many cases."""

import struct
from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import ncnn
import numpy as np

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.engines.base import Job, Lowered, earlier_inputs
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import dtype_of, output_shape, run_steps, steps_of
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
    steps = [step for step, _ in steps_of(case)]
    for step in steps:
        if step.op not in TABLE:
            raise UnsupportedTypes(f"ncnn has no {step.op}")
    if dtype_of(case) != "float32":
        raise UnsupportedTypes("ncnn's layers take float32")
    output = output_shape(case)
    if not output or max(map(len, (*case.shapes, output))) > 4:
        raise Unsupported("a Mat has rank 1 to 4")
    if 0 in output:
        raise Unsupported("an empty Mat stands for an error")
    for step in steps:
        TABLE[step.op].check(step)


def _check_prelu(case: Case) -> None:
    x, slope = case.shapes
    if prod(slope) > 1 and slope != (x[0], *[1] * (len(x) - 1)):
        raise Unsupported("PReLU takes one slope, or one for each index of the first axis")
    if case.variant.after:
        raise Unsupported("PReLU's slope is a weight, so it cannot change between runs")


def _check_slice(case: Case) -> None:
    if case.variant.runtime_bounds:
        raise Unsupported("Crop's starts and ends are constants")
    params, rank = case.params, len(case.shapes[0])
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


class _Input(NamedTuple):
    """One of a case's inputs. It gets a layer only where it is used as a blob."""

    values: Array
    padded: Array
    is_constant: bool
    earlier: Array | None


_Value = _Input | int  # or a blob


class _Layer(NamedTuple):
    kind: str
    bottoms: Sequence[int]
    params: Mapping[int, int | bytes | Sequence[int]]  # bytes are a float's


class NcnnModel(Lowered[int]):
    """Each layer makes one blob, of the layer's own number. `feeds` and `outputs` name blobs by it."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        super().__init__()
        self._layers: list[_Layer] = []
        self.weights: list[Array] = []
        self.outputs = [self._lower(case, inputs) for case, inputs in jobs]

    def _lower(self, case: Case, inputs: Sequence[Array]) -> int:
        earlier = earlier_inputs(case, inputs)
        operands: list[_Value] = [
            _Input(
                values,
                _padded(inputs, number),
                number in case.variant.constants,
                _padded(earlier, number) if case.variant.after else None,
            )
            for number, values in enumerate(inputs)
        ]
        return self._blob(run_steps(case, operands, lambda step, own: TABLE[step.op].write(self, step, *own)))

    def _blob(self, value: _Value) -> int:
        if isinstance(value, int):
            return value
        if value.is_constant:
            self.weights.append(value.values)
            extents = zip(_EXTENT_IDS[value.padded.ndim], value.padded.shape, strict=True)
            return self._layer("MemoryData", [], dict(extents))
        blob = self._layer("Input", [], {})
        self.feeds[blob] = value.padded
        if value.earlier is not None:
            self.earlier_feeds[blob] = value.earlier
        return blob

    def _binary(self, case: Case, a: _Value, b: _Value, op: str = "") -> int:
        code, left = _BINARY_OPS[op or case.op], self._blob(a)
        if isinstance(b, _Input) and b.is_constant and not b.values.ndim:
            return self._layer("BinaryOp", [left], {0: code, 1: 1, 2: b.values.tobytes()})
        return self._layer("BinaryOp", [left, self._blob(b)], {0: code})

    def _squared_diff(self, case: Case, a: _Value, b: _Value) -> int:
        return self._layer("UnaryOp", [self._binary(case, a, b, "sub")], {0: _SQUARE})

    def _prelu(self, case: Case, x: _Value, slope: _Input) -> int:
        blob = self._blob(x)
        self.weights.append(slope.values)
        return self._layer("PReLU", [blob], {0: slope.values.size})

    def _slice(self, case: Case, x: _Value) -> int:
        blob, rank, spelling = self._blob(x), len(case.shapes[0]), case.variant.axes
        if cuts := _cuts(case.params, rank):
            starts, ends, axes = zip(*(cuts[::-1] if spelling == "permuted" else cuts), strict=True)
            spelt = [axis - rank for axis in axes] if spelling == "negative" else axes
            blob = self._layer("Crop", [blob], {9: starts, 10: ends, 11: spelt})
        else:
            blob = self._layer("Noop", [blob], {})
        roles = [position.role for position in positions_of(case.params)]
        if "ellipsis" in roles:
            at = roles.index("ellipsis")
            roles[at : at + 1] = ["range"] * (rank - roles.count("range") - roles.count("shrink"))
        for layer, role, absent in (("Squeeze", "shrink", "new"), ("ExpandDims", "new", "shrink")):
            present = [each for each in roles if each != absent]
            if role in present:
                blob = self._layer(layer, [blob], {3: [n for n, each in enumerate(present) if each == role]})
        return blob

    def _layer(
        self, kind: str, bottoms: Sequence[int], params: Mapping[int, int | bytes | Sequence[int]]
    ) -> int:
        self._layers.append(_Layer(kind, bottoms, params))
        return len(self._layers) - 1

    @property
    def has_floats(self) -> bool:
        return any(isinstance(value, bytes) for layer in self._layers for value in layer.params.values())

    def binary(self) -> bytes:
        """The adapter uses this format, since the text one cannot spell every float."""
        parts = [_words(_MAGIC, len(self._layers), len(self._layers))]
        for top, (kind, bottoms, params) in enumerate(self._layers):
            parts.append(_words(ncnn.layer_to_index(kind), len(bottoms), 1, *bottoms, top))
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
        lines = [str(_MAGIC), f"{len(self._layers)} {len(self._layers)}"]
        for top, (kind, bottoms, params) in enumerate(self._layers):
            words = [
                kind,
                f"layer{top}",
                str(len(bottoms)),
                "1",
                *(f"blob{each}" for each in (*bottoms, top)),
            ]
            for key, value in params.items():
                if isinstance(value, bytes):
                    words.append(f"{key}={np.frombuffer(value, np.float32)[0]!s}")
                elif isinstance(value, int):
                    words.append(f"{key}={value}")
                else:
                    words.append(f"{_FIRST_ARRAY_ID - key}={','.join(map(str, (len(value), *value)))}")
            lines.append(" ".join(words))
        return lines


class _Entry(NamedTuple):
    write: Callable[..., int]
    check: Callable[[Case], None] = lambda case: None


TABLE = {
    **dict.fromkeys(_BINARY_OPS, _Entry(NcnnModel._binary)),
    "squared_diff": _Entry(NcnnModel._squared_diff),
    "prelu": _Entry(NcnnModel._prelu, _check_prelu),
    "strided_slice": _Entry(NcnnModel._slice, _check_slice),
}


def _padded(inputs: Sequence[Array], number: int) -> Array:
    """ncnn aligns unequal ranks on the first axis, so its converters spell out NumPy's leading 1s."""
    values = inputs[number]
    return values.reshape((1,) * (max(each.ndim for each in inputs) - values.ndim) + values.shape)


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)
