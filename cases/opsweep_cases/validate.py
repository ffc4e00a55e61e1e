"""Refuses cases that are invalid, undefined or past the stated limits."""

from collections.abc import Mapping, Sequence
from itertools import pairwise, zip_longest
from math import prod
from typing import Any

from opsweep_cases.case import CaseError, Shape
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import FLOATS, INTEGERS, numpy_dtype
from opsweep_cases.ids import spell_dtypes, spell_shapes
from opsweep_cases.operators import (
    BINARY_SIGNATURES,
    COMPARISONS,
    INTEGER_CHAIN_OPS,
    PIXELWISE_SCALES,
    SIGNATURES,
    arithmetic_add_outputs,
)
from opsweep_cases.slices import EXTREMES, axes_of, positions_of
from opsweep_cases.spelling import nearest

MAX_RANK = 8
MAX_SLICE_POSITIONS = 12
MAX_ELEMENTS = 2**32 - 1
MAX_TENSOR_BYTES = 2**32


def _require(condition: object, message: str) -> None:
    if not condition:
        raise CaseError(message)


def validate(op: str, dtypes: tuple[str, ...], configuration: Configuration) -> None:
    _check_signature(op, dtypes, len(configuration.shapes))
    _check_shapes(op, dtypes, configuration.shapes, configuration.params)
    _check_named_params(op, dtypes, configuration.params)
    _check_data(op, dtypes, configuration.data)
    _check_variant(op, dtypes, configuration)


def _check_signature(op: str, dtypes: tuple[str, ...], input_count: int) -> None:
    counts = sorted({len(signature) for signature in SIGNATURES[op]})
    _require(input_count in counts, f"{op} takes {' or '.join(map(str, counts))} shapes, not {input_count}")
    allowed = [signature for signature in SIGNATURES[op] if len(signature) == input_count]
    if dtypes not in allowed:
        better = nearest(",".join(dtypes), (spell_dtypes(op, signature) for signature in allowed))
        raise CaseError(f"{op} does not take {','.join(dtypes)}; the nearest that it takes is {better}")


def _check_shapes(op: str, dtypes: Sequence[str], shapes: Sequence[Shape], params: Mapping[str, Any]) -> None:
    rank = max(map(len, shapes))
    _require(rank <= MAX_RANK, f"rank {rank} is past the limit of {MAX_RANK}")
    output = shapes[0]
    if op == "strided_slice":
        sliced_shape(shapes[0], params)
    elif op == "laplacian_reconstruct":
        _check_pyramid(shapes)
    elif op == "chain" and any(step["op"] == "strided_slice" for step in params["steps"]):
        both_slices = all(step["op"] == "strided_slice" for step in params["steps"])
        _require(both_slices and len(shapes) == 1, "a slice chains only with a slice, on one input")
        sliced_shape(sliced_shape(shapes[0], params["steps"][0]), params["steps"][1])
    else:
        output = broadcast_shape(shapes)
        _require("prelu" not in op or output == shapes[0], "the slope may not enlarge x")
    itemsize = max(numpy_dtype(name).itemsize for name in (*dtypes, params.get("out_dtype", "bool")))
    for shape in (*shapes, output):
        # An empty tensor's other extents count too: backends multiply them into strides.
        elements = prod(extent or 1 for extent in shape)
        _require(
            elements <= MAX_ELEMENTS and elements * itemsize <= MAX_TENSOR_BYTES,
            f"a tensor of {spell_shapes([shape])} is past the limit of 2^32 - 1 elements or 4 GiB",
        )


def broadcast_shape(shapes: Sequence[Shape]) -> Shape:
    output = []
    for extents in zip_longest(*map(reversed, shapes), fillvalue=1):
        stretched = set(extents) - {1}
        _require(len(stretched) <= 1, f"the shapes {spell_shapes(shapes)} do not broadcast")
        output.append(stretched.pop() if stretched else 1)
    return tuple(reversed(output))


def _check_pyramid(shapes: Sequence[Shape]) -> None:
    _require(all(len(shape) == 2 for shape in shapes), "a pyramid's inputs have rank 2")
    doubling = all(larger == (2 * rows, 2 * columns) for (rows, columns), larger in pairwise(shapes[1:]))
    _require(
        shapes[0] == shapes[1] and doubling, "a pyramid's first level is like the image, and the rest double"
    )


