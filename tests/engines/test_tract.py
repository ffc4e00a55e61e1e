from importlib.metadata import version

import pytest
import reproducers

from support import ROOT, need

KNOWN = f"--known-failures={ROOT / 'known-failures/tract.toml'}"
EMPTY_SLICE, HUGE_STRIDE = "strided_slice/float32/5/1:0:8", "strided_slice/float32/5/-2:0:min64"


@pytest.fixture(autouse=True)
def _installed():
    need("tract")
    need("onnx")


def test_variants_run_and_bfloat16_is_unsupported(sweep):
    passing = [
        "sub/float32/2x3,3/constants=0",
        "sub/float32/2x3,3/constants=0,1",
        "sub/float32/1x5,3x5/after=3x1,1x1",
        "sub/float16/scalar,scalar",
        "where/int64/2x3,3,2x1",
        "strided_slice/int8/4x5/1:3:1,4:0:-2/axes=negative",
    ]
    refused = ["add/bfloat16/3,3", "cast/float32/3/to=bfloat16"]
    run = sweep("--backend=tract", *(f"--case={each}" for each in (*passing, *refused)))
    assert run.status == 0, run.output
    assert run.counts() == {"pass": len(passing), "unsupported": len(refused)}
    assert run.results["backends"]["tract"]["description"]["version"] == version("tract")


def test_generated_cases_find_the_slice_that_does_not_load_and_the_one_that_aborts(sweep):
    run = sweep("--backend=tract", "--depth=quick", "--family=slice_bounds", "--dtype=float32", KNOWN)
    assert run.status == 0, run.output
    assert run.verdicts[EMPTY_SLICE] == "error"
    assert run.verdicts[HUGE_STRIDE] == "crash"


def test_an_error_has_no_backtrace_and_an_abort_leaves_no_file(sweep, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("RUST_BACKTRACE", "1")
    run = sweep("--backend=tract", f"--case={EMPTY_SLICE}", f"--case={HUGE_STRIDE}")
    [message] = [each["message"] for each in run.failures if each["verdict"] == "error"]
    assert "`start <= end`" in message
    assert "backtrace" not in message
    assert run.verdicts[HUGE_STRIDE] == "crash"
    assert not list(scratch.iterdir())


def test_reproducers_of_right_cases_pass(tmp_path):
    cases = [
        *reproducers.FLOAT32_CASES,
        *reproducers.TYPED_CASES,
        *reproducers.NEWER_CASES,
        *reproducers.SEVERAL_AND_OPTIONAL,
        *reproducers.CONSTANTS,
        *reproducers.RERUNS,
        *reproducers.AXES,
    ]
    reproducers.check_scripts_pass("tract", cases, tmp_path)


def test_the_reproducer_of_a_finding_fails(sweep):
    script = reproducers.script_of_finding(sweep, "tract", "strided_slice/float32/5/1:min64:1")
    reproducers.check_script_fails(script, "wrong shape")
