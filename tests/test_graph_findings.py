"""Which graphs a backend is given, and whose fault it is when one fails."""

import re

import numpy as np
import pytest

from opsweep.findings.diagnosis.experiments import Tried
from opsweep.findings.grouping.revising import without_guesses
from opsweep.findings.grouping.trigger import Trigger
from opsweep.findings.writing.onnx_files import onnx_files
from opsweep_cases.conditions import Condition
from opsweep_cases.graphs.formula import formula_of
from opsweep_cases.operators import nodes_of
from opsweep_cases.parse import parse_case
from support import ROOT, need

FILE = ROOT / "tests/backends/rewriting.py"
WITH_ABS = "graph/float32/3x5,5/t0=abs:x0/y=add:t0,x1"
WITH_TANH = "graph/float32/3x5,5/t0=tanh:x0/y=add:t0,x1"
DROPPED = "graph/float32/3x3,3x3,3/t0=neg:x0/t1=transpose:t0/t2=sub:t1,x1/y=mul:t2,x2"
RULE = '[[failure]]\nreason = "abs does nothing."\nop = "{op}"\nwitness = "{witness}"\n'


def ops_in(case_id):
    return [node.op for node in nodes_of(parse_case(case_id))]


def test_a_graph_needs_each_of_its_nodes_declared(sweep):
    run = sweep(f"--backend={FILE}:Declaring", "--op=graph", "--depth=quick")
    assert run.status == 0, run.output
    assert 50 < run.counts()["pass"] < run.counts()["unsupported"]


def test_skipping_an_operator_skips_its_graphs(sweep):
    run = sweep("--backend=numpy", f"--case={WITH_ABS}", f"--case={WITH_TANH}", "--skip-op=tanh")
    assert run.counts() == {"pass": 1, "skipped": 1}


def test_a_graph_whose_node_fails_alone_belongs_to_that_nodes_finding(sweep):
    run = sweep(f"--backend={FILE}:WrongAbs", "--op=graph", "--op=abs", "--dtype=float32", "--depth=quick")
    [finding] = run.results["findings"]
    graphs = [each for each in run.failures if each["op"] == "graph"]
    assert graphs
    assert all(each["node"]["op"] == "abs" and each["finding"] == 0 for each in graphs)
    assert (finding["ops"], finding["smallest"]["op"], finding["count"]) == (
        ["abs"],
        "abs",
        len(run.failures),
    )


@pytest.mark.parametrize(("op", "witness", "status"), [("abs", "abs/float32/9", 0), ("graph", WITH_ABS, 1)])
def test_only_the_nodes_rule_excuses_such_a_graph(sweep, tmp_path, op, witness, status):
    (tmp_path / "known.toml").write_text("format = 2\n" + RULE.format(op=op, witness=witness))
    run = sweep(f"--backend={FILE}:WrongAbs", f"--case={WITH_ABS}", "--known-failures=known.toml")
    assert run.status == status, run.output


def test_a_drafted_rule_is_for_the_node_and_turns_the_run_green(sweep, opsweep, tmp_path):
    options = f"--backend={FILE}:WrongAbs", f"--case={WITH_ABS}"
    assert opsweep("draft-known", sweep(*options).folder, "--update=known.toml").status == 0
    text = (tmp_path / "known.toml").read_text()
    assert 'op = "abs"' in text
    (tmp_path / "known.toml").write_text(text.replace('reason = ""', 'reason = "abs does nothing."'))
    assert sweep(*options, "--known-failures=known.toml").status == 0


def test_a_rule_drafted_for_a_rewrite_excuses_no_other_graph_of_its_operators(sweep, opsweep, tmp_path):
    later = "graph/float32/4x4/t0=neg:x0/t1=relu:t0/t2=transpose:t1/t3=abs:t2/y=sub:t3,x0"
    cases = f"--case={DROPPED}", f"--case={later}"
    run = sweep(f"--backend={FILE}:DropsTransposes", *cases)
    assert opsweep("draft-known", run.folder, "--update=known.toml").status == 0
    text = (tmp_path / "known.toml").read_text().replace('reason = ""', 'reason = "A transpose is dropped."')
    # Its selectors now take in both graphs, so only the baseline can tell them apart.
    text, count = re.subn(r"(?m)^when = .*", 'when = ["with_sub", "with_transpose"]', text)
    assert count == 1
    (tmp_path / "known.toml").write_text(text.replace("DropsTransposes", "TwoRewrites"))
    worse = sweep(f"--backend={FILE}:TwoRewrites", *cases, "--known-failures=known.toml")
    assert {each["case"]: each["known"] for each in worse.failures} == {DROPPED: True, later: False}


def test_a_node_that_rounds_badly_hides_no_rewrite(sweep):
    [failure] = sweep(f"--backend={FILE}:RoundsBadlyToo", f"--case={DROPPED}").failures
    assert "node" not in failure


