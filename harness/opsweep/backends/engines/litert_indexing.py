"""The part of LiteRT's table for the indexing operators."""

from collections.abc import Sequence

import numpy as np

from opsweep.backend import Unsupported
from opsweep.backends.engines.litert_entries import Arguments, Builtin, Nodes
from opsweep.backends.engines.tflite_model import Element
from opsweep_cases.case import Case
from opsweep_cases.indices import has_negative_indices
from opsweep_cases.operators import output_shape

_ORDERED = ("int8", "uint8", "int16", "int32", "int64", "float32")


def _gather(case: Case) -> Arguments:
    if has_negative_indices(case):
        raise Unsupported("GATHER and GATHER_ND take no negative index")
    if case.params.get("batch_dims"):
        raise Unsupported("GATHER_ND has no batch axes")
    return Arguments(fields={"Axis": case.params["axis"]} if "axis" in case.params else {})


def _depth(case: Case) -> Arguments:
    if has_negative_indices(case, 0) or case.params["axis"] < -1:
        raise Unsupported("ONE_HOT counts neither an index nor an axis from the end, but for the axis -1")
    return Arguments([np.array(case.params["depth"], np.int32)], {"Axis": case.params["axis"]})


def _one_hot(nodes: Nodes, case: Case, operands: Sequence[int]) -> int:
    (indices, values), ([depth], fields) = operands, _depth(case)
    off, on = nodes.tensor(()), nodes.tensor(())
    nodes.add("UNPACK", [values], [off, on], "UnpackOptions", {"Num": 2})
    inputs = [indices, nodes.parameter(depth), on, off]
    return nodes.add("ONE_HOT", inputs, [nodes.tensor(output_shape(case))], "OneHotOptions", fields)


def _k(case: Case) -> Arguments:
    if not case.params["largest"] or case.params["axis"] not in (-1, len(case.shapes[0]) - 1):
        raise Unsupported("TOPK_V2 takes the largest, along the last axis")
    return Arguments([np.array(case.params["k"], np.int32)])


def _topk(nodes: Nodes, case: Case, operands: Sequence[int]) -> int:
    shape, number = output_shape(case), case.params["output"]
    outputs = [nodes.tensor(shape, Element(dtype)) for dtype in (case.dtypes[0], "int32")]
    result = nodes.add("TOPK_V2", [*operands, nodes.parameter(*_k(case).tensors)], outputs, counts=number)
    return nodes.add("CAST", [result], [nodes.tensor(shape)]) if number else result


INDEXING = {
    "gather": Builtin(
        "GATHER", (*_ORDERED, "float16", "bfloat16", "bool"), "GatherOptions", arguments=_gather
    ),
    "gather_nd": Builtin("GATHER_ND", (*_ORDERED, "float16", "bfloat16", "bool"), arguments=_gather),
    "one_hot": Builtin("", ("int8", "uint8", "int32", "float32", "bool"), arguments=_depth, write=_one_hot),
    "topk": Builtin("", _ORDERED, arguments=_k, write=_topk),
}