def sliced_shape(shape: Shape, params: Mapping[str, Any]) -> Shape:
    """Checks a slice, and gives the shape on which a second slice is checked."""
    positions = positions_of(params)
    roles = [position.role for position in positions]
    _require(len(roles) <= MAX_SLICE_POSITIONS, f"past the limit of {MAX_SLICE_POSITIONS} slice positions")
    _require(roles.count("ellipsis") <= 1, "a slice has at most one ellipsis")
    consumed = roles.count("range") + roles.count("shrink")
    _require(consumed <= len(shape), f"{consumed} positions consume an axis, and there are {len(shape)}")
    output: list[int] = []
    untouched = list(shape)
    for position, axis in zip(positions, axes_of(roles, len(shape)), strict=True):
        in_range = all(EXTREMES["min64"] <= number <= EXTREMES["max64"] for number in position[:3])
        _require(in_range, "slice bounds must fit in 64 bits")
        _require(position.stride, "a stride may not be 0")
        if position.role == "ellipsis":
            output += [untouched.pop(0) for _ in range(len(shape) - consumed)]
        elif axis is None:
            output.append(1)
        elif position.role == "range":
            begin = None if position.begin_mask else position.begin
            end = None if position.end_mask else position.end
            output.append(len(range(untouched.pop(0))[begin : end : position.stride]))
        else:
            extent = untouched.pop(0)
            _require(-extent <= position.begin < extent, f"shrink at {position.begin} is outside axis {axis}")
            defined = position.stride > 0 and not position.begin_mask
            _require(defined, "shrink with a begin mask or a backward stride is undefined")
    return (*output, *untouched)


def _check_named_params(op: str, dtypes: tuple[str, ...], params: Mapping[str, Any]) -> None:
    if op == "pixelwise_mul":
        _require(params["scale"] in PIXELWISE_SCALES, "scale is 1:255, or 1:N for a power of two to 32768")
    elif op == "arithmetic_add":
        outputs = arithmetic_add_outputs(dtypes)
        _require(params["out_dtype"] in outputs, f"out_dtype must be {' or '.join(outputs)} for these inputs")
    elif op == "quantized_prelu":
        offsets = [value for key, value in params.items() if key.endswith("offset")]
        _require(all(0 <= offset <= 255 for offset in offsets), "offsets run from 0 to 255")
    elif op == "chain" and params["steps"][0]["op"] != "strided_slice":
        _require(len(dtypes) == 3, "two arithmetic steps take three inputs")
        on_integers = all(step["op"] in INTEGER_CHAIN_OPS for step in params["steps"])
        _require(on_integers or dtypes[0] in FLOATS, f"integers chain only {', '.join(INTEGER_CHAIN_OPS)}")


def _check_data(op: str, dtypes: tuple[str, ...], data: str) -> None:
    suits = {
        "ordinary": True,
        "special": dtypes[-1] in FLOATS and op != "chain",
        "edges": dtypes[-1] in INTEGERS,
        "near": dtypes[-1] != "bool" and op in BINARY_SIGNATURES,
        "ties": op == "pixelwise_mul" or (dtypes[-1] in FLOATS and op != "chain"),
    }
    kinds = ", ".join(kind for kind, is_suited in suits.items() if is_suited)
    _require(suits[data], f"data={data} does not suit this operator and dtype, which take {kinds}")


def _check_variant(op: str, dtypes: tuple[str, ...], configuration: Configuration) -> None:
    variant, shapes = configuration.variant, configuration.shapes
    inputs = range(len(shapes))
    _require(len(variant.layouts) in (0, len(shapes)), "layouts names one layout for each input")
    _require(all(number in inputs for number in variant.constants), "constants numbers the inputs from 0")
    is_slice = op == "strided_slice"
    _require(is_slice or not (variant.axes or variant.runtime_bounds), "only a slice has axes or bounds")
    if variant.alias is not None:
        keeps_dtype = op in ("where", "prelu", *BINARY_SIGNATURES) and op not in COMPARISONS
        _require(keeps_dtype and variant.alias in inputs, f"{op} cannot write over input {variant.alias}")
        like_output = (shapes[variant.alias], dtypes[variant.alias]) == (broadcast_shape(shapes), dtypes[-1])
        _require(
            like_output and not variant.layouts, "the aliased input must be C-contiguous and like the output"
        )
    if variant.after:
        same_ranks = list(map(len, variant.after)) == list(map(len, shapes))
        _require(same_ranks and not variant.constants, "after needs a shape of equal rank for each fed input")
        _check_shapes(op, dtypes, variant.after, configuration.params)
