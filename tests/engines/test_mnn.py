from importlib.metadata import version

import pytest
import reproducers

from support import ROOT, need

KNOWN = f"--known-failures={ROOT / 'known-failures/mnn.toml'}"
WRAPPED_START, BROADCAST_WHERE = "strided_slice/float32/2/-7:1:2", "where/float32/scalar,2x2,2x1"
HARMFUL = "strided_slice/float32/4x3x5x4/1:3:1,1:0:-1"


@pytest.fixture(autouse=True)
def _installed():
    need("MNN")
    need("onnx")


def test_variants_run_and_types_without_tensors_are_unsupported(sweep):
    passing = [
        "sub/float32/2x3,3/constants=0",
        "sub/int32/1x5,3x5/after=3x1,1x1",
        "equal/int32/2x3,3",
        "gather/float32,int64/4x5,3",
        "strided_slice/float32/4x5/1:3:1,1:5:2/axes=negative",
    ]
    refused = ["add/float16/3,3", "cast/float32/3/to=float64"]
    run = sweep("--backend=mnn", *(f"--case={each}" for each in (*passing, *refused)))
    assert run.counts() == {"pass": len(passing), "unsupported": len(refused)}, run.output
    assert run.results["backends"]["mnn"]["description"]["version"] == version("mnn")


def test_a_start_before_the_axis_and_a_broadcast_where_are_wrong(sweep):
    run = sweep("--backend=mnn", f"--case={WRAPPED_START}", f"--case={BROADCAST_WHERE}")
    assert run.verdicts == {WRAPPED_START: "wrong-value", BROADCAST_WHERE: "wrong-value"}


def test_the_slice_that_harms_the_heap_is_blamed_and_can_be_excused(sweep):
    cases = [f"--case={HARMFUL}", *(f"--case=sub/float32/{extent},1" for extent in range(2, 30))]
    assert list(sweep("--backend=mnn", *cases).verdicts) == [HARMFUL]
    run = sweep("--backend=mnn", *cases, KNOWN)
    assert run.status == 0, run.output


def test_the_converter_keeps_its_scratch_file_out_of_the_users_folder(sweep, tmp_path):
    of_another_process = tmp_path / ".__convert_external_data.bin"
    of_another_process.write_text("weights")
    assert sweep("--backend=mnn", "--case=sub/float32/2x3,3/constants=0").status == 0
    assert of_another_process.read_text() == "weights"


def test_reproducers_of_right_cases_pass(tmp_path):
    cases = ["add/float32/2x3,3", "equal/int32/2x3,3/constants=1", "transpose/float32/2x3x4/perm=2,0,1"]
    reproducers.check_scripts_pass("mnn", cases, tmp_path)


def test_the_reproducer_of_a_finding_fails(sweep):
    reproducers.check_script_fails(reproducers.script_of_finding(sweep, "mnn", WRAPPED_START), "wrong values")
