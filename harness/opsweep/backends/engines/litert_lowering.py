"""LiteRT's table, and one model of many cases."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import tflite

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.engines.base import Job, earlier_inputs
from opsweep.backends.engines.litert_entries import Arguments, Builtin, Nodes
from opsweep.backends.engines.litert_functions import FUNCTIONS
from opsweep.backends.engines.litert_indexing import INDEXING
from opsweep.backends.engines.litert_movement import MOVEMENT
from opsweep.backends.engines.litert_quantizing import QUANTIZING
from opsweep.backends.engines.litert_windows import CHANNELS_FIRST, CHANNELS_LAST, WINDOWS, image_node
from opsweep.backends.engines.tflite_model import Element, TfliteModel
from opsweep_cases.case import Case, Shape
from opsweep_cases.dtypes import DTYPES, FIRST_DTYPES, Array
from opsweep_cases.operators import (
    OPERATORS,
    all_outputs,
    dtype_of,
    output_dtype,
    output_shape,
    run_steps,
    steps_of,
)
from opsweep_cases.operators.chain import slices_of
from opsweep_cases.operators.reduce import reduced_axes
from opsweep_cases.slices import EXTREMES, MASKS


def _slice(case: Case) -> Arguments:
    # The format can say 64-bit bounds, though the kernel refuses them.
    dtype = np.int32 if _fits_32_bits(case) else np.int64
    masks = {
        key.title().replace("_", ""): sum(bit << at for at, bit in enumerate(case.params[key]))
        for key in MASKS.values()
    }
    return Arguments([np.array(case.params[key], dtype) for key in _BOUNDS], masks)


def _axes(case: Case) -> Arguments:
    axes = case.params["axes"] or reduced_axes(len(case.shapes[0]), case.params)
    return Arguments([np.array(axes, np.int32)], {"KeepDims": case.params["keepdims"]})


def _place(case: Case) -> Arguments:
    if case.params["keepdims"] or case.params["select_last_index"]:
        raise Unsupported("ARG_MAX and ARG_MIN drop their axis, and give the first of equal extremes")
    return Arguments([np.array([case.params["axis"]], np.int32)])


def _to_the_right(case: Case) -> Arguments:
    if case.params["direction"] != "RIGHT":
        raise Unsupported("LiteRT shifts only to the right")
    return Arguments()


def _of_one_shape(case: Case) -> Arguments:
    if any(len({*shapes}) > 1 for shapes in (case.shapes, case.variant.after)):
        raise Unsupported("ADD_N does not broadcast")
    return Arguments()


def _of_matrices(case: Case) -> Arguments:
    if not all(2 <= len(shape) <= 5 for shape in case.shapes):
        raise Unsupported("BATCH_MATMUL takes ranks from 2 to 5")
    return Arguments()


def _as_a_layer(case: Case) -> Arguments:
    if tuple(case.params.values()) != (0, 1, 1, 1) or case.shapes[2:] not in ((), (output_shape(case)[1:],)):
        raise Unsupported("FULLY_CONNECTED transposes b alone, has no factors, and takes a row as its bias")
    return Arguments()


def _cumsum(case: Case) -> Arguments:
    fields = {"Exclusive": case.params["exclusive"], "Reverse": case.params["reverse"]}
    return Arguments([np.array(case.params["axis"], np.int32)], fields)


_ARITHMETIC = ("int8", "uint8", "int16", "int32", "int64", "float32")
_ORDERED = (*_ARITHMETIC, "float16", "bfloat16")
_COMPARED = ("int8", "uint8", "int32", "float32")
_INT64_OUTPUT = {"OutputType": tflite.TensorType.INT64}
# Left at its default, this flag would ask for int16 scales that are powers of two below 1.
_ANY_SCALE = {"PotScaleInt16": False}
_reduction = partial(Builtin, options="ReducerOptions", has_float16_in_xnnpack=True, arguments=_axes)

TABLE = {
    "add": Builtin("ADD", (*_ARITHMETIC, "float16"), "AddOptions", _ANY_SCALE),
    "sub": Builtin("SUB", _ARITHMETIC, "SubOptions", _ANY_SCALE, has_float16_in_xnnpack=True),
    "mul": Builtin("MUL", (*_ARITHMETIC, "uint32", "float16"), "MulOptions"),
    # Quantised DIV rounds to nearest, so it is no integer division.
    "div": Builtin("DIV", ("int32", "float32"), "DivOptions", has_float16_in_xnnpack=True),
    "pow": Builtin("POW", ("int32", "float32")),
    "mod": Builtin("FLOOR_MOD", ("int8", "int16", "int32", "int64", "float32")),
    "floor_div": Builtin("FLOOR_DIV", ("int8", "int16", "int32", "float32")),
    "greater_or_equal": Builtin("GREATER_EQUAL", (*_ARITHMETIC, "float16")),
    "less_or_equal": Builtin("LESS_EQUAL", (*_ARITHMETIC, "float16")),
    "and": Builtin("LOGICAL_AND", ("bool",)),
    "or": Builtin("LOGICAL_OR", ("bool",)),
    "bit_shift": Builtin("RIGHT_SHIFT", ("uint8", "uint16", "uint32"), arguments=_to_the_right),
    "sum": Builtin("ADD_N", ("float32",), arguments=_of_one_shape),
    "min": Builtin("MINIMUM", _ORDERED),
    "max": Builtin("MAXIMUM", _ORDERED),
    "greater": Builtin("GREATER", _ORDERED),
    "less": Builtin("LESS", _ORDERED),
    "equal": Builtin("EQUAL", (*_ARITHMETIC, "float16", "bool")),
    "squared_diff": Builtin("SQUARED_DIFFERENCE", ("int8", "int32", "float32"), has_float16_in_xnnpack=True),
    "bitwise_xor": Builtin("BITWISE_XOR", ("int8", "uint8", "int16", "uint16", "int32", "uint32")),
    "prelu": Builtin("PRELU", ("int8", "uint8", "float32")),  # the kernel for int16 takes a slope of int8
    "where": Builtin("SELECT_V2", DTYPES),
    "strided_slice": Builtin("STRIDED_SLICE", DTYPES, "StridedSliceOptions", arguments=_slice),
    **MOVEMENT,
    **FUNCTIONS,
    "matmul": Builtin(
        "BATCH_MATMUL",
        ("float32",),
        "BatchMatMulOptions",
        has_float16_in_xnnpack=True,
        arguments=_of_matrices,
    ),
    "gemm": Builtin("FULLY_CONNECTED", ("float32",), "FullyConnectedOptions", arguments=_as_a_layer),
    "reduce_sum": _reduction("SUM", _ARITHMETIC),
    "reduce_mean": _reduction("MEAN", _ARITHMETIC),
    "reduce_max": _reduction("REDUCE_MAX", (*_ARITHMETIC, "bool"), for_booleans="REDUCE_ANY"),
    "reduce_min": _reduction("REDUCE_MIN", (*_ARITHMETIC, "bool"), for_booleans="REDUCE_ALL"),
    "reduce_prod": Builtin(
        "REDUCE_PROD", ("int8", "int16", "int32", "int64", "float32"), "ReducerOptions", arguments=_axes
    ),
    "argmax": Builtin("ARG_MAX", _COMPARED, "ArgMaxOptions", _INT64_OUTPUT, arguments=_place),
    "argmin": Builtin("ARG_MIN", _COMPARED, "ArgMinOptions", _INT64_OUTPUT, arguments=_place),
    "cumsum": Builtin("CUMSUM", ("int32", "int64", "float32"), "CumsumOptions", arguments=_cumsum),
    "cast": Builtin("CAST", (*FIRST_DTYPES, "uint32")),
    **INDEXING,
    **QUANTIZING,
    # The case settles their names and options.
    **{
        op: Builtin("", dtypes, has_float16_in_xnnpack=op == "global_average_pool")
        for op, (_, dtypes) in WINDOWS.items()
    },
}
# The operators whose kernels take these integer types only as quantised numbers.
QUANTIZED = {
    **dict.fromkeys(("int8", "uint8"), frozenset(TABLE) - {"bitwise_xor", "bit_shift", "cast"} | {"chain"}),
    "int16": frozenset(("sub", "reduce_sum", "reduce_mean", "reduce_prod", "chain")),
}
_BOUNDS = ("begin", "end", "strides")
_XNNPACK_MAX_RANK = 6
_IN_A_TYPE = -1  # in place of a tensor, for an input that has become a scale or a zero point


def check_litert(case: Case, *, delegates: bool) -> None:
    dtype = dtype_of(case)
    for step, _ in steps_of(case):
        if (builtin := TABLE.get(step.op)) is None:
            raise UnsupportedTypes(f"LiteRT has no {step.op}")
        if dtype == "float16" and builtin.has_float16_in_xnnpack:
            if not delegates or any(len(each) > _XNNPACK_MAX_RANK or 0 in each for each in case.shapes):
                raise Unsupported(
                    f"only XNNPACK has {step.op} of float16, for tensors of rank 6 at most that are not empty"
                )
            if builtin.arguments is _axes and (case.variant.fed_params or not _axes(step).tensors[0].size):
                raise Unsupported(f"only XNNPACK has {step.op} of float16, over one constant axis or more")
        elif dtype not in builtin.dtypes:
            raise UnsupportedTypes(f"LiteRT has no {step.op} of {dtype}")
        elif step.op == "cast" and output_dtype(step) not in builtin.dtypes:
            raise Unsupported(f"LiteRT has no cast to {output_dtype(step)}")
        builtin.arguments(step)
        if step.op in WINDOWS:
            image_node(step)
    if not _fits_32_bits(case):
        raise Unsupported("STRIDED_SLICE takes 32-bit bounds and strides")


def _fits_32_bits(case: Case) -> bool:
    numbers = (number for params in slices_of(case) for key in _BOUNDS for number in params[key])
    return all(EXTREMES["min32"] <= number <= EXTREMES["max32"] for number in numbers)


def may_spoil_a_model(case: Case) -> bool:
    """Such a case may crash by chance, and a neighbour would take the blame."""
    if case.op == "transpose":
        return not case.shapes[0]
    return any(1 in each["ellipsis_mask"] and 1 in each["new_axis_mask"] for each in slices_of(case))


def _elements_of(case: Case, inputs: Sequence[Array]) -> Sequence[Element]:
    """For each input that becomes a tensor, and then the output."""
    dtypes = (*case.dtypes, output_dtype(case))
    if case.op in TABLE and (own := TABLE[case.op].elements):
        return own(case, inputs)
    if case.op not in QUANTIZED.get(dtype_of(case), ()):
        return list(map(Element, dtypes))
    # Comparisons abort unless the scale is below 1. A scale that both share leaves the order alone.
    scale = 0.5 if output_dtype(case) == "bool" else 1
    return [Element(dtype, scale if dtype == dtype_of(case) else 0) for dtype in dtypes]


class _Value(NamedTuple):
    """Of a graph: an input by its number, or a node's tensor."""

    number: int
    element: Element | None = None  # only a node's is settled


