"""The part of LiteRT's table for operators that move elements."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import tflite

from opsweep.backend import Unsupported
from opsweep.backends.engines.litert_entries import Arguments, Builtin, Nodes
from opsweep.backends.engines.litert_windows import CHANNELS_FIRST, CHANNELS_LAST
from opsweep_cases.case import Case, Params
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.operators import output_shape
from opsweep_cases.operators.assembling import pads_by_axis
from opsweep_cases.operators.movement import permutation

_USUAL = ("int8", "uint8", "int32", "int64", "float32")


def _numbers(values: Sequence[int] | Sequence[Sequence[int]]) -> Arguments:
    return Arguments([np.array(values, np.int32)])


def _reshape(case: Case) -> Arguments:
    if 0 in case.params["shape"] and not case.params["allowzero"]:
        raise Unsupported("in RESHAPE a 0 copies no extent")
    return _numbers(case.params["shape"])


def _squeeze(case: Case) -> Arguments:
    if case.variant.fed_params:
        raise Unsupported("SQUEEZE has its axes among its options")
    return Arguments(fields={"SqueezeDims": case.params["axes"] or ()})


def _unsqueeze(case: Case) -> Arguments:
    if len(case.params["axes"]) > 1:
        raise Unsupported("EXPAND_DIMS adds one axis")
    return _numbers(case.params["axes"])


def _expand(case: Case) -> Arguments:
    if output_shape(case) != case.params["shape"]:
        raise Unsupported("BROADCAST_TO broadcasts only x")
    return _numbers(case.params["shape"])


def _whole_shape(case: Case) -> Arguments:
    if case.params["start"] or case.params["end"] is not None:
        raise Unsupported("SHAPE gives every extent")
    return Arguments(fields={"OutType": tflite.TensorType.INT64})


def _paddings(case: Case) -> Arguments:
    if min(case.params["pads"]) < 0 or case.params["mode"] not in ("constant", "reflect"):
        raise Unsupported("LiteRT pads with a constant or by reflection, and does not crop")
    return _numbers(pads_by_axis(len(case.shapes[0]), case.params))


def _pad(nodes: Nodes, case: Case, operands: Sequence[int]) -> int:
    inputs = [operands[0], nodes.parameter(*_paddings(case).tensors), *operands[1:]]
    outputs = [nodes.tensor(output_shape(case))]
    if case.params["mode"] == "reflect":
        return nodes.add("MIRROR_PAD", inputs, outputs, "MirrorPadOptions")
    return nodes.add("PADV2" if operands[1:] else "PAD", inputs, outputs)


def _split(nodes: Nodes, case: Case, operands: Sequence[int]) -> int:
    sizes, axis = case.params["split"], np.array(case.params["axis"], np.int32)
    inputs = [*operands, nodes.parameter(np.array(sizes, np.int32)), nodes.parameter(axis, is_fixed=True)]
    parts = (replace(case, params=Params({**case.params, "output": at})) for at in range(len(sizes)))
    outputs, fields = [nodes.tensor(output_shape(each)) for each in parts], {"NumSplits": len(sizes)}
    return nodes.add("SPLIT_V", inputs, outputs, "SplitVOptions", fields, counts=case.params["output"])


def _block_size(case: Case) -> Arguments:
    if case.params.get("mode") == "CRD":
        raise Unsupported("DEPTH_TO_SPACE has the mode DCR")
    return Arguments(fields={"BlockSize": case.params["blocksize"]})


def _blocks(nodes: Nodes, case: Case, operands: Sequence[int]) -> int:
    shape, options = (
        tuple(output_shape(case)[axis] for axis in CHANNELS_LAST),
        case.op.title().replace("_", ""),
    )
    image = nodes.transposed(operands[0], case.shapes[0], CHANNELS_LAST)
    result = nodes.add(
        case.op.upper(), [image], [nodes.tensor(shape)], f"{options}Options", _block_size(case).fields
    )
    return nodes.transposed(result, shape, CHANNELS_FIRST)


MOVEMENT = {
    "transpose": Builtin(
        "TRANSPOSE", DTYPES, arguments=lambda case: _numbers(permutation(len(case.shapes[0]), case.params))
    ),
    "split": Builtin("", (*_USUAL, "int16"), write=_split),
    "reshape": Builtin("RESHAPE", DTYPES, arguments=_reshape),
    "squeeze": Builtin("SQUEEZE", DTYPES, "SqueezeOptions", arguments=_squeeze),
    "unsqueeze": Builtin("EXPAND_DIMS", DTYPES, arguments=_unsqueeze),
    "shape": Builtin("SHAPE", DTYPES, "ShapeOptions", arguments=_whole_shape),
    "expand": Builtin("BROADCAST_TO", DTYPES, arguments=_expand),
    "tile": Builtin(
        "TILE", (*_USUAL, "float16", "bool"), arguments=lambda case: _numbers(case.params["repeats"])
    ),
    "concat": Builtin(
        "CONCATENATION",
        (*_USUAL, "int16", "uint32", "float16", "bfloat16", "bool"),
        "ConcatenationOptions",
        arguments=lambda case: Arguments(fields={"Axis": case.params["axis"]}),
    ),
    "pad": Builtin("", (*_USUAL, "int16", "bool"), arguments=_paddings, write=_pad),
    **dict.fromkeys(
        ("depth_to_space", "space_to_depth"), Builtin("", _USUAL, arguments=_block_size, write=_blocks)
    ),
    "range": Builtin("RANGE", ("int32", "int64", "float32")),
}
