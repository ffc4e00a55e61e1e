"""For each of ncnn's layers, the cases that it cannot say. Each check raises Unsupported."""

from math import prod

from opsweep.backend import Unsupported
from opsweep.backends.engines.ncnn_layers import LAYERS
from opsweep.backends.engines.ncnn_network import ELEMENT_TYPES, MAT_RANK
from opsweep.backends.engines.ncnn_windows import image_layer
from opsweep_cases.case import Case
from opsweep_cases.indices import has_negative_indices
from opsweep_cases.operators import dtype_of, output_dtype
from opsweep_cases.operators.reduce import reduced_axes

_CASTS = {("float32", "float16"), ("float32", "bfloat16"), *((each, "float32") for each in ELEMENT_TYPES)}


def check_prelu(case: Case, vulkan: bool) -> None:
    x, slope = (shape[-MAT_RANK:] for shape in case.shapes)
    per_channel = (x[0], *[1] * (len(x) - 1))
    if prod(case.shapes[1]) > 1 and (slope != per_channel or prod(case.shapes[1]) != x[0]):
        raise Unsupported("PReLU takes one slope, or one for each index of a Mat's first axis")


def check_split(case: Case, vulkan: bool) -> None:
    if 0 in case.params["split"]:
        raise Unsupported("an empty Mat stands for an error")


def check_reduction(case: Case, vulkan: bool) -> None:
    if case.op != "reduce_sum" and not reduced_axes(len(case.shapes[0]), case.params):
        raise Unsupported("Reduction reduces one axis or more")


def check_cumsum(case: Case, vulkan: bool) -> None:
    if case.params["exclusive"] or case.params["reverse"]:
        raise Unsupported("CumulativeSum runs forward, and takes in each element itself")


def check_window(case: Case, vulkan: bool) -> None:
    image_layer(case)


def check_layer(case: Case, vulkan: bool) -> None:
    if not all(case.shapes[:2]):
        raise Unsupported("a Mat has rank 1 to 4")
    takes_empties = case.op in ("concat", "pad") and not vulkan
    if not takes_empties and any(0 in shape for shape in case.shapes):
        raise Unsupported("an empty Mat stands for an error")
    is_mixed = 0 < len(case.variant.constants) < len(case.shapes)
    if case.op == "concat" and is_mixed and not vulkan and dtype_of(case) in ("float16", "int16", "uint16"):
        raise Unsupported("MemoryData gives float32, which Concat cannot join to 16-bit elements")
    LAYERS[case.op].params_of(case)


def check_layer_norm(case: Case, vulkan: bool) -> None:
    x, *weights = case.shapes
    row = x[case.params["axis"] :]
    if weights != [row, row]:
        raise Unsupported("LayerNorm holds a scale and a bias, each of a row's shape")
    if len(row) >= min(len(x), MAT_RANK) > 1:
        raise Unsupported("LayerNorm's rows leave out the first axis of a Mat")


def check_flatten(case: Case, vulkan: bool) -> None:
    if any(prod(x[: case.params["axis"]]) != 1 for x in (*case.shapes, *case.variant.after)):
        raise Unsupported("Flatten gives one row")


def check_cast(case: Case, vulkan: bool) -> None:
    source, target = dtype_of(case), output_dtype(case)
    if source != target and (source, target) not in _CASTS:
        raise Unsupported("Cast goes from float32 to a 16-bit float, or from an element type to float32")
    if vulkan and (source not in ("float32", "float16") or target not in (source, "float32")):
        raise Unsupported("a Vulkan network that stores float32 takes float16 too, and gives only float32")
    if case.variant.constants and source != "float32":
        raise Unsupported("MemoryData gives float32")


def check_gather(case: Case, vulkan: bool) -> None:
    x, indices = case.shapes
    if (len(x), len(indices), case.params["axis"] % len(x)) != (2, 1, 0):
        raise Unsupported("Embed picks rows of a matrix by a vector")
    if has_negative_indices(case):
        raise Unsupported("Embed clamps a negative index to 0")
