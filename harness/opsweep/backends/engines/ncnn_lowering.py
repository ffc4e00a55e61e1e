"""ncnn's table, and one network of many cases."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations
from math import prod
from typing import NamedTuple

import ncnn
import numpy as np

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.engines import ncnn_checks as checks
from opsweep.backends.engines.base import Job, Lowered, earlier_inputs
from opsweep.backends.engines.ncnn_layers import LAYERS, is_along_first_axis
from opsweep.backends.engines.ncnn_network import (
    ELEMENT_TYPES,
    EXTENT_IDS,
    FLOAT32_FOLLOWS,
    MAT_RANK,
    LayerParams,
    Network,
)
from opsweep.backends.engines.ncnn_slices import check_slice, flips_and_cuts, roles_of, slices_first_axis
from opsweep.backends.engines.ncnn_windows import WINDOWS, image_layer, reshapes
from opsweep_cases.case import Case, Shape
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import dtype_of, output_dtype, output_shape, run_steps, steps_of
from opsweep_cases.operators.movement import permutation
from opsweep_cases.operators.reduce import reduced_axes

_BINARY_OPS = {
    "add": 0,
    "sub": 1,
    "mul": 2,
    "div": 3,
    "max": 4,
    "min": 5,
    "pow": 6,
    "fmod": 12,
    "floor_div": 15,
}
_SQUARE = 4
_REDUCTIONS = {
    f"reduce_{name}": code
    for code, name in enumerate(
        ("sum", "", "sum_square", "mean", "max", "min", "prod", "l1", "l2", "log_sum", "log_sum_exp")
    )
    if name
}
_STORAGE_FLAGS = {"float16": "support_fp16_storage", "bfloat16": "support_bf16_storage"}
# These layers declare no path for the type on the CPU, and run because they are given float32.
_WIDENED = {"float16": {"Embed"}, "bfloat16": {"Embed", "Reduction", "CumulativeSum", "CELU", "Softplus"}}
_TAKE_INT8 = {"ReLU", "Padding"}  # on the CPU
# A Mat has no dtype, so these layers move an integer as they do the float of its size.
_RESHAPERS = ("Noop", "Reshape", "Flatten", "Squeeze", "ExpandDims")
_MOVERS = {"Crop", "Permute", "Slice", "Concat", "Tile", "Padding", *_RESHAPERS}
_MOVED_AS = {"int32": "float32", "uint32": "float32", "int16": "float16", "uint16": "float16"}
# An older release takes the code of such an operation, and does nothing.
_SINCE = {
    **dict.fromkeys(("fmod", "floor_div", "round"), "1.0.2026"),
    **dict.fromkeys(("sign", "sinh", "asinh", "cosh", "acosh", "atanh"), "1.0.20260526"),
}
_WEIGHTS = {"prelu": 1, "gather": 0, "conv": 1, "conv_transpose": 1}  # the input that the layer holds


class Mode(NamedTuple):
    """What the cases of one network must share."""

    storage: str
    batch: bool  # the inputs of rank 5, and the output, have ncnn's batch axis first


def mode_of(case: Case) -> Mode:
    # Cast names its own types, and any storage but float32 would convert around it.
    return Mode("float32" if case.op == "cast" else dtype_of(case), _is_batched(case))


def _is_batched(case: Case) -> bool:
    return max(map(len, case.shapes)) > MAT_RANK


def check_ncnn(case: Case, *, vulkan: bool) -> None:
    """Raises Unsupported for what ncnn's layers cannot say."""
    steps = [step for step, _ in steps_of(case)]
    for step in steps:
        if reason := _lacking(step.op, step.dtypes, dtype_of(case), vulkan):
            raise UnsupportedTypes(reason)
    batch, output = _is_batched(case), output_shape(case)
    if not batch < len(output) <= MAT_RANK + batch or max(map(len, case.shapes)) > MAT_RANK + 1:
        raise Unsupported("a Mat has rank 1 to 4, and only an input of rank 5 brings a batch axis")
    if 0 in output or any(0 in case.shapes[number] for number in case.variant.constants):
        raise Unsupported("an empty Mat stands for an error")
    _check_constants(case)
    if batch and not hasattr(ncnn.Mat, "batch"):
        raise Unsupported("in this release of ncnn a Mat has rank 1 to 4")
    if any(len(case.shapes[n]) > MAT_RANK for n in case.variant.constants if n != _WEIGHTS.get(case.op)):
        raise Unsupported("MemoryData has no batch axis")
    for step in steps:
        entry = TABLE[step.op]
        if batch and entry.changes_first_axis(step):
            raise Unsupported(f"{entry.layers[0]} cannot reach the batch axis, which is the first of five")
        entry.check(step, vulkan)


