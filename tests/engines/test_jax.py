from importlib.metadata import version

import pytest

from support import ROOT, need


@pytest.fixture(autouse=True)
def _jax():
    need("jax")


def test_eager_jax_keeps_64_bits_and_truncates_division(sweep):
    passing = ("add/int64/33,33/data=edges", "mul/float64/2x3,3", "div/int32/2x3,3", "prelu/bfloat16/2x3,3")
    run = sweep("--backend=jax", *(f"--case={each}" for each in passing))
    assert run.counts() == {"pass": len(passing)}, run.output
    backend = run.results["backends"]["jax"]
    assert backend["description"]["version"] == version("jax")
    [device] = backend["ran_on"]
    assert "cpu" in device.lower()


def test_jit_takes_constants_and_reports_a_step_that_overflows(sweep):
    huge_step = "strided_slice/float32/5/0:5:max64"
    run = sweep(
        "--backend=jax,compile=on",
        f"--known-failures={ROOT / 'known-failures' / 'jax.toml'}",
        "--case=sub/float32/2x3,3/constants=0",
        "--case=sub/float32/2x3,3/constants=0,1",
        "--case=strided_slice/float32/5/1:4:2/bounds=runtime",
        f"--case={huge_step}",
    )
    assert run.status == 0, run.output
    assert run.counts() == {"pass": 2, "unsupported": 1, "wrong-shape": 1}
    assert list(run.verdicts) == [huge_step]


def test_cuda_without_a_gpu_is_an_error(sweep, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    run = sweep("--backend=jax,target=cuda", "--case=add/float32/3,3")
    assert run.status != 0
    assert "finds no cuda device" in run.output
