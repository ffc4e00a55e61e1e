"""The table of OpenVINO's own operators."""

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.engines.expressions import Table, expression
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.operators import OPERATORS, dtype_of, steps_of
from opsweep_cases.operators.chain import slices_of
from opsweep_cases.operators.reduce import reduced_axes
from opsweep_cases.slices import MASKS, positions_of

_OF_BOOLEANS = {"reduce_max": "reduce_logical_or", "reduce_min": "reduce_logical_and"}


def _slice(case: Case) -> str:
    bounds = "net.fed" if case.variant.runtime_bounds else "net.constant"
    masks = ", ".join(f"{key}={list(case.params[key])}" for key in MASKS.values())
    numbers = f"{bounds}({{begin}}), {bounds}({{end}}), net.constant({{strides}})"
    return f"ops.strided_slice({{0}}, {numbers}, {masks})"


def _reduction(case: Case) -> str:
    axes = case.params["axes"] or reduced_axes(len(case.shapes[0]), case.params)
    name = _OF_BOOLEANS[case.op] if dtype_of(case) == "bool" else case.op
    return f"ops.{name}({{0}}, {{given}}({axes}), keep_dims={bool(case.params['keepdims'])})"


TABLE: Table = {
    **{op: f"ops.{op}({{0}}, {{1}})" for op in ("add", "equal", "greater", "less")},
    **{op: f"ops.{op}({{0}}, {{1}})" for op in ("bitwise_and", "bitwise_or", "bitwise_xor")},
    "sub": "ops.subtract({0}, {1})",
    "mul": "ops.multiply({0}, {1})",
    "div": "ops.divide({0}, {1})",
    "pow": "ops.power({0}, {1})",
    "min": "ops.minimum({0}, {1})",
    "max": "ops.maximum({0}, {1})",
    "mod": "ops.floor_mod({0}, {1})",
    "fmod": "ops.mod({0}, {1})",
    **{f"{op}_or_equal": f"ops.{op}_equal({{0}}, {{1}})" for op in ("greater", "less")},
    **{op: f"ops.logical_{op}({{0}}, {{1}})" for op in ("and", "or", "xor")},
    "squared_diff": "ops.squared_difference({0}, {1})",
    "where": "ops.select({0}, {1}, {2})",
    "prelu": "ops.prelu({0}, {1})",
    "strided_slice": _slice,
    # An empty order reverses the axes.
    "transpose": lambda case: f"ops.transpose({{0}}, net.constant({case.params['perm'] or ()}))",
    **{f"reduce_{name}": _reduction for name in ("sum", "mean", "max", "min", "prod", "l1", "l2")},
    "cumsum": "ops.cum_sum({0}, {given}({axis}), exclusive=bool({exclusive}), reverse=bool({reverse}))",
    "cast": "ops.convert({0}, type_of('{to}'))",
    "gather": "ops.gather({0}, {1}, net.constant({axis}))",
}


def check_native(case: Case) -> None:
    """Raises Unsupported for what the table lacks, and for what the specification gives no answer to."""
    if case.dtypes in OPERATORS[case.op].onnx_signatures:
        raise UnsupportedTypes("OpenVINO's own element-wise operators take two inputs of one type")
    for step, _ in steps_of(case):
        if step.op == "prelu" and dtype_of(step) not in FLOATS:
            raise UnsupportedTypes("PReLU-1 is specified only for floats")
        if step.op == "prelu" and not step.shapes[1]:
            raise Unsupported("PReLU-1 is specified only for a slope of rank 1 or more")
        if step.op in _OF_BOOLEANS and dtype_of(step) != "bool" and 0 in step.shapes[0]:
            raise Unsupported("ReduceMax-1 and ReduceMin-1 leave an empty tensor undefined")
    lower(case)


def lower(case: Case) -> str:
    """An expression in `net`, a Network, and `inputs`. Raises Unsupported."""

    def operand(number: int) -> str:
        values, earlier = f"inputs[{number}]", case.variant.after
        if earlier:
            return f"net.fed({values}, resized({values}, {earlier[number]}))"
        return f"net.constant({values})" if number in case.variant.constants else f"net.fed({values})"

    operands = list(map(operand, range(len(case.shapes))))
    return expression(
        "OpenVINO", TABLE, case, operands, given="net.fed" if case.variant.fed_params else "net.constant"
    )


def may_spoil_a_model(case: Case) -> bool:
    """Compiling such a slice reads stray memory and only sometimes raises: a neighbour would be blamed."""
    return any(
        position.ellipsis_mask and (position.new_axis_mask or position.shrink_axis_mask)
        for params in slices_of(case)
        for position in positions_of(params)
    )
