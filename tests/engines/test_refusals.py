"""benchmarks/refusals.py, on real engines and on an adapter that refuses too much."""

import importlib
import sys

import pytest

from opsweep.driver.specs import Spec
from opsweep_cases.parse import parse_case
from support import ROOT, need, run_command

SHY = """
from opsweep import Unsupported
from opsweep.backends.engines.onnxruntime import OnnxRuntime


class Shy(OnnxRuntime):
    def check(self, case):
        super().check(case)
        if case.dtypes[0] == "int32":
            raise Unsupported("no int32")
"""


@pytest.fixture(autouse=True)
def _installed():
    need("onnxruntime")
    need("onnx")


def refusals(folder, *arguments):
    """The run, and each reason's counts by the table's headings."""
    run = run_command([sys.executable, ROOT / "benchmarks/refusals.py", "--sample=3", *arguments], folder)
    rows = [line.strip("| ").split(" | ") for line in run.output.splitlines() if line.startswith("| ")]
    assert rows, run.output
    return run, {row[0]: dict(zip(rows[0][1:], map(int, row[1:]), strict=True)) for row in rows[1:]}


@pytest.mark.parametrize("options", [[], ["--sweep"]])
def test_a_planted_false_refusal_is_told_from_true_ones(tmp_path, options):
    (tmp_path / "shy.py").write_text(SHY)
    run, table = refusals(tmp_path, "shy.py:Shy", "--op=max", "--op=quantized_prelu", *options)
    assert run.status == 1
    [verdict] = [line for line in run.output.splitlines() if line.startswith("FALSE")]
    assert "no int32: the engine gets max/int32/" in verdict
    assert table["no int32"]["Right"] == 3
    assert table["CPUExecutionProvider lists no Max kernel for int16"]["Raised"] == 3
    assert table["ONNX has no quantized_prelu"]["Cannot be tried"] == 3


def test_onnx_runtime_gets_no_refused_case_right(tmp_path):
    run, table = refusals(tmp_path, "onnxruntime", "--op=prelu", "--op=clip")
    assert run.status == 0, run.output
    assert {(row["Raised"] > 0, row["Right"]) for row in table.values()} == {(True, 0)}


def test_a_model_that_onnx_forbids_is_no_false_refusal(tmp_path):
    need("cv2")
    run, table = refusals(tmp_path, "opencv", "--op=prelu")
    assert run.status == 0, run.output
    assert table["PRelu of ONNX opset 18 does not take int8"]["Right"] == 3


@pytest.fixture
def benchmark(monkeypatch):
    """For chosen cases on ncnn. Most that it refuses touch stray memory, so a sample's verdicts vary."""
    need("ncnn")
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("refusals")


def on_ncnn(benchmark, *case_ids):
    [(_, trials)] = benchmark.tried(Spec("ncnn", {}), {"any": list(map(parse_case, case_ids))})
    return trials


def test_what_ncnn_gets_right_by_luck_is_no_false_refusal(benchmark):
    reason, lucky = "Crop has no int8 path here", "strided_slice/int8/3x5x4/1:2:1+ellipsis,1:3:1"
    trials = on_ncnn(benchmark, lucky, benchmark.COUNTEREXAMPLES[reason])
    assert benchmark.disproof(reason, trials) is None
    assert benchmark.disproof("a reason without a counterexample", trials).id == lucky


def test_each_counterexample_goes_wrong(benchmark):
    for case_id in benchmark.COUNTEREXAMPLES.values():
        [(_, outcome)] = on_ncnn(benchmark, case_id)
        assert outcome.verdict in ("wrong-value", "crash"), case_id


def test_fed_bounds_are_not_tried_as_constants(benchmark):
    [(_, outcome)] = on_ncnn(benchmark, "strided_slice/float32/5/-5:-1:1/bounds=runtime")
    assert outcome.verdict == "unsupported"
