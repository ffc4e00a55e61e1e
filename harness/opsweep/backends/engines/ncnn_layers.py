"""The part of ncnn's table in which a case is one layer, with each input a blob and no batch axis."""

from collections.abc import Callable

import numpy as np

from opsweep.backend import Unsupported
from opsweep.backends.engines.ncnn_network import EXTENT_IDS, LayerParams
from opsweep_cases.case import Case
from opsweep_cases.operators import output_shape
from opsweep_cases.operators.assembling import pads_by_axis

_PAD_TYPES = ("constant", "edge", "reflect")


def _reshape(case: Case) -> LayerParams:
    if 0 in case.params["shape"]:
        raise Unsupported("Reshape's 0 copies an extent by its name, and not by its place")
    return dict(zip(EXTENT_IDS[len(case.params["shape"])], case.params["shape"], strict=True))


def _squeeze(case: Case) -> LayerParams:
    return {3: case.params["axes"]} if case.params["axes"] else dict.fromkeys(EXTENT_IDS[4], 1)


def _pad(case: Case) -> LayerParams:
    x, by_axis = case.shapes[0], pads_by_axis(len(case.shapes[0]), case.params)
    if min(case.params["pads"]) < 0 or case.params["mode"] == "wrap" or len(case.shapes) > 1:
        raise Unsupported("Padding neither crops nor wraps, and holds its value as a parameter")
    if len(x) == 4 and any(by_axis[0]):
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
    alpha, beta = (np.float32(case.params[name]).tobytes() for name in ("alpha", "beta"))
    rows, columns = output_shape(case)
    if case.shapes[2:] == ((columns,),) and rows == columns > 1:
        raise Unsupported("Gemm takes a vector that fits both axes for a column")
    return {0: alpha, 1: beta, 2: case.params["transA"], 3: case.params["transB"]}


# Each operator's layer, and what gives its parameters or raises Unsupported.
LAYERS: dict[str, tuple[str, Callable[[Case], LayerParams]]] = {
    "reshape": ("Reshape", _reshape),
    "squeeze": ("Squeeze", _squeeze),
    "unsqueeze": ("ExpandDims", lambda case: {3: case.params["axes"]}),
    "identity": ("Noop", lambda case: {}),
    "tile": ("Tile", lambda case: {2: case.params["repeats"]}),
    "concat": ("Concat", lambda case: {0: case.params["axis"]}),
    "pad": ("Padding", _pad),
    "sum": ("Eltwise", _sum),
    "matmul": ("MatMul", lambda case: {}),
    "gemm": ("Gemm", _gemm),
}
