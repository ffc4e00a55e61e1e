"""OnnxBackend as a user's base class, and the model files of a finding."""

import re
import shutil
import sys

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from support import ROOT, run_command

QUICK = ("--depth=quick", "--dtype=float32")


@pytest.fixture(autouse=True)
def engines(tmp_path):
    shutil.copy(ROOT / "tests/backends/onnx_users.py", tmp_path / "mine.py")


def test_the_example_is_the_readmes_and_gets_newer_operators(sweep):
    example = ROOT / "examples/onnx_engine.py"
    assert example.read_text().partition("\nclass ")[2] in (ROOT / "README.md").read_text()
    ops = ("--op=add", "--op=gather", "--op=pixelwise_mul")
    run = sweep(f"--backend={example}:MyEngine", *QUICK, "-m=not large", *ops)
    assert run.status == 0, run.output
    [backend] = run.results["backends"].values()
    assert {op: list(each["counts"]) for op, each in backend["ops"].items()} == {
        "add": ["pass"],
        "gather": ["pass"],
        "pixelwise_mul": ["unsupported"],
    }


def tensors(folder, side):
    protos = [onnx.load_tensor(path) for path in sorted(folder.glob(f"{side}_*.pb"))]
    return {each.name: onnx.numpy_helper.to_array(each) for each in protos}


def test_a_finding_has_a_script_that_can_be_moved_and_onnxs_test_files(sweep, tmp_path):
    run = sweep("--backend=mine.py:SwapsSub", *QUICK, "--op=sub", "--op=add")
    [finding] = run.results["findings"]
    assert "const" in finding["smallest"]["case"]
    source = (run.folder / finding["reproducer"]).read_text()
    assert str(tmp_path) not in source
    assert not re.search(r"^\s*(from|import) opsweep", source, re.MULTILINE)
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "script.py").write_text(source)
    shutil.copy(tmp_path / "mine.py", elsewhere)
    assert "wrong values" in run_command([sys.executable, "script.py"], elsewhere).output
    (elsewhere / "mine.py").write_text((tmp_path / "mine.py").read_text().replace("reverse()", "extend([])"))
    assert run_command([sys.executable, "script.py"], elsewhere).status == 0

    folder = (run.folder / finding["reproducer"]).with_suffix("")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    data = folder / "test_data_set_0"
    [actual] = ReferenceEvaluator(str(folder / "model.onnx")).run(None, tensors(data, "input"))
    np.testing.assert_array_equal(actual, tensors(data, "output")["y0"], strict=True)


def test_load_may_refuse(sweep):
    run = sweep("--backend=mine.py:LacksMul", *QUICK, "--op=add", "--op=mul")
    [backend] = run.results["backends"].values()
    assert run.status == 0, run.output
    assert backend["reasons"]["unsupported"] == {"no Mul": backend["ops"]["mul"]["counts"]["unsupported"]}


def test_an_old_engine_gets_its_opset_and_one_case_at_a_time(sweep):
    run = sweep("--backend=mine.py:Old", "--depth=quick", "--dtype=int32", "--op=add", "--op=bitwise_and")
    [backend] = run.results["backends"].values()
    assert run.status == 0, run.output
    assert list(backend["reasons"]["unsupported"]) == ["ONNX opset 11 has no BitwiseAnd"]


def test_a_crash_in_a_packed_model_is_blamed_on_its_case(sweep):
    cases = [f"--case=add/float32/2x{extent},1" for extent in (2, 3, 4)]
    run = sweep("--backend=mine.py:DiesOnOneShape", *cases)
    assert (run.verdicts, run.counts()["pass"]) == ({"add/float32/2x3,1": "crash"}, 2)


def test_one_array_in_place_of_a_list_is_named(sweep):
    run = sweep("--backend=mine.py:GivesOneArray", "--case=add/float32/1,1")
    assert "must give a list of its 1 outputs, and gave a ndarray" in run.failures[0]["message"]
