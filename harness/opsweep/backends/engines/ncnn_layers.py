"""The part of ncnn's table in which a case is one layer, with each input a blob."""

from collections.abc import Callable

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


def reaches_first_axis(case: Case) -> bool:
    rank, params = len(case.shapes[0]), case.params
    match case.op:
        case "concat":
            return bool(params["axis"] % rank == 0)
        case "softmax":
            return 0 in row_axes(rank, params)
        case "squeeze" if params["axes"]:
            return any(axis % rank == 0 for axis in params["axes"])
        case "squeeze":
            return any(shapes[0][0] == 1 for shapes in (case.shapes, case.variant.after) if shapes)
        case "tile":
            return bool(params["repeats"][0] != 1)
        case "pad":
            return any(pads_by_axis(rank, params)[0])
    return case.op == "reshape"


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


# Each operator's layer, and what gives its parameters or raises Unsupported.
LAYERS: dict[str, tuple[str, Callable[[Case], LayerParams]]] = {
    "reshape": ("Reshape", _reshape),
    "squeeze": ("Squeeze", _squeeze),
    "unsqueeze": ("ExpandDims", lambda case: {3: case.params["axes"]}),
    "identity": ("Noop", _fixed({})),
    "tile": ("Tile", lambda case: {2: case.params["repeats"][-MAT_RANK:]}),
    "concat": ("Concat", lambda case: {0: _axis(case, case.params["axis"])}),
    "pad": ("Padding", _pad),
    "sum": ("Eltwise", _sum),
    "matmul": ("MatMul", _fixed({})),
    "gemm": ("Gemm", _gemm),
    "softmax": ("Softmax", _softmax),
    **{op: ("UnaryOp", _fixed({0: code})) for op, code in _UNARY_OPS.items()},
    **{kind.lower(): (kind, _fixed({})) for kind in ("Erf", "ReLU", "Sigmoid", "Softplus", "Mish")},
    "leaky_relu": ("ReLU", _floats("alpha")),
    "elu": ("ELU", _floats("alpha")),
    "celu": ("CELU", _floats("alpha")),
    "selu": ("SELU", _floats("alpha", "gamma")),
    "hard_sigmoid": ("HardSigmoid", _floats("alpha", "beta")),
    "hard_swish": ("HardSwish", _fixed({0: np.float32(1 / 6).tobytes(), 1: np.float32(0.5).tobytes()})),
    "gelu": ("GELU", lambda case: {0: int(case.params["approximate"] == "tanh")}),
}