def _check_constants(case: Case) -> None:
    """What is fed or changes must be a blob. A network that held it instead would be of another case."""
    if case.variant.fed_params or case.variant.runtime_bounds:
        raise Unsupported("a layer's parameters are constants")
    weight, earlier = _WEIGHTS.get(case.op), case.variant.after
    if weight is not None and earlier and earlier[weight] != case.shapes[weight]:
        raise Unsupported("a layer's weights cannot change between runs")


@cache
def _lacking(op: str, dtypes: tuple[str, ...], dtype: str, vulkan: bool) -> str:
    """Why no case of this operator and these dtypes can run, if that is so."""
    if op not in TABLE:
        return f"ncnn has no {op}"
    if ncnn.__version__ < _SINCE.get(op, "") or min(map(ncnn.layer_to_index, TABLE[op].layers)) < 0:
        return f"this release of ncnn has no {op}"
    if dtype in _MOVED_AS and _MOVERS.issuperset(TABLE[op].layers):
        if vulkan and _MOVED_AS[dtype] == "float16":
            return "a Vulkan network converts 16-bit inputs as floats"
        dtype = _MOVED_AS[dtype]
    if dtype not in ELEMENT_TYPES:
        return f"ncnn's element types are {', '.join(ELEMENT_TYPES)}"
    if "int64" in dtypes:
        return "Embed's indices have 32 bits"
    if dtype == "float32" or op == "cast":
        return ""
    for kind in TABLE[op].layers:
        if not _has_path(kind, dtype, vulkan):
            return f"{kind} has no {dtype} path here"
    return ""


def _has_path(kind: str, dtype: str, vulkan: bool) -> bool:
    """Every shader is built for the network's storage. A layer for the CPU declares what it has."""
    if vulkan:
        return dtype != "int8"
    if dtype == "int8":
        return kind in _TAKE_INT8
    return kind in _WIDENED[dtype] or bool(getattr(ncnn.create_layer(kind), _STORAGE_FLAGS[dtype]))


def _broadcasts_as_numpy(a: Shape, b: Shape) -> bool:
    """Whether ncnn's binaryop-broadcasting.md gives these shapes the meaning that NumPy does."""
    low, high = sorted((a[-MAT_RANK:], b[-MAT_RANK:]), key=len)
    # A vector runs along the last axis only if it does not fit the first.
    is_row = low == high[-1:] != high[:1]
    return len(low) == len(high) or prod(low) == 1 or is_row


def _least_rank(case: Case) -> int:
    """Inputs get leading 1s up to this rank. Above 1, that is the explicit broadcast that pnnx writes."""
    runs = [case, *([replace(case, shapes=case.variant.after)] if case.variant.after else [])]
    steps = (step for run in runs for step, _ in steps_of(run) if "BinaryOp" in TABLE[step.op].layers)
    if all(_broadcasts_as_numpy(*step.shapes) for step in steps):
        return 1
    return min(max(len(shape) for run in runs for shape in run.shapes), MAT_RANK)


def _padded(values: Array, rank: int) -> Array:
    return values if values.ndim >= rank else values.reshape((1,) * (rank - values.ndim) + values.shape)


def _float_bytes(scalar: Array) -> bytes:
    return scalar.astype(np.float32).tobytes()


class _Input(NamedTuple):
    """One of a case's inputs. It gets a layer only where it is used as a blob."""

    values: Array
    padded: Array
    is_constant: bool
    earlier: Array | None


_Value = _Input | int  # or a blob


