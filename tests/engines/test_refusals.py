"""benchmarks/refusals.py, on ONNX Runtime and on an adapter for it that refuses too much."""

import sys

import pytest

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


def test_what_ncnn_gets_right_by_luck_is_no_false_refusal(tmp_path):
    need("ncnn")
    run, table = refusals(tmp_path, "ncnn", "--op=strided_slice", "--op=clip", "--sample=12")
    assert run.status == 0, run.output
    for reason in (
        "Crop has no int8 path here",
        "Flip moves only 32-bit elements",
        "Clip has no float16 path here",
    ):
        assert 0 < table[reason]["Right"] < table[reason]["Sampled"]
    # A network with the bounds as constants would be right, and would be of another case.
    fed = table["a layer's parameters are constants"]
    assert fed["Cannot be tried"] == fed["Sampled"]
