"""The part of ncnn's table in which a case is one layer, with each input a blob."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opsweep.backend import Unsupported
from opsweep.backends.engines.ncnn_network import EXTENT_IDS, MAT_RANK, LayerParams
from opsweep_cases.case import Case
from opsweep_cases.operators import output_shape
from opsweep_cases.operators.assembling import pads_by_axis
from opsweep_cases.operators.softmax import row_axes

_UNARY_OPS = {
    "abs": 0,
    "neg": 1,
    "floor": 2,
    "ceil": 3,
    "sqrt": 5,
    "exp": 7,
    "log": 8,
    "sin": 9,
    "cos": 10,
    "tan": 11,
    "asin": 12,
    "acos": 13,
    "atan": 14,
    "reciprocal": 15,
    "tanh": 16,
    "round": 18,
    "sign": 20,
    "sinh": 22,
    "asinh": 23,
    "cosh": 24,
    "acosh": 25,
    "atanh": 26,
}
_PAD_TYPES = ("constant", "edge", "reflect")


class OneLayer(NamedTuple):
    kind: str
    params_of: Callable[[Case], LayerParams]  # may raise Unsupported
    changes_first_axis: Callable[[Case], bool] = lambda case: False


def is_along_first_axis(case: Case) -> bool:
    return bool(case.params["axis"] % len(case.shapes[0]) == 0)


def _squeezes_first_axis(case: Case) -> bool:
    if axes := case.params["axes"]:
        return any(axis % len(case.shapes[0]) == 0 for axis in axes)
    return any(shapes[0][0] == 1 for shapes in (case.shapes, case.variant.after) if shapes)


def _axis(case: Case, axis: int) -> int:
    """A layer does not count the batch axis."""
    return axis - (axis > 0 and len(case.shapes[0]) > MAT_RANK)


def _floats(*names: str) -> Callable[[Case], LayerParams]:
    return lambda case: {at: np.float32(case.params[name]).tobytes() for at, name in enumerate(names)}


def _fixed(params: LayerParams) -> Callable[[Case], LayerParams]:
    return lambda case: params


def _softmax(case: Case) -> LayerParams:
    if len(row_axes(len(case.shapes[0]), case.params)) > 1:
        raise Unsupported("Softmax works along one axis")
    # Without 1=1, ncnn takes the axis for that of an old converter.
    return {0: _axis(case, case.params["axis"]), 1: 1}


def _reshape(case: Case) -> LayerParams:
    if 0 in case.params["shape"]:
        raise Unsupported("Reshape's 0 copies an extent by its name, and not by its place")
    return dict(zip(EXTENT_IDS[len(case.params["shape"])], case.params["shape"], strict=True))


def _squeeze(case: Case) -> LayerParams:
    axes = [_axis(case, axis) for axis in case.params["axes"] or ()]
    return {3: axes} if axes else dict.fromkeys(EXTENT_IDS[4], 1)


def _pad(case: Case) -> LayerParams:
    by_axis = pads_by_axis(len(case.shapes[0]), case.params)
    if min(case.params["pads"]) < 0 or case.params["mode"] == "wrap" or len(case.shapes) > 1:
        raise Unsupported("Padding neither crops nor wraps, and holds its value as a parameter")
    if any(map(any, by_axis[:-3])):
        raise Unsupported("Padding reaches the last three axes")
    places = ((2, 3), (0, 1), (7, 8))
    pads = {
        n: pad
        for ids, pads in zip(places, reversed(by_axis), strict=False)
        for n, pad in zip(ids, pads, strict=True)
    }
    return {**pads, 4: _PAD_TYPES.index(case.params["mode"])}


def _sum(case: Case) -> LayerParams:
    if any(len({*shapes}) > 1 for shapes in (case.shapes, case.variant.after)):
        raise Unsupported("Eltwise does not broadcast")
    return {0: 1}


def _gemm(case: Case) -> LayerParams:
    rows, columns = output_shape(case)
    if case.shapes[2:] and case.params["alpha"] != 1:
        raise Unsupported("Gemm's alpha scales the bias too")
    if case.shapes[2:] == ((columns,),) and rows == columns > 1:
        raise Unsupported("Gemm takes a vector that fits both axes for a column")
    return {**_floats("alpha", "beta")(case), 2: case.params["transA"], 3: case.params["transB"]}


LAYERS = {
    "reshape": OneLayer("Reshape", _reshape, lambda case: True),
    "squeeze": OneLayer("Squeeze", _squeeze, _squeezes_first_axis),
    "unsqueeze": OneLayer("ExpandDims", lambda case: {3: case.params["axes"]}),
    "identity": OneLayer("Noop", _fixed({})),
    "tile": OneLayer(
        "Tile",
        lambda case: {2: case.params["repeats"][-MAT_RANK:]},
        lambda case: case.params["repeats"][0] != 1,
    ),
    "concat": OneLayer("Concat", lambda case: {0: _axis(case, case.params["axis"])}, is_along_first_axis),
    "pad": OneLayer("Padding", _pad, lambda case: any(pads_by_axis(len(case.shapes[0]), case.params)[0])),
    "sum": OneLayer("Eltwise", _sum),
    "matmul": OneLayer("MatMul", _fixed({})),
    "gemm": OneLayer("Gemm", _gemm),
    "softmax": OneLayer("Softmax", _softmax, lambda case: 0 in row_axes(len(case.shapes[0]), case.params)),
    **{op: OneLayer("UnaryOp", _fixed({0: code})) for op, code in _UNARY_OPS.items()},
    **{kind.lower(): OneLayer(kind, _fixed({})) for kind in ("Erf", "ReLU", "Sigmoid", "Softplus", "Mish")},
    "leaky_relu": OneLayer("ReLU", _floats("alpha")),
    "elu": OneLayer("ELU", _floats("alpha")),
    "celu": OneLayer("CELU", _floats("alpha")),
    "selu": OneLayer("SELU", _floats("alpha", "gamma")),
    "hard_sigmoid": OneLayer("HardSigmoid", _floats("alpha", "beta")),
    "hard_swish": OneLayer(
        "HardSwish", _fixed({0: np.float32(1 / 6).tobytes(), 1: np.float32(0.5).tobytes()})
    ),
    "gelu": OneLayer("GELU", lambda case: {0: int(case.params["approximate"] == "tanh")}),
}