class LiteRTModel(TfliteModel):
    def __init__(self, jobs: Sequence[Job]) -> None:
        super().__init__()
        # The shapes that must be checked before the model runs: a slice's may be garbage.
        self.due_shapes: dict[int, Shape] = {}
        self._unjudged: list[int] = []
        # For each case, the output tensor of each of its nodes, with the one that is judged last.
        self.results = [
            (self._add_graph if OPERATORS[case.op].has_nodes else self._add_case)(case, inputs)
            for case, inputs in jobs
        ]
        self.content = self.finish([*(results[-1] for results in self.results), *self._unjudged])

    def _add_graph(self, case: Case, inputs: Sequence[Array]) -> list[int]:
        first = replace(case, shapes=case.variant.after or case.shapes)
        earlier, results = earlier_inputs(case, inputs), []
        made: dict[tuple[int, Element, Shape], int] = {}

        def tensor(value: _Value, element: Element, axes: Shape = ()) -> int:
            """An input gets a tensor for each type and layout in which a node wants it."""
            if value.element:
                if value.element != element:
                    raise Unsupported(
                        "a tensor of LiteRT has one scale, and these nodes each give it another"
                    )
                return value.number
            if (key := (value.number, element, axes)) not in made:
                values, shape = inputs[value.number], first.shapes[value.number]
                if value.number in case.variant.constants:
                    made[key] = self.constant(values.transpose(axes) if axes else values, element)
                else:
                    made[key] = self.fed(values, element, shape, bool(case.variant.after))
                    self.earlier_feeds |= {made[key]: earlier[value.number]} if case.variant.after else {}
            return made[key]

        def write(step: Case, operands: Sequence[_Value]) -> _Value:
            if step.op in QUANTIZING and any(each.element for each in operands[1:]):
                raise Unsupported("a scale and a zero point are part of a tensor's type in LiteRT")
            given = [np.zeros(0) if each.element else inputs[each.number] for each in operands]
            *elements, output = _elements_of(step, given)
            is_laid = step.op in WINDOWS and 1 in step.variant.constants and not operands[1].element
            tensors = [
                tensor(each, element, tuple(image_node(step).weight_axes) if is_laid and at == 1 else ())
                for at, (each, element) in enumerate(zip(operands, elements, strict=False))
            ]
            nodes = Nodes(self, case, output)
            result = _write(nodes, is_laid, step, tensors + [_IN_A_TYPE] * (len(operands) - len(tensors)))
            results.extend(nodes.results)
            return _Value(result, output)

        judged, *others = all_outputs(first, list(map(_Value, range(len(inputs)))), write)
        self._unjudged += [each.number for each in others]
        return sorted(results, key=lambda result: result == judged.number)

    def _add_case(self, case: Case, inputs: Sequence[Array]) -> list[int]:
        variant, (*elements, output) = case.variant, _elements_of(case, inputs)
        first, is_dynamic = (
            replace(case, shapes=variant.after) if variant.after else case,
            bool(variant.after),
        )
        # As a converter does, so that XNNPACK finds constant weights.
        if has_laid_weights := case.op in WINDOWS and 1 in variant.constants:
            inputs = [inputs[0], inputs[1].transpose(image_node(case).weight_axes), *inputs[2:]]
        operands = [
            self.constant(values, element)
            if at in variant.constants
            else self.fed(values, element, shape, is_dynamic)
            for at, (values, element, shape) in enumerate(zip(inputs, elements, first.shapes, strict=False))
        ]
        if is_dynamic:
            self.earlier_feeds.update(zip(operands, earlier_inputs(case, inputs), strict=True))
        nodes = Nodes(self, case, output)
        operands += [_IN_A_TYPE] * (len(inputs) - len(operands))
        result = run_steps(first, operands, partial(_write, nodes, has_laid_weights))
        if slices_of(case) and not is_dynamic:
            self.due_shapes[result] = output_shape(case)
        return nodes.results