def test_shrinking_ends_on_the_nodes_that_matter(sweep):
    [finding] = sweep(f"--backend={FILE}:DropsTransposes", f"--case={DROPPED}").results["findings"]
    assert ops_in(finding["smallest"]["case"]) == ["transpose", "sub"]
    assert finding["smallest"]["shapes"][0] == [2, 2]
    assert "unoptimised" not in finding


def test_two_rewrites_are_two_findings(sweep):
    cases = [DROPPED, WITH_ABS, "graph/float32/9/t0=neg:x0/y=relu:t0", "graph/float32/9/t0=relu:x0/y=neg:t0"]
    cases += [
        "graph/float32/9,9/t0=neg:x0/t1=relu:t0/y=sub:t1,x1",
        "graph/float32/4x4/t0=transpose:x0/y=sub:t0,x0",
    ]
    findings = sweep(f"--backend={FILE}:TwoRewrites", *(f"--case={each}" for each in cases)).results[
        "findings"
    ]
    assert sorted((ops_in(each["smallest"]["case"]), each["count"]) for each in findings) == [
        (["neg", "relu"], 2),
        (["transpose", "sub"], 2),
    ]
    assert any(re.search("it has .*transpose", each["trigger"]) for each in findings)


def on_onnxruntime(sweep, *options):
    need("onnxruntime")
    run = sweep("--backend=onnxruntime", "--op=graph", "--depth=quick", *options)
    return [each for each in run.results["findings"] if each["smallest"]["op"] == "graph"]


def test_a_core_that_needs_one_more_node_is_another_cause(sweep):
    findings = on_onnxruntime(sweep, "--family=graph_quantised")
    with_gemm = [ops_in(each["smallest"]["case"]) for each in findings if "gemm" in each["smallest"]["case"]]
    # One fault needs scales along an axis, and the other a bias that is dequantised too.
    assert sorted(each.count("dequantize_linear") for each in with_gemm) == [2, 3]


def test_a_node_that_does_not_matter_leaves_the_trigger_even_if_the_error_is_then_one_off(sweep):
    [finding] = [
        each for each in on_onnxruntime(sweep, "--family=graph_structure") if "div" in each["trigger"]
    ]
    assert "relu" not in finding["trigger"]
    assert "as in y = mul(x0, div(1, 2))" in finding["trigger"]


def test_a_graphs_size_stays_in_its_trigger_only_if_a_change_of_it_has_passed():
    conditions = Condition("with_neg", "is"), Condition("rank", "=", 1), Condition("shared_value", "not")
    trigger = Trigger({"op": ("graph",)}, (conditions,))
    tried = Tried(passing=[parse_case("graph/float32/2x2/t0=neg:x0/y=relu:t0")])
    assert without_guesses(trigger, tried).alternatives == (conditions[:2],)
    assert without_guesses(trigger, Tried()).alternatives == (conditions[:1],)


@pytest.mark.parametrize(
    ("nodes", "formula"),
    [
        ("2x2,2/t0=transpose:x0:perm=1,0/y=matmul:t0,x1", "y = matmul(transpose(x0, perm=1,0), x1)"),
        ("2,2/t0=neg:x0/t1=add:t0,x1/y=mul:t0,t1/values1=1,2", "t0 = neg(x0); y = mul(t0, add(t0, [1, 2]))"),
        ("2,scalar/y=neg:x0/t0=pow:y,x1/values1=4", "y = neg(x0); t0 = pow(y, 4)"),
    ],
)
def test_a_graph_reads_as_a_formula(nodes, formula):
    assert formula_of(parse_case(f"graph/float32/{nodes}")) == formula


def test_a_merge_keeps_the_nodes_finding(sweep, opsweep, tmp_path):
    options = f"--backend={FILE}:WrongAbs", "--op=graph", "--family=graph_algebra", "--depth=quick"
    shards = [sweep(*options, f"--shard={n}/2").folder for n in (1, 2)]
    merged = opsweep("merge", *shards)
    assert [each["smallest"]["op"] for each in merged.results["findings"]] == ["abs"], merged.output


def test_onnx_files_hold_every_output_of_a_graph():
    need("onnx")
    import onnx

    files = onnx_files("graph/float32/3/t0=neg:x0/y=abs:t0/t1=relu:t0/also=t0/values0=1,-2,3", 0, "")
    outputs = [onnx.load_tensor_from_string(files[f"test_data_set_0/output_{n}.pb"]) for n in range(3)]
    assert [each.name for each in outputs] == [
        each.name for each in onnx.load_from_string(files["model.onnx"]).graph.output
    ]
    assert np.array_equal(list(map(onnx.numpy_helper.to_array, outputs)), [[1, 2, 3], [-1, 2, -3], [0, 2, 0]])


def test_a_format_1_witness_that_was_a_regrouping_gives_a_notice(sweep, tmp_path):
    witness = "chain/float32/2x3x4x5,scalar,scalar/mul/mul"
    (tmp_path / "known.toml").write_text(RULE.format(op="chain", witness=witness))
    run = sweep("--backend=numpy", f"--case={witness}", "--known-failures=known.toml")
    assert run.status == 0, run.output
    assert any("regrouping" in each for each in run.results["notices"])
