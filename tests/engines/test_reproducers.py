import sys

import pytest
from reproducers import (
    AXES,
    BFLOAT16_CASES,
    CONSTANTS,
    ENGINE_MODULES,
    FED_PARAMS,
    FLOAT32_CASES,
    GRAPHS,
    LAYOUTS,
    NEWER_CASES,
    RERUNS,
    RUNTIME_BOUNDS,
    SEVERAL_AND_OPTIONAL,
    TYPED_CASES,
    check_script_fails,
    check_scripts_pass,
    script_of_finding,
    write_scripts,
)

from support import ROOT, need, run_command

OLD_PYTHON = ROOT / ".venv-old/bin/python"

EVERYWHERE = [*FLOAT32_CASES, *CONSTANTS, *RERUNS]
TYPED = [*EVERYWHERE, *TYPED_CASES, *BFLOAT16_CASES, *RUNTIME_BOUNDS]
THROUGH_ONNX = [*TYPED, *NEWER_CASES, *SEVERAL_AND_OPTIONAL, *GRAPHS]
QUANTIZED_PRELU = (
    "quantized_prelu/uint8/4x3,3/x_scale=1/x_offset=100/slope_scale=1:2/slope_offset=128"
    "/out_scale=32/out_offset=128"
)
NCNN_CASES = [
    "prelu/float32/2x3,1/constants=0,1",
    "sub/float32/3,scalar/constants=0,1",
    "sub/float32/2x3x2x4x5,4x1",
    "max/bfloat16/3x1,1x9/constants=1",
    "transpose/float16/2x3x4/perm=2,0,1",
    "cast/float16/67/to=float32",
]
PASSING = {
    "onnxruntime": [*THROUGH_ONNX, *FED_PARAMS, "cast/int8/3/to=bfloat16", *AXES, *LAYOUTS],
    "onnxruntime,optimize=off": CONSTANTS,
    "opencv": [*THROUGH_ONNX, *AXES, *LAYOUTS],
    "openvino": [*TYPED, *NEWER_CASES, *FED_PARAMS],
    "openvino,route=onnx": [*THROUGH_ONNX, *AXES],
    "litert": [*TYPED, "add/int8/2x3,3", *GRAPHS],
    "litert,delegate=off": [*CONSTANTS, QUANTIZED_PRELU],
    "ncnn": [*EVERYWHERE, *AXES, *NCNN_CASES, "gather/float32,int32/4x5,3", "strided_slice/float32/5/3:0:-1"],
}
FAULTS = [
    ("onnxruntime", "strided_slice/float32/5/0:max32:-2", "wrong shape"),
    ("onnxruntime", "graph/float32/2x2,2/t0=transpose:x0/y=matmul:t0,x1/constants=1", "wrong values"),
    ("opencv", "pow/float32/3,1x1", "wrong values"),
    ("opencv", "graph/float32/scalar/y=sigmoid:x0/t0=mul:x0,y", "wrong shape: there is no output"),
    ("openvino", "add/int64/64,64/data=edges", "wrong values"),
    ("openvino,route=onnx", "add/int64/64,64/data=edges", "wrong values"),
    ("litert", "strided_slice/float32/4/1:2:1+ellipsis,1:-1:1", "wrong"),
    ("ncnn", "max/float32/64,64/data=special", "wrong values"),
]


def need_engine(backend):
    name = backend.partition(",")[0]
    need(min(ENGINE_MODULES.get(name, {name})))


@pytest.mark.parametrize("backend", PASSING)
def test_the_scripts_of_passing_cases_pass(backend, tmp_path):
    need_engine(backend)
    check_scripts_pass(backend, PASSING[backend], tmp_path)


@pytest.mark.parametrize(("backend", "case_id", "reason"), FAULTS)
def test_the_script_of_a_finding_shows_the_fault(sweep, backend, case_id, reason):
    need_engine(backend)
    check_script_fails(script_of_finding(sweep, backend, case_id), reason)


def test_a_script_fails_on_an_old_release_and_passes_on_the_current_one(sweep):
    need("onnxruntime")
    if not OLD_PYTHON.exists():
        pytest.skip(f"{OLD_PYTHON} is missing; it holds onnxruntime 1.18.1")
    # PRelu of an infinity was mended in 1.27.
    path = script_of_finding(sweep, f"onnxruntime,python={OLD_PYTHON}", "prelu/float32/64,1/data=special")
    check_script_fails(path, "wrong values", OLD_PYTHON)
    current = run_command([sys.executable, path], path.parent)
    assert current.status == 0, current.output


def test_an_onnx_model_is_text_that_can_be_edited(tmp_path):
    need("onnxruntime")
    [path] = write_scripts("onnxruntime", ["reduce_sum/float32/3x3/axes=1/keepdims=0/constants=0"], tmp_path)
    source = path.read_text()
    assert "ReduceSum <keepdims: int = 0>" in source
    path.write_text(source.replace("ReduceSum", "ReduceMax"))
    check_script_fails(path, "wrong values")


@pytest.mark.parametrize("backend", ["onnxruntime", "opencv", "openvino,route=onnx"])
def test_the_script_of_an_onnx_model_runs_without_onnx(backend, tmp_path):
    need_engine(backend)
    [path] = write_scripts(backend, CONSTANTS[:1], tmp_path)
    path.write_text("import sys\nsys.modules['onnx'] = None\n" + path.read_text())
    run = run_command([sys.executable, path], tmp_path)
    assert (run.status, "actual:" in run.output) == (0, True), run.output
