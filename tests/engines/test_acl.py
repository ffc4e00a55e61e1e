"""Arm Compute Library, once `make acl` has run. Each new OpenCL program takes seconds to build."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from acl_faults import library, trace

from opsweep.backend import Unavailable
from opsweep.backends.acl import build, launcher
from opsweep_cases.parse import parse_case
from support import OPSWEEP, ROOT, run_command

KNOWN = f"--known-failures={ROOT / 'known-failures/acl.toml'}"


@pytest.fixture
def _built():
    try:
        launcher.command({})
    except Unavailable as error:
        pytest.skip(str(error))


built = pytest.mark.usefixtures("_built")


def named(cases):
    return [f"--case={case}" for case in cases]


@built
def test_opencl_runs_a_handful_of_cases(sweep):
    cases = [
        "prelu/int16/16x1,16x1",
        "prelu/int16/1x16,1x16",
        # These pass only if the library fills the width-1 operand's poisoned border.
        "prelu/int16/2x16,2x1",
        "arithmetic_add/int16/3x1,3x17/overflow=saturate/out_dtype=int16/data=edges",
        # 129 vectors do not fill the library's work-groups evenly.
        "prelu/int16/2064,2064",
        "strided_slice/int16/3x4x5/0:0:1+new,-1:0:1+shrink,0:0:1+ellipsis,4:0:-1+end",
    ]
    run = sweep("--backend=acl,target=opencl", *named(cases))
    assert run.counts() == {"pass": len(cases)}, run.output
    assert run.results["backends"]["acl,target=opencl"]["ran_on"] == {"opencl": len(cases)}


@built
def test_opencl_differs_from_neon_as_documented(sweep):
    quantized = (
        "quantized_prelu/uint8/129,129/x_scale=1:2/x_offset=128/slope_scale=1:64/slope_offset=128"
        "/out_scale=1/out_offset=127"
    )
    floors = "pixelwise_mul/int16/3x37,3x37/scale=1:2/overflow=wrap/rounding=to_zero"
    run = sweep("--backend=acl,target=opencl", KNOWN, *named([quantized, floors]))
    assert (run.status, run.verdicts, run.counts()["pass"]) == (0, {floors: "wrong-value"}, 1), run.output
    assert trace(run.results) == ({"pixelwise_mul": 1}, [])


@built
def test_every_lowering_runs_on_neon(sweep):
    cases = [
        *(
            f"{op}/float32/2x1x3,5x3"
            for op in ("add", "sub", "mul", "div", "pow", "min", "max", "squared_diff")
        ),
        *(f"{op}/int16/2x1,2x19" for op in ("equal", "greater", "less")),
        *(f"bitwise_{op}/uint8/3x19,1x3x19" for op in ("and", "or", "xor")),
        "where/int8/3x3,3x3,3x3",
        "where/int8/3x1,3x3,3x3",
        "prelu/int16/16x1,16x1",
        "arithmetic_add/uint8/3x17,1x17/overflow=saturate/out_dtype=int16",
        "pixelwise_mul/uint8,int16/19,19/scale=1:8/overflow=saturate/rounding=to_zero",
        "quantized_prelu/uint8/5x3,3/x_scale=1/x_offset=100/slope_scale=1:2/slope_offset=128/out_scale=32/out_offset=10",
        "laplacian_reconstruct/int16/2x3,2x3,4x6,8x12/data=edges",
        "strided_slice/int8/1x4x5/0:0:1+ellipsis,0:0:1+new,-2:0:1+shrink,3:0:-2+end",
    ]
    run = sweep("--backend=acl", *named(cases))
    assert run.counts() == {"pass": len(cases)}, run.output
    assert run.results["backends"]["acl"]["description"]["version"] == "20.08"


@built
def test_what_is_unsupported_has_a_reason(sweep):
    reasons = {
        "add/int64/3,3": "validate says: ITensor data type S64",
        "pixelwise_mul/int16/3,3/scale=1:2/overflow=wrap/rounding=nearest_up": "says: rounding_policy",
        # Passed on as it is, this condition would pick rows instead of columns.
        "where/int8/3,3x3,3x3": "validate says: is_same_rank",
        "add/float32/0x3,3": "a tensor of size 0",
        "strided_slice/int8/4/0:max64:1": "32-bit",
        "bitwise_or/uint8/3,1": "do not broadcast",
    }
    run = sweep("--backend=acl", *named(reasons))
    assert run.counts() == {"unsupported": len(reasons)}
    given = "\n".join(run.results["backends"]["acl"]["reasons"]["unsupported"])
    assert [reason for reason in reasons.values() if reason not in given] == []


@built
def test_the_sweep_finds_the_int16_multiply_fault_unaided(sweep):
    run = sweep("--backend=acl", "--depth=quick", "--op=mul", "--dtype=int16")
    assert run.status == 1
    for failure in run.failures:
        a_inner, b_inner = ([1, *shape][-1] for shape in failure["shapes"])
        assert a_inner != b_inner
    finding = run.results["findings"][0]
    done = subprocess.run(
        [sys.executable, run.folder / finding["reproducer"]], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "AssertionError: wrong values" in done.stderr


@built
def test_a_read_past_an_input_meets_poison():
    case = parse_case("pixelwise_mul/int16/3,1/scale=1/overflow=wrap/rounding=to_zero")
    with library("neon") as run:
        output = run(case, [np.array([2, 3, 4], np.int16), np.array([10], np.int16)])
    assert output.view(np.uint16).tolist() == [20, 3 * 0xA5A5 % 2**16, 4 * 0xA5A5 % 2**16]


@built
def test_each_wrong_output_is_what_its_known_cause_predicts(sweep):
    ops = ["mul", "pixelwise_mul", "pow", "min", "max", "quantized_prelu", "strided_slice"]
    explained, unexplained = trace(
        sweep("--backend=acl", "--depth=quick", KNOWN, *(f"--op={op}" for op in ops)).results
    )
    assert unexplained == []
    assert set(explained) == set(ops)


@pytest.mark.parametrize(
    ("backend", "status", "message"),
    [("acl", 1, "run `make acl`"), ("acl,target=neo", 4, "'neon'"), ("acl,targte=neon", 4, "target")],
)
def test_a_missing_driver_or_a_bad_option_is_named(tmp_path, backend, status, message):
    command = [*OPSWEEP, "run", f"--backend={backend}", "--case=add/int16/3,3"]
    run = run_command(command, tmp_path, env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)})
    assert run.status == status
    assert message in run.output


def test_the_build_names_the_system_that_it_needs(monkeypatch):
    ubuntu = {"ID": "ubuntu", "VERSION_ID": "24.04", "PRETTY_NAME": "Ubuntu 24.04"}
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: ubuntu)
    with pytest.raises(build.BuildError, match=r"Debian 12.*Ubuntu 24\.04"):
        build.build()
