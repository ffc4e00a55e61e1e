"""From a model to its cases. No backend runs."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnx_models import model, node, saved, small_net
from opsweep.backend import Unsupported
from opsweep.backends.engines.onnx_backend import opset_for
from opsweep.backends.engines.onnx_lowering import OnnxModel
from opsweep.backends.engines.onnx_schemas import check_onnx
from opsweep.judging.batch import Batch
from opsweep.models import model_file
from opsweep.models.errors import ModelError
from opsweep.models.importing import import_models
from opsweep.models.input_shapes import parse_input_shapes
from opsweep_cases.case import PLAIN
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import OPERATORS, nodes_of
from opsweep_cases.parse import parse_case

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"


@pytest.fixture
def imported(tmp_path):
    def read(proto, **shapes):
        path = proto if isinstance(proto, Path) else saved(proto, tmp_path / "net.onnx")
        ids, [swept] = import_models({path.name: path}, shapes)
        own = {each["name"]: [ids[at] for at in each["cases"]] or each["reason"] for each in swept["nodes"]}
        return own, ids, swept

    return read


def test_each_node_keeps_its_parameters_opset_shapes_and_small_constants(imported):
    own, ids, _ = imported(small_net())
    assert own == {
        "stem": ["conv/float32/1x2x25x25,6x2x3x3,6/strides=1,1/constants=1,2/opset=13"],
        "first relu": ["relu/float32/1x6x23x23/opset=13"],
        "scale": ["mul/float32/1x6x23x23,scalar/values1=0.5/constants=1/opset=13"],
        "norm": "opsweep has no such operator",
        "flat": ["reshape/float32/1x6x23x23/shape=0,-1/opset=13"],
    }
    assert all(parse_case(each).id == each for each in ids)
    runs = {tuple(step.op for step in nodes_of(parse_case(each))) for each in ids if each.startswith("graph")}
    assert runs == {("conv", "relu"), ("relu", "mul"), ("conv", "relu", "mul")}


def test_a_neighbour_is_small_and_keeps_the_pattern(imported):
    _, ids, _ = imported(model([node("Add", "a b", "y")], {"a": (1, 384, 50, 384), "b": (384, 1, 1)}))
    assert ids == (
        "add/float32/1x384x50x384,384x1x1",
        "add/float32/1x2x3x2,2x1x1",
        "add/float32/1x17x5x17,17x1x1",
    )


def test_a_value_that_others_read_stays_an_output_of_its_run(imported):
    nodes = [node("Neg", "x", "a"), node("Abs", "a", "b"), node("Add", "a b", "y")]
    _, ids, _ = imported(model(nodes, {"x": (3,)}))
    assert "graph/float32/3/t0=neg:x0/y=abs:t0/also=t0" in ids
    assert "graph/float32/3/t0=neg:x0/t1=abs:t0/y=add:t0,t1" in ids


@pytest.mark.parametrize("op", [op for op, each in OPERATORS.items() if len(each.onnx) == 1])
def test_reading_a_node_undoes_writing_it(imported, op):
    groups = (each for each in plan_groups(Selection("quick", (op,))) if each.family not in ("big", "large"))
    cases = (case for group in groups for case in group.cases()[:2])
    plain = [
        each
        for each in cases
        if each.variant == PLAIN and each.data == "ordinary" and max(map(len, each.shapes)) < 5
    ]
    compared = 0
    for case in plain[:40]:
        try:
            check_onnx(case, opset := opset_for(case, 22))
        except Unsupported:
            continue
        batch = Batch([case], 0, {})
        proto = OnnxModel([(case, batch.inputs.of(0))], opset).proto
        if len(proto.graph.node) > 1 or proto.graph.node[0].op_type != OPERATORS[op].onnx[0] or op == "range":
            continue
        [ids] = imported(proto)[0].values()
        assert isinstance(ids, list), (case.id, ids)
        read = parse_case(ids[case.params.get("output", 0)])
        assert (read.op, read.shapes, read.dtypes) == (op, case.shapes, case.dtypes)
        ours = batch.reference.expect(batch.inputs.of(0), read.params, {}).nominal
        assert ours.tobytes() == batch.expected(0).nominal.tobytes(), (case.id, read.id)
        compared += 1
    assert compared or op == "range"


@pytest.mark.parametrize(
    ("one", "constants", "opset", "expected"),
    [
        (node("Softmax", "x", "y"), {}, 12, ["softmax/float32/2x3x4/axis=1/opset=11"]),
        (
            node("Clip", "x", "y", max=6.0),
            {},
            9,
            ["clip/float32/2x3x4,scalar/inputs=x,max/values1=6/constants=1"],
        ),
        (
            node("Slice", "x", "y", starts=[1], ends=[9], axes=[-2]),
            {},
            7,
            ["strided_slice/float32/2x3x4/0:0:1+begin+end,1:9:1/opset=9"],
        ),
        (
            node("Split", "x", "y z", axis=1, num_outputs=2),
            {},
            18,
            ["split/float32/2x3x4/axis=1/split=2,1", "split/float32/2x3x4/axis=1/split=2,1/output=1"],
        ),
        (node("Concat", "x x x x", "y", axis=0), {}, 18, ["concat/float32/2x3x4,2x3x4,2x3x4,2x3x4/axis=0"]),
        (
            node("Range", "a b a", "y"),
            {"a": 1, "b": 5},
            18,
            ["range/int64/scalar,scalar,scalar/start=1/limit=5/delta=1/constants=0,1,2"],
        ),
        (node("Relu", "x", "y", consumed=1), {}, 18, "opsweep does not vary its attribute consumed"),
        (node("Identity", "a", "y"), {"a": np.array(["text"])}, 18, "opsweep has no dtype string"),
    ],
)
def test_old_and_odd_spellings(imported, one, constants, opset, expected):
    assert imported(model([one], {"x": (2, 3, 4)}, constants, opset))[0] == {"y": expected}


def test_symbolic_extents_are_chosen_or_given(imported):
    net = model([node("Add", "a b", "y")], {"a": ("batch", "length"), "b": ("length",)})
    assert imported(net)[2]["input_shapes"] == [{"a": "1x64", "b": "64"}, {"a": "2x33", "b": "33"}]
    assert imported(net, a=(1, 128))[0] == {"y": ["add/float32/1x128,128"]}
    for shapes, message in (
        ({"a": (1, 5), "b": (6,)}, "'length' both 5 and 6"),
        ({"a": (5,)}, "'a' is batchxlength, which 5 does not fit"),
        ({"c": (5,)}, "no model has an input 'c'; there are a, b"),
    ):
        with pytest.raises(ModelError, match=message):
            imported(net, **shapes)


def test_an_input_shape_as_people_type_it():
    assert parse_input_shapes(["a:0:1X128", "b: 2, 3", "c:scalar"]) == {"a:0": (1, 128), "b": (2, 3), "c": ()}
    with pytest.raises(ModelError, match="such as input_ids:1x128"):
        parse_input_shapes(["1x128"])


def test_a_shape_that_depends_on_values_comes_from_a_run(imported):
    nodes = [
        node("RandomUniformLike", "x", "r"),
        node("Round", "r", "s"),
        node("NonZero", "s", "n"),
        node("Transpose", "n", "y"),
    ]
    [first], [second] = (imported(model(nodes, {"x": (40,)}))[0]["y"] for _ in range(2))
    assert first == second
    assert 0 < parse_case(first).shapes[0][0] == 1 < parse_case(first).shapes[0][1] < 40


def test_nodes_inside_a_branch_are_listed_and_not_covered(imported):
    branch = onnx.helper.make_graph(
        [node("Neg", "x", "n", "inner")], "branch", [], [onnx.helper.make_empty_tensor_value_info("n")]
    )
    nodes = [node("If", "c", "a", "choice", then_branch=branch, else_branch=branch), node("Abs", "a", "y")]
    own, *_ = imported(model(nodes, {"x": (3,)}, {"c": True}))
    assert own == {
        "choice": "opsweep has no such operator",
        "inner": "it is inside a node of type If",
        "y": ["abs/float32/3"],
    }


def test_missing_weights_change_nothing(imported, tmp_path):
    path = saved(
        small_net(), tmp_path / "apart.onnx", save_as_external_data=True, location="w.bin", size_threshold=64
    )
    (tmp_path / "w.bin").unlink()
    assert imported(path)[1] == imported(small_net())[1]


@pytest.mark.parametrize("way", ["../secret.bin", "absolute", "link", "inside.bin"])
def test_external_data_is_read_only_inside_the_models_folder(imported, tmp_path, way):
    (folder := tmp_path / "model").mkdir()
    for path in (tmp_path / "secret.bin", folder / "inside.bin"):
        path.write_bytes(np.float32(77).tobytes())
    (folder / "link").symlink_to(tmp_path / "secret.bin")
    net = model([node("Mul", "x k", "y")], {"x": (3,)}, {"k": np.float32(0)})
    [constant] = net.graph.initializer
    onnx.external_data_helper.set_external_data(
        constant, str(tmp_path / "secret.bin") if way == "absolute" else way
    )
    constant.ClearField("raw_data")
    (folder / "net.onnx").write_bytes(net.SerializeToString())
    values = "/values1=77" * (way == "inside.bin")
    assert imported(folder / "net.onnx")[0] == {"y": [f"mul/float32/3,scalar{values}/constants=1"]}


@pytest.mark.parametrize("name", ["MAX_BYTES", "MAX_NODES"])
def test_a_model_past_a_limit_is_refused(imported, monkeypatch, name):
    monkeypatch.setattr(model_file, name, 3)
    with pytest.raises(ModelError, match="past the limit"):
        imported(small_net())


def test_no_damage_gives_a_traceback(imported, tmp_path):
    whole, random = small_net().SerializeToString(), np.random.default_rng(0)
    outcomes = Counter()
    for _ in range(300):
        content = bytearray(whole)
        content[random.integers(len(content))] = random.integers(256)
        (path := tmp_path / "damaged.onnx").write_bytes(content)
        try:
            outcomes[bool(imported(path))] += 1
        except ModelError:
            outcomes[False] += 1
    assert min(outcomes[True], outcomes[False]) > 20


@pytest.mark.parametrize("path", sorted(LIGHT.glob("*.onnx")), ids=lambda path: path.stem)
def test_onnxs_own_models_lack_only_lrn_and_dropout(imported, path):
    nodes = imported(path)[2]["nodes"]
    assert len(nodes) > 20
    assert {each["type"] for each in nodes if each["reason"]} <= {"LRN", "Dropout"}