class NcnnModel(Lowered[int]):
    """Of cases that share a mode. `feeds` and `outputs` name blobs by their numbers."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        super().__init__()
        self.mode = mode_of(jobs[0][0])
        self.network = Network()
        self.weights: list[Array] = []
        self.outputs: list[int] = []
        self.layer_numbers: list[range] = []  # for each case
        for case, inputs in jobs:
            first = len(self.network.layers)
            self.outputs.append(self._lower(case, inputs))
            self.layer_numbers.append(range(first, len(self.network.layers)))

    def _lower(self, case: Case, inputs: Sequence[Array]) -> int:
        _check_constants(case)
        earlier, rank = earlier_inputs(case, inputs), _least_rank(case)
        operands: list[_Value] = [
            _Input(
                values,
                _padded(values, rank),
                number in case.variant.constants,
                _padded(earlier[number], rank) if case.variant.after else None,
            )
            for number, values in enumerate(inputs)
        ]
        return self._blob(run_steps(case, operands, lambda step, own: TABLE[step.op].write(self, step, *own)))

    def _blob(self, value: _Value) -> int:
        if isinstance(value, int):
            return value
        if value.is_constant:
            self.weights.append(value.values)
            extents = zip(EXTENT_IDS[value.padded.ndim], value.padded.shape, strict=True)
            return self.network.add("MemoryData", [], dict(extents))
        blob = self.network.add("Input", [], {})
        self.feeds[blob] = value.padded
        if value.earlier is not None:
            self.earlier_feeds[blob] = value.earlier
        return blob

    def _apply(self, kind: str, x: _Value, params: LayerParams) -> int:
        return self.network.add(kind, [self._blob(x)], params)

    def _axis(self, axis: int) -> int:
        """A layer does not count the batch axis."""
        return axis if axis < 0 else axis - self.mode.batch

    def _binary(self, case: Case, a: _Value, b: _Value, op: str = "") -> int:
        code = _BINARY_OPS[op or case.op]
        if isinstance(b, _Input) and b.is_constant and not b.values.ndim:
            return self._apply("BinaryOp", a, {0: code, 1: 1, 2: _float_bytes(b.values)})
        return self.network.add("BinaryOp", [self._blob(a), self._blob(b)], {0: code})

    def _squared_diff(self, case: Case, a: _Value, b: _Value) -> int:
        return self._apply("UnaryOp", self._binary(case, a, b, "sub"), {0: _SQUARE})

    def _prelu(self, case: Case, x: _Value, slope: _Input) -> int:
        blob = self._apply("PReLU", x, {0: slope.values.size})
        self.weights.append(slope.values)
        return blob

    def _slice(self, case: Case, x: _Value) -> int:
        rank, spelling = len(case.shapes[0]), case.variant.axes
        flipped, cuts = flips_and_cuts(case)

        def spelt(axes: Sequence[int]) -> list[int]:
            return [self._axis(axis - rank if spelling == "negative" else axis) for axis in axes]

        if flipped:
            x = self._apply("Flip", x, {0: spelt(flipped)})
        if cuts:
            starts, ends, axes = zip(*(cuts[::-1] if spelling == "permuted" else cuts), strict=True)
            x = self._apply("Crop", x, {9: starts, 10: ends, 11: spelt(axes)})
        elif not flipped:
            x = self._apply("Noop", x, {})
        roles = roles_of(case)
        for kind, role, absent in (("Squeeze", "shrink", "new"), ("ExpandDims", "new", "shrink")):
            present = [each for each in roles if each != absent]
            if role in present:
                x = self._apply(
                    kind, x, {3: [self._axis(n) for n, each in enumerate(present) if each == role]}
                )
        return self._blob(x)

    def _transpose(self, case: Case, x: _Value) -> int:
        perm = tuple(map(self._axis, permutation(len(case.shapes[0]), case.params)[self.mode.batch :]))
        # Permute numbers the orders as a dictionary would list them.
        return self._apply("Permute", x, {0: list(permutations(range(len(perm)))).index(perm)})

    def _split(self, case: Case, x: _Value) -> int:
        sizes, axis = case.params["split"], self._axis(case.params["axis"])
        first = self.network.add("Slice", [self._blob(x)], {0: sizes, 1: axis}, len(sizes))
        return first + int(case.params["output"])

    def _reduce(self, case: Case, x: _Value) -> int:
        axes = [self._axis(axis) for axis in case.params["axes"] or ()]
        if not axes and case.params["noop_with_empty_axes"]:
            return self._apply("Noop", x, {})
        params: LayerParams = {0: _REDUCTIONS[case.op], 1: int(not axes), 4: int(case.params["keepdims"])}
        # Without 5=1, ncnn takes the axes for those of an old converter, and refuses them.
        return self._narrowed(self._apply("Reduction", x, {**params, 3: axes, 5: 1} if axes else params))

    def _cumsum(self, case: Case, x: _Value) -> int:
        return self._narrowed(self._apply("CumulativeSum", x, {0: self._axis(case.params["axis"])}))

    def _narrowed(self, blob: int) -> int:
        """On the CPU a widened layer's result is float32, until ncnn narrows it for the next layer."""
        return self._apply("Noop", blob, {}) if self.mode.storage == "bfloat16" else blob

    def _clip(self, case: Case, x: _Value, *bounds: _Input) -> int:
        ids = [("min", "max").index(name) for name in case.params["inputs"][1:]]
        return self._apply(
            "Clip", x, {n: _float_bytes(each.values) for n, each in zip(ids, bounds, strict=True)}
        )

    def _cast(self, case: Case, x: _Value) -> int:
        return self._apply(
            "Cast", x, {0: ELEMENT_TYPES[dtype_of(case)], 1: ELEMENT_TYPES[output_dtype(case)]}
        )

    def _gather(self, case: Case, x: _Input, indices: _Value) -> int:
        rows, columns = x.values.shape
        blob = self._apply("Embed", indices, {0: columns, 1: rows, 3: x.values.size})
        self.weights += [FLOAT32_FOLLOWS, x.values]
        return blob

    def _layer_norm(self, case: Case, x: _Value, scale: _Input, bias: _Input) -> int:
        epsilon = np.float32(case.params["epsilon"]).tobytes()
        blob = self._apply("LayerNorm", x, {0: scale.values.size, 1: epsilon})
        self.weights += [scale.values, bias.values]
        return blob

    def _flatten(self, case: Case, x: _Value) -> int:
        return self._apply("Reshape", self._apply("Flatten", x, {}), {0: -1, 1: 1})

    def _layer(self, case: Case, *operands: _Value) -> int:
        kind, params_of, _ = LAYERS[case.op]
        blob = self.network.add(kind, list(map(self._blob, operands)), params_of(case))
        return self._narrowed(blob) if kind in _WIDENED["bfloat16"] else blob

    def _window(self, case: Case, x: _Value, *weights: _Input) -> int:
        (before, after), layer = reshapes(case), image_layer(case)
        blob = self._apply(layer.kind, self._apply("Reshape", x, before) if before else x, layer.params)
        self.weights += layer.weights(*(each.values for each in weights))
        return self._apply("Reshape", blob, after) if after else blob


