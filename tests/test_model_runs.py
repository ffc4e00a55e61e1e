"""`--model`, as its users run it."""

import sys

import numpy as np
import pytest

from onnx_models import WEIGHT, model, node, saved, small_net
from support import ROOT, contents, run_command

FILE = ROOT / "tests/backends/for_models.py"
ONE_SHAPE = f"--backend={FILE}:OneShape"
RUDE = '<img src=x onerror="alert(1)">\x1b[2J`|'


@pytest.fixture
def net(tmp_path):
    return f"--model={saved(small_net(), tmp_path / 'net.onnx').name}"


def coverage_in(results):
    """The names of the nodes that failed, and of those that were not covered by reason."""
    [swept] = results["models"]
    [coverage] = swept["coverage"].values()
    names = [each["name"] for each in swept["nodes"]]
    uncovered = {reason: [names[at] for at in places] for reason, places in coverage["uncovered"].items()}
    return [names[at] for at in coverage["failed"]], uncovered


def test_a_fault_at_the_models_own_shape_is_found_with_it_and_not_without(sweep, net, tmp_path):
    assert sweep(ONE_SHAPE, "--op=relu").status == 0
    run = sweep(ONE_SHAPE, net)
    assert run.status == 1
    [finding] = run.results["findings"]
    assert finding["model_nodes"] == {"net.onnx": ["first relu"]}
    assert coverage_in(run.results) == (["first relu"], {"opsweep has no such operator": ["norm"]})
    assert "4 of 5 nodes covered (80%): 3 passed, 1 failed, 1 not covered" in run.output
    assert "first relu in net.onnx" in run.output
    assert not any(str(WEIGHT).encode() in content for content in contents(run.folder).values())

    (tmp_path / "net.onnx").unlink()
    assert sweep(ONE_SHAPE, f"--case={finding['smallest']['case']}").status == 1
    assert run_command([sys.executable, run.folder / finding["reproducer"]], tmp_path).status == 1


def test_an_engine_gets_the_models_opset_and_constants(sweep, net):
    run = sweep("--backend=onnxruntime", net)
    assert run.status == 0, run.output
    assert run.counts() == {"pass": len(run.results["selection"]["model_cases"])}
    assert all("opsets" in name for name in run.results["backends"]["onnxruntime"]["groups"])


@pytest.mark.parametrize(
    ("options", "reason", "names"),
    [
        (
            [f"--backend={FILE}:Recording,ops=mul"],
            "the backend does not support it",
            ["stem", "first relu", "flat"],
        ),
        (["--backend=numpy", "--skip-op=conv"], "its case was skipped", ["stem"]),
        (["--backend=numpy", "--op=conv,mul,relu"], "its case was left out of this run", ["flat"]),
    ],
)
def test_a_node_that_was_not_judged_never_looks_passed(sweep, net, options, reason, names):
    assert coverage_in(sweep(net, *options).results)[1][reason] == names


def test_runs_that_were_not_judged_are_counted(sweep, net):
    assert "no verdict for" not in sweep("--backend=numpy", net).output
    run = sweep("--backend=numpy", "--skip-op=graph", net)
    graphs = [each for each in run.results["selection"]["model_cases"] if each.startswith("graph/")]
    assert f"4 passed, 0 failed, 1 not covered; no verdict for {len(graphs)} of their runs" in run.output


def test_a_node_is_not_covered_if_one_of_the_input_shapes_gives_it_no_case(sweep, tmp_path):
    nodes = [node("Relu", "x", "a"), node("Reshape", "a shape", "y")]
    saved(model(nodes, {"x": ("batch", 6)}, {"shape": np.array([2, 3])}), tmp_path / "net.onnx")
    assert list(coverage_in(sweep("--backend=numpy", "--model=net.onnx").results)[1].values()) == [["y"]]


def test_a_backend_that_declares_nothing_gets_only_the_first_operators(sweep, tmp_path):
    saved(model([node("Add", "x x", "a"), node("Relu", "a", "y")], {"x": (7,)}), tmp_path / "net.onnx")
    run = sweep(f"--backend={FILE}:Undeclared", "--model=net.onnx")
    assert run.status == 0, run.output
    assert list(coverage_in(run.results)[1].values()) == [["y"]]
    assert "declare supported_operators" in run.output


def test_shards_workers_known_failures_and_diff(sweep, opsweep, net, tmp_path):
    whole = sweep(ONE_SHAPE, net)
    shards = [sweep(ONE_SHAPE, net, f"--shard={number}/2").folder for number in (1, 2)]
    elsewhere = sweep(ONE_SHAPE, net, f"--tx=popen//chdir={tmp_path / 'elsewhere'}", "--tx=popen")
    assert opsweep("draft-known", whole.folder, "--update=known.toml").status == 0
    known = tmp_path / "known.toml"
    known.write_text(known.read_text().replace('reason = ""', 'reason = "Planted."'))
    assert sweep(ONE_SHAPE, net, "--known-failures=known.toml").status == 0
    sound = sweep("--backend=numpy", net)

    (tmp_path / "net.onnx").unlink()
    for other in (opsweep("merge", *shards), elsewhere):
        assert (other.status, other.counts(), other.results["models"]) == (
            1,
            whole.counts(),
            whole.results["models"],
        )
        assert other.results["findings"][0]["model_nodes"] == {"net.onnx": ["first relu"]}
    diff = opsweep("diff", sound.folder, whole.folder)
    assert diff.status == 1
    assert "relu/float32/1x6x23x23" in diff.output


def test_a_nodes_name_stays_text(sweep, tmp_path):
    saved(small_net(relu_name=RUDE), tmp_path / "net.onnx")
    run = sweep(ONE_SHAPE, "--model=net.onnx")
    page = (run.folder / "index.html").read_text()
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page
    assert "\x1b[2J" not in run.output + page + (run.folder / "summary.md").read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "it cannot be read: No such file or directory"),
        (b"", "it is not an ONNX model, or it is cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "it is not an ONNX model"),
        (small_net().SerializeToString()[:300], "it is not an ONNX model, or it is damaged"),
        (model([node("Relu", "z", "y")], {}).SerializeToString(), "it is damaged: a Relu node reads 'z'"),
    ],
    ids=["missing", "empty", "text", "cut", "unconnected"],
)
def test_a_bad_model_gets_one_line(sweep, tmp_path, content, message):
    if content is not None:
        (tmp_path / "net.onnx").write_bytes(content)
    run = sweep("--backend=numpy", "--model=net.onnx")
    assert run.status == 4
    [line] = run.output.strip().splitlines()
    assert line.startswith(f"ERROR: --model=net.onnx: {message}")
