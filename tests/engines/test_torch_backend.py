"""TorchBackend, and the Triton examples."""

import sys

import pytest

from support import ROOT, need, run_command

KERNELS = """
import torch

from opsweep import TorchBackend


class Add(TorchBackend):
    supported_operators = {"add": ["float32", "bfloat16", "int64"]}
    features = ("layouts", "aliasing")

    def __init__(self, target="cpu", fault=""):
        super().__init__(target)
        self.fault = fault

    def launch(self, case, inputs, output):
        assert {each.device.type for each in (*inputs, output)} == {self.device}
        if self.fault == "dense":
            inputs = [each.as_strided(each.shape, torch.empty(each.shape).stride()) for each in inputs]
        if self.fault == "clears":
            output.zero_()
        fault = self.fault * (output.shape == (3,))
        if fault != "idle":
            output.copy_(inputs[0] + inputs[1])
        if fault == "overrun":
            output.as_strided((4,), (1,))[3] = 1
"""
THREE = [f"--case=add/float32/{extent},1" for extent in (2, 3, 4)]


def need_gpu(cwd):
    need("torch")
    if run_command([sys.executable, "-c", "import torch; torch.zeros(1).cuda()"], cwd).status:
        pytest.skip("torch finds no CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def add(request, tmp_path):
    need("torch")
    if request.param == "cuda":
        need_gpu(tmp_path)
    (tmp_path / "mine.py").write_text(KERNELS)
    return f"--backend=mine.py:Add,target={request.param}"


def test_a_right_kernel_passes_with_layouts_and_aliasing(sweep, add):
    run = sweep(add, "--depth=quick", "--op=add", "--enable-tag=long")
    assert run.status == 0, run.output
    assert run.counts()["pass"] > 100


@pytest.mark.parametrize(("fault", "verdict"), [("overrun", "memory"), ("idle", "wrong-value")])
def test_a_stray_or_missing_write_is_blamed_on_its_case(sweep, add, fault, verdict):
    assert sweep(f"{add},fault={fault}", *THREE).verdicts == {"add/float32/3,1": verdict}


@pytest.mark.parametrize(("fault", "variant"), [("dense", "layouts="), ("clears", "alias=")])
def test_layouts_and_aliases_are_real(sweep, add, fault, variant):
    run = sweep(f"{add},fault={fault}", "--depth=quick", "--op=add", "--dtype=float32")
    assert run.verdicts
    assert all(variant in case for case in run.verdicts)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("backend", "op", "verdict"),
    [("triton_add.py:Add", "add", "memory"), ("triton_row_sum.py:RowSum", "reduce_sum", "wrong-value")],
)
def test_a_triton_example_passes_and_its_dropped_mask_is_caught(sweep, tmp_path, backend, op, verdict):
    need_gpu(tmp_path)
    backend, options = f"--backend={ROOT}/examples/{backend}", ("--depth=quick", f"--op={op}")
    run = sweep(backend, *options)
    assert run.status == 0, run.output
    assert set(sweep(f"{backend},mask=off", *options, "--dtype=float32").verdicts.values()) == {verdict}