def _write(nodes: Nodes, has_laid_weights: bool, case: Case, operands: Sequence[int]) -> int:
    if case.op in WINDOWS:
        return _write_image_nodes(nodes, case, operands, has_laid_weights)
    if (builtin := TABLE[case.op]).write:
        return builtin.write(nodes, case, operands)
    result, (tensors, fields) = nodes.tensor(output_shape(case)), builtin.arguments(case)
    name = (nodes.output.dtype == "bool" and builtin.for_booleans) or builtin.name
    inputs = [*(each for each in operands if each != _IN_A_TYPE), *map(nodes.parameter, tensors)]
    return nodes.add(name, inputs, [result], builtin.options, {**builtin.fields, **fields})


def _write_image_nodes(nodes: Nodes, case: Case, operands: Sequence[int], has_laid_weights: bool) -> int:
    """The case's node, between transposes that take the channels to the end and back."""

    node, (x, *others) = image_node(case), operands
    if others and not has_laid_weights:
        others[0] = nodes.transposed(others[0], case.shapes[1], node.weight_axes)
    others += map(nodes.parameter, node.sizes)
    inputs = node.inputs([nodes.transposed(x, case.shapes[0], CHANNELS_LAST), *others])
    shape = tuple(output_shape(case)[axis] for axis in CHANNELS_LAST)
    result = nodes.add(node.name, inputs, [nodes.tensor(shape)], node.options, node.fields)
    return nodes.transposed(result, shape, CHANNELS_FIRST)
