import os
from importlib.metadata import version

import pytest

from support import ROOT, need

KNOWN = f"--known-failures={ROOT / 'known-failures/onnxruntime.toml'}"
OLD_PYTHON = ROOT / ".venv-old/bin/python"
WEBGPU_PYTHON = ROOT / ".venv-webgpu/bin/python"
ADD = "--case=add/float32/2x3,3"

needs_webgpu = pytest.mark.skipif(
    not WEBGPU_PYTHON.exists(), reason=f"{WEBGPU_PYTHON} is missing; see docs/engines/onnxruntime.md"
)


@pytest.fixture(autouse=True)
def _installed():
    need("onnxruntime")
    need("onnx")


def test_variants_run_on_the_cpu_provider_with_and_without_optimization(sweep):
    cases = [
        "sub/float32/2x3,3/constants=0",
        "sub/float32/2x3,3/constants=0,1",
        "sub/float32/1x5,3x5/after=3x1,1x1",
        "sub/float32/3x17,3x17/layouts=fortran,strided",
        "prelu/float16/2x3,3",
        "chain/float32/2x3x4x5,scalar,scalar/pow/mul/constants=1,2",
        "strided_slice/bfloat16/5/1:4:2/bounds=runtime",
        "strided_slice/bfloat16/5/3:1:1",
        "strided_slice/int8/4x5/1:3:1,4:0:-2/axes=negative",
    ]
    run = sweep(
        "--backend=onnxruntime", "--backend=onnxruntime,optimize=off", *(f"--case={c}" for c in cases)
    )
    assert run.status == 0, run.output
    assert len(run.results["backends"]) == 2
    for backend in run.results["backends"].values():
        assert backend["description"]["version"] == version("onnxruntime")
        assert backend["counts"] == {"pass": len(cases)}
        assert backend["ran_on"] == {"CPUExecutionProvider": len(cases)}


def test_a_provider_that_leaves_nodes_to_the_cpu_is_a_fallback(sweep):
    # This provider is in the ordinary wheel, and has no kernel at all.
    run = sweep("--backend=onnxruntime,target=AzureExecutionProvider", ADD, f"{ADD}/constants=0,1")
    assert run.status == 1
    assert run.counts() == {"fallback": 2}


@pytest.mark.parametrize(
    ("option", "hint"),
    [
        ("target=CUDAExecutionProvider", "has no CUDAExecutionProvider"),
        ("target=webgpu", "the package onnxruntime-webgpu has it"),
        ("target=CPUExecutionProvidr", "CPUExecutionProvider"),
        ("optimize=of", "off"),
    ],
)
def test_a_missing_or_misspelt_option_stops_the_run(sweep, option, hint):
    run = sweep(f"--backend=onnxruntime,{option}", ADD)
    assert run.status != 0
    assert hint in run.output


def test_a_type_without_a_kernel_is_unsupported(sweep):
    run = sweep("--backend=onnxruntime", "--case=max/int16/3,3", "--case=max/int32/3,3")
    assert run.counts() == {"pass": 1, "unsupported": 1}


def test_a_type_without_a_kernel_runs_where_the_function_body_has_kernels(sweep):
    running = ["prelu/float64/2x3,3", "prelu/int32/2x3,3", "prelu/int64/2x3,3", "clip/int16/5/inputs=x"]
    lacking = ["prelu/bfloat16/2x3,3", "clip/int16/5,scalar,scalar"]
    run = sweep("--backend=onnxruntime", *(f"--case={case}" for case in (*running, *lacking)))
    assert run.counts() == {"pass": len(running), "unsupported": len(lacking)}


def test_a_node_that_the_cpu_lacks_too_is_declined_like_any_other(sweep):
    run = sweep("--backend=onnxruntime,target=AzureExecutionProvider", "--case=max/int16/3,3")
    assert run.counts() == {"fallback": 1}


def test_generated_cases_find_the_backward_slice_to_the_largest_end(sweep):
    run = sweep("--backend=onnxruntime", "--family=slice_bounds", "--dtype=float32", KNOWN)
    assert run.status == 0, run.output
    assert any(
        failure["params"]["end"] == [2**63 - 1] and failure["params"]["strides"] == [-1]
        for failure in run.failures
        if failure["verdict"] == "wrong-shape"
    )


def test_an_old_release_runs_beside_the_current_one(sweep):
    if not OLD_PYTHON.exists():
        pytest.skip(f"{OLD_PYTHON} is missing; it holds onnxruntime 1.18.1, NumPy 1.26 and onnx 1.17")
    old = f"onnxruntime,python={OLD_PYTHON}"
    run = sweep(
        "--backend=onnxruntime", f"--backend={old}", "--depth=quick", "--op=prelu", "--dtype=float32", KNOWN
    )
    assert run.status == 0, run.output
    versions = {label: each["description"]["version"] for label, each in run.results["backends"].items()}
    assert versions == {"onnxruntime": version("onnxruntime"), old: "1.18.1"}
    # PRelu of an infinity was mended in 1.27.
    assert {failure["backend"] for failure in run.failures} == {old}


@pytest.mark.gpu
@needs_webgpu
def test_webgpu_proves_its_target_and_shows_its_faults(sweep):
    faults = {"strided_slice/float32/3/1:0:-1": "wrong-value", "pow/float32/4,1x1": "error"}
    declined = ["add/float64/3,3", "add/bfloat16/3,3"]
    run = sweep(
        f"--backend=onnxruntime,target=webgpu,python={WEBGPU_PYTHON}",
        "--declined=unsupported",
        ADD,
        f"{ADD}/constants=0,1",
        *(f"--case={case}" for case in (*faults, *declined)),
    )
    assert run.verdicts == faults, run.output
    [backend] = run.results["backends"].values()
    assert backend["counts"]["unsupported"] == len(declined)
    assert backend["ran_on"] == {"WebGpuExecutionProvider": 3}


@pytest.mark.gpu
@needs_webgpu
def test_webgpu_without_a_driver_stops_the_run(sweep, tmp_path):
    environment = os.environ | {"VK_ICD_FILENAMES": str(tmp_path / "none.json")}
    run = sweep(f"--backend=onnxruntime,target=webgpu,python={WEBGPU_PYTHON}", ADD, env=environment)
    assert run.status != 0
    assert "needs a Vulkan driver" in run.output


def test_a_finding_says_that_its_graph_passes_without_the_optimiser(sweep):
    case = "graph/float32/2x3,2,3/t0=transpose:x0/t1=matmul:t0,x1/y=sub:t1,x2"
    run = sweep("--backend=onnxruntime", "--backend=onnxruntime,optimize=off", f"--case={case}")
    [finding] = run.results["findings"]
    assert finding["smallest"]["case"] == "graph/float32/2x2,2/t0=transpose:x0/y=matmul:t0,x1"
    assert finding["unoptimised"] == {"option": "optimize=off", "verdict": "pass"}
    for text in (run.output, finding["markdown"], (run.folder / "index.html").read_text()):
        assert "With optimize=off it passes" in text


def test_without_the_optimiser_no_graph_fails(sweep):
    run = sweep("--backend=onnxruntime,optimize=off", "--op=graph", "--depth=quick", KNOWN)
    assert run.status == 0, run.output
    assert run.counts()["pass"] > 2000
    assert all("node" in failure for failure in run.failures)
