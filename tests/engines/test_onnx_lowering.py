"""The lowering against ONNX's own checker and reference evaluator, with no engine in between."""

import numpy as np
import pytest

from opsweep.backend import Unsupported
from opsweep_cases.data.inputs import Inputs
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parse import parse_case
from opsweep_references.operators import REFERENCES, evaluate

onnx = pytest.importorskip("onnx")
reference = pytest.importorskip("onnx.reference")
lowering = pytest.importorskip("opsweep.backends.engines.onnx_lowering")
schemas = pytest.importorskip("opsweep.backends.engines.onnx_schemas")

ARM_OPS = {"pixelwise_mul", "arithmetic_add", "quantized_prelu", "laplacian_reconstruct"}
MAX64, MIN64 = 2**63 - 1, -(2**63)


def jobs_of(cases):
    inputs = Inputs(cases, seed=0)
    return [(case, inputs.of(number)) for number, case in enumerate(cases)]


def lowered(case_id, opset=18):
    return lowering.OnnxModel(jobs_of([parse_case(case_id)]), opset)


def is_expressible(case, opset):
    try:
        schemas.check_onnx(case, opset)
    except Unsupported:
        return False
    operator = OPERATORS[case.op]
    return operator.least_opset(case.shapes, case.params) <= opset and not operator.own_opset(case.params)


def is_accepted(case, inputs, output):
    # No conventions: ONNX's evaluator slices as NumPy does, whatever its specification says.
    due = evaluate(case.op, inputs, case.params)
    is_alike = (output.shape, output.dtype) == (due.shape, due.dtype)
    return is_alike and REFERENCES[case.op].accepts(inputs, case.params, {}, output.ravel())


@pytest.mark.parametrize("opset", [18, 12])
def test_quick_depth_is_valid_onnx_with_the_right_answers(opset):
    wrong, ops, features = [], set(), set()
    groups = [group for group in plan_groups(Selection("quick")) if not group.large]
    for group in groups:
        cases = [case for case in group.cases() if is_expressible(case, opset)]
        if not cases:
            continue
        jobs = jobs_of(cases)
        model = lowering.OnnxModel(jobs, opset)
        onnx.checker.check_model(model.proto, full_check=True)
        ops.add(group.op)
        features.update(group.features)
        if OPERATORS[group.op].edition > 2:
            continue  # the evaluator has faults of its own in these; the engines give the second opinion
        if group.op == "pow" and group.dtypes == ("int64", "float32") and group.first_case.data == "edges":
            continue  # the evaluator goes through float64, which cannot hold these powers
        evaluator = reference.ReferenceEvaluator(model.proto)
        with np.errstate(all="ignore"):
            if model.earlier_feeds:
                evaluator.run(model.outputs, model.feeds | model.earlier_feeds)
            outputs = evaluator.run(model.outputs, model.feeds)
        wrong += [
            case.id
            for (case, inputs), output in zip(jobs, outputs, strict=True)
            if not is_accepted(case, inputs, np.asarray(output))
        ]
    assert wrong == []
    too_new = {op for op, each in OPERATORS.items() if each.onnx and not onnx.defs.has(each.onnx[0], opset)}
    assert {group.op for group in groups} - ops == ARM_OPS | too_new | {"floor_div"} | (
        {"softmax", "log_softmax", "hardmax"} if opset < 13 else set()
    )
    assert features >= {"axes", "constants", "layouts", "reruns"}


def slice_operands(model):
    """Starts, ends, axes and steps."""
    values = {each.name: onnx.numpy_helper.to_array(each) for each in model.proto.graph.initializer}
    [node] = [node for node in model.proto.graph.node if node.op_type == "Slice"]
    return [{**values, **model.feeds}[name].tolist() for name in node.input[1:]]


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        ("", [[1, MAX64], [MAX64, MIN64], [1, 2], [1, -1]]),
        ("/axes=negative", [[1, MAX64], [MAX64, MIN64], [-2, -1], [1, -1]]),
        ("/axes=permuted", [[MAX64, 1], [MIN64, MAX64], [2, 1], [-1, 1]]),
    ],
)
def test_a_slice_names_only_cut_axes_and_open_ends_are_extremes(variant, expected):
    model = lowered(f"strided_slice/float32/2x3x4/0:0:1+begin+end,1:0:1+end,0:0:-1+begin+end{variant}")
    assert slice_operands(model) == expected


def test_constants_are_baked_and_runtime_bounds_are_fed():
    baked = lowered("add/float32/2x3,3/constants=1")
    assert [values.shape for values in baked.feeds.values()] == [(2, 3)]
    assert [list(each.dims) for each in baked.proto.graph.initializer] == [[3]]
    fed = lowered("strided_slice/float32/5/1:4:1/bounds=runtime")
    assert [values.tolist() for values in fed.feeds.values()][1:] == [[1], [4]]


def test_a_rerun_leaves_extents_open_and_meets_other_shapes_first():
    model = lowered("add/float32/1x5,3x5/after=3x1,1x1")
    assert [values.shape for values in model.earlier_feeds.values()] == [(3, 1), (1, 1)]
    assert all(dim.dim_param for each in model.proto.graph.input for dim in each.type.tensor_type.shape.dim)


@pytest.mark.parametrize(
    ("case_id", "opset", "reason"),
    [
        ("prelu/int8/3,3", 18, "PRelu of ONNX opset 18 does not take int8"),
        ("bitwise_and/int32/3,3", 13, "ONNX opset 13 has no BitwiseAnd"),
        ("laplacian_reconstruct/int16/1x1,1x1", 18, "ONNX has no laplacian_reconstruct"),
    ],
)
def test_what_onnx_cannot_say_is_unsupported(case_id, opset, reason):
    with pytest.raises(Unsupported, match=reason):
        schemas.check_onnx(parse_case(case_id), opset)


def test_a_reproducers_text_parses_back_to_the_model_that_ran():
    from opsweep.backends.engines.onnx_text import model_source

    def meaning(content):
        graph = onnx.load_from_string(content).graph
        values = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        nodes = [(node.op_type, node.input, node.output, node.attribute) for node in graph.node]
        return (
            graph.input,
            graph.output,
            nodes,
            {name: (x.dtype, x.shape, x.tobytes()) for name, x in values.items()},
        )

    groups = [group for group in plan_groups(Selection("quick")) if group.family not in ("big", "large")]
    cases = [case for group in groups for case in group.cases()[:4] if is_expressible(case, 18)]
    assert len(cases) > 2000
    for case in cases:
        [(_, inputs)] = jobs = jobs_of([case])
        model, script = lowering.OnnxModel(jobs, 18), {}
        exec(model_source(model, inputs), script)
        assert meaning(script["onnx_model"](inputs)) == meaning(model.proto.SerializeToString()), case.id


def test_a_model_has_every_output_and_a_gap_for_a_missing_input():
    graph = lowered("split/int8/5/split=2,0,3/output=1").proto.graph
    assert graph.node[0].output[1] == graph.output[0].name == "y0"
    assert sorted(each.name for each in graph.output) == sorted(graph.node[0].output)
    assert lowered("clip/int8/5,scalar/inputs=x,max").proto.graph.node[0].input == ["c0_x", "", "c0_max"]