class _Entry(NamedTuple):
    write: Callable[..., int]
    layers: tuple[str, ...]  # those that must have a path for the case's dtype
    check: Callable[[Case, bool], None] = lambda case, vulkan: None
    changes_first_axis: Callable[[Case], bool] = lambda case: False


TABLE = {
    **dict.fromkeys(_BINARY_OPS, _Entry(NcnnModel._binary, ("BinaryOp",))),
    "squared_diff": _Entry(NcnnModel._squared_diff, ("BinaryOp", "UnaryOp")),
    "prelu": _Entry(NcnnModel._prelu, ("PReLU",), checks.check_prelu),
    "strided_slice": _Entry(NcnnModel._slice, ("Crop",), check_slice, slices_first_axis),
    "transpose": _Entry(
        NcnnModel._transpose,
        ("Permute",),
        changes_first_axis=lambda case: permutation(len(case.shapes[0]), case.params)[0] != 0,
    ),
    "split": _Entry(NcnnModel._split, ("Slice",), checks.check_split, is_along_first_axis),
    **dict.fromkeys(
        _REDUCTIONS,
        _Entry(
            NcnnModel._reduce,
            ("Reduction",),
            checks.check_reduction,
            lambda case: 0 in reduced_axes(len(case.shapes[0]), case.params),
        ),
    ),
    "cumsum": _Entry(NcnnModel._cumsum, ("CumulativeSum",), checks.check_cumsum, is_along_first_axis),
    **{op: _Entry(NcnnModel._window, (kind,), checks.check_window) for op, (_, kind) in WINDOWS.items()},
    **{
        op: _Entry(NcnnModel._layer, (kind,), checks.check_layer, changes_first_axis)
        for op, (kind, _, changes_first_axis) in LAYERS.items()
    },
    "layer_normalization": _Entry(NcnnModel._layer_norm, ("LayerNorm",), checks.check_layer_norm),
    "flatten": _Entry(NcnnModel._flatten, ("Flatten",), checks.check_flatten, lambda case: True),
    "clip": _Entry(NcnnModel._clip, ("Clip",)),
    "cast": _Entry(NcnnModel._cast, ("Cast",), checks.check_cast),
    "gather": _Entry(NcnnModel._gather, ("Embed",), checks.check_gather),
}
