"""What every operator's definition and reference must meet. A new operator joins by being registered."""

import shlex
from collections import defaultdict
from functools import cache
from importlib import import_module
from math import prod

import numpy as np
import pytest

from opsweep.backend import Unsupported
from opsweep.backends.array_library import NumPy
from opsweep.backends.engines.onnx_backend import opset_for
from opsweep.judging.batch import Batch
from opsweep_cases.case_set import spread
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import OPERATORS, OPS, output_dtype, output_shape
from opsweep_cases.parse import parse_case
from opsweep_cases.simpler import complexity, simpler_cases
from opsweep_cases.traits.names import FLAGS, NUMBERS, WORDS
from opsweep_cases.traits.of_cases import traits_of
from opsweep_references import ulp
from opsweep_references.operators import REFERENCES

pytestmark = pytest.mark.parametrize("op", OPS)


@cache
def sample(op):
    """Of the standard depth: some from every group, so from every family, dtype, kind of data and variant."""
    groups = [group for group in plan_groups(Selection(ops=(op,))) if not group.large]
    share = max(3, 100 // len(groups))
    cases = [group.cases().only(spread(range(len(group.configurations)), share, "")) for group in groups]
    small = [
        case
        for own in cases
        for case, each in zip(own, own.configurations, strict=True)
        if each.elements < 5000
    ]
    return spread(small, 300, op)


@cache
def batch_of(case):
    return Batch([case], 0, {})


def by_numpy(case, inputs):
    with np.errstate(all="ignore"):
        return NumPy().run(case, [values.copy() for values in inputs]).ravel()


def stepped(values, steps):
    if ulp.is_float(values.dtype):
        return ulp.from_ordinal(ulp.ordinal(values) + steps, values.dtype)
    bits = values.view(f"u{values.itemsize}")
    return (bits + np.array(steps).astype(bits.dtype)).view(values.dtype)


def test_it_is_two_files_of_one_name(op):
    kind = type(OPERATORS[op]).__module__.rpartition(".")[2]
    assert op in import_module(f"opsweep_references.operators.{kind}").BY_NAME
    assert REFERENCES.keys() == OPERATORS.keys()


def test_ids_parse_back(op):
    assert len(sample(op)) >= 20
    for case in sample(op):
        assert parse_case(case.id) == case
        assert shlex.quote(case.id) == case.id


def test_each_trait_has_one_wording(op):
    operator = OPERATORS[op]
    for own, everyones in ((operator.flags, FLAGS), (operator.numbers, NUMBERS), (operator.words, WORDS)):
        assert own.items() <= everyones.items()
    for case in sample(op):
        for name, value in traits_of(case).items():
            # A condition cannot spell a negative number.
            assert isinstance(value, str) or value >= 0
            assert name in {bool: FLAGS, int: NUMBERS, str: WORDS}[type(value)] or (
                name in FLAGS and value == 1
            )


def test_shapes_and_dtypes_agree_with_the_reference(op):
    for case in sample(op):
        batch = batch_of(case)
        assert (batch.plan.output_shapes, batch.output_dtypes) == ([output_shape(case)], [output_dtype(case)])
        nominal = batch.expected(0).nominal
        assert (nominal.shape, nominal.dtype.name) == ((prod(output_shape(case)),), output_dtype(case)), (
            case.id
        )
        assert batch.nominal().tobytes() == nominal.tobytes()


def test_shapes_and_dtypes_agree_with_onnx_inference(op):
    onnx = pytest.importorskip("onnx")
    from opsweep.backends.engines.onnx_lowering import OnnxModel
    from opsweep.backends.engines.onnx_schemas import check_onnx

    compared = 0
    for case in sample(op):
        try:
            check_onnx(case, opset := opset_for(case, 22))
        except Unsupported:
            continue
        model = OnnxModel([(case, batch_of(case).inputs.of(0))], opset).proto
        model.graph.output[0].ClearField("type")
        tensor = onnx.shape_inference.infer_shapes(model, True, True).graph.output[0].type.tensor_type
        assert onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name == output_dtype(case)
        # Fed parameters and symbolic extents leave the shape open.
        if tensor.HasField("shape") and all(dim.HasField("dim_value") for dim in tensor.shape.dim):
            clamping = {"backward-start-clamps-to-zero": 0}
            due = REFERENCES[op].output_shape(case.shapes, case.params, clamping)
            assert tuple(dim.dim_value for dim in tensor.shape.dim) == due, case.id
            compared += 1
    # Range's shape is known only where all of its inputs are constants.
    assert compared >= (2 if op == "range" else 20) or not (OPERATORS[op].onnx or OPERATORS[op].is_composite)


def test_each_shrink_step_is_valid(op):
    steps = [each for case in spread(sample(op), 12, op) for each in simpler_cases(case)]
    assert len(steps) >= 20
    for case in steps:
        assert parse_case(case.id) == case
        batch = Batch([case], 0, {"pow-of-one-half-may-be-sqrt": 0})
        assert not batch.expected(0).wrong(by_numpy(case, batch.inputs.of(0))).size, case.id


def test_shrinking_reaches_a_handful_of_elements(op):
    for case in spread(sample(op), 12, op):
        while smaller := next(simpler_cases(case), None):
            assert complexity(smaller) < complexity(case)
            case = smaller
        assert max(map(prod, case.shapes)) <= 64, case.id


def test_a_value_just_outside_each_interval_is_refused(op):
    refused = 0
    for case in sample(op):
        expected = batch_of(case).expected(0)
        intervals = [(expected.nominal, expected.nominal), *expected.intervals()]
        for low, high in intervals:
            assert not expected.wrong(low).size
            assert not expected.wrong(high).size
            for outside in (stepped(low, -1), stepped(high, 1)):
                with np.errstate(invalid="ignore"):
                    inside = np.any([(a <= outside) & (outside <= b) for a, b in intervals], axis=0)
                    due = np.flatnonzero(~inside & (outside == outside))
                assert set(due) <= set(expected.wrong(outside)), case.id
                refused += len(due)
    assert refused > 500


def has_mostly_wide_intervals(case):
    expected = batch_of(case).expected(0)
    if expected.size <= 8 or not ulp.is_float(expected.nominal.dtype) or not expected.nominal.any():
        return False
    # A sum may come to 0 by chance.
    size = np.abs(expected.nominal.astype(float))
    size[size == 0] = size.max()
    with np.errstate(invalid="ignore"):
        widths = [high.astype(float) - low.astype(float) for low, high in expected.intervals()]
    return any((width > size / 4).mean() >= 0.5 for width in widths)


def test_no_interval_is_wide_on_ordinary_data(op):
    cases = [case for case in sample(op) if case.data == "ordinary"]
    wide = [case.id for case in cases if has_mostly_wide_intervals(case)]
    # A graph may subtract near twins, or regroup a long sum in float16. docs/graphs.md states the limit.
    assert len(wide) <= (len(cases) // 50 if OPERATORS[op].has_nodes else 0), wide


def test_a_constant_output_and_a_wrong_index_are_caught(op):
    operator, caught = OPERATORS[op], defaultdict(list)
    read = [at for at in range(5) if at not in (*operator.scalar_inputs, *operator.unread_inputs)]
    for case in (case for case in sample(op) if case.data == "ordinary"):
        inputs, expected = batch_of(case).inputs.of(0), batch_of(case).expected(0)
        if expected.size < 4:
            continue
        caught["constant"].append(expected.wrong(expected.nominal[:1].repeat(expected.size)).size > 0)
        for number in (number for number in read if number < len(inputs) and inputs[number].size > 1):
            if op == "prelu" and number == 1 and inputs[0].dtype.kind == "u":
                continue  # nothing is negative, so no slope is read
            shifted = [np.roll(values, -1) if at == number else values for at, values in enumerate(inputs)]
            caught[number].append(expected.wrong(by_numpy(case, shifted)).size > 0)
    assert {"constant", *{0}.intersection(read)} <= caught.keys()
    assert {fault: own for fault, own in caught.items() if np.mean(own) < 0.75} == {}
