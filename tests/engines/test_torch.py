from importlib.metadata import version

import pytest

from opsweep import Unsupported
from opsweep.backends.engines.torch_lowering import lower
from opsweep_cases.parse import parse_case
from support import ROOT, need

HUGE_STEP = "strided_slice/float32/5/0:5:max64"


@pytest.fixture(autouse=True)
def _torch():
    need("torch")


def test_eager_torch_runs_variants_and_says_what_it_lacks(sweep):
    passing = (
        "sub/bfloat16/2x3,3",
        "div/int32/2x3,3",
        "prelu/float32/2x3x4,3x1",
        "sub/float32/3x17,3x17/layouts=fortran,strided",
        "squared_diff/float32/3x17,17/alias=0",
        "dequantize_linear/int8,float32,int8/3x3x3,3,3/axis=-1",
        "quantized_add/int8/5,5/a_scale=0.02/a_zero_point=61/b_scale=0.03/b_zero_point=70/y_scale=0.102/y_zero_point=65",
    )
    lacking = ("prelu/float32/2x3x4,4", "strided_slice/float32/5/3:0:-1", "add/uint16/3,3")
    known = f"--known-failures={ROOT / 'known-failures' / 'torch.toml'}"
    run = sweep("--backend=torch", known, *(f"--case={each}" for each in (*passing, *lacking, HUGE_STEP)))
    assert run.status == 0, run.output
    assert run.counts() == {"pass": len(passing), "unsupported": len(lacking), "wrong-shape": 1}
    assert list(run.verdicts) == [HUGE_STEP]
    backend = run.results["backends"]["torch"]
    assert backend["description"]["version"].split("+")[0] == version("torch").split("+")[0]
    assert list(backend["ran_on"]) == ["cpu"]


def test_one_compiled_graph_meets_two_shapes(sweep):
    run = sweep("--backend=torch,compile=on", "--case=sub/float32/4x9,4x1/after=3x5,1x5")
    assert run.counts() == {"pass": 1}, run.output


def test_cuda_without_a_gpu_is_an_error(sweep, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    run = sweep("--backend=torch,target=cuda", "--case=add/float32/3,3")
    assert run.status != 0
    assert "finds no CUDA device" in run.output


@pytest.mark.parametrize(
    "case", ["quantized_mul/int8/3,3", "quantized_add/int8/3,1", "quantized_add/int8/3,3/y_zero_point=7"]
)
def test_cuda_has_fewer_quantised_operators_than_the_cpu(case):
    assert "torch.ops.quantized" in lower(parse_case(case), "cpu")[1]
    with pytest.raises(Unsupported, match="on CUDA"):
        lower(parse_case(case), "cuda")


def test_what_one_whole_graph_cannot_read_is_unsupported(sweep):
    cases = ["pad/float32/1,scalar/pads=1,1", "graph/float32,int64/3x3,scalar/t0=neg:x0/y=gather:t0,x1"]
    run = sweep("--backend=torch,compile=on", *(f"--case={each}" for each in cases))
    assert run.counts() == {"unsupported": 2}
