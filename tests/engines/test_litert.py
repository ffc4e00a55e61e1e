from importlib.metadata import version

import pytest

from support import ROOT, need

KNOWN = f"--known-failures={ROOT / 'known-failures' / 'litert.toml'}"
ENDS_AT_ZERO = "strided_slice/float32/4/1:0:1"
LOSES_A_NEW_AXIS = "strided_slice/float32/4x3/0:0:2+begin+end,0:0:-2+begin+end,0:0:1+ellipsis,0:0:1+new"


@pytest.fixture(autouse=True)
def _litert():
    for module in ("ai_edge_litert", "flatbuffers", "tflite"):
        need(module)


def cases(*ids):
    return [f"--case={each}" for each in ids]


def test_the_report_names_the_version_and_what_ran_each_case(sweep):
    run = sweep(
        "--backend=litert",
        "--backend=litert,delegate=off",
        *cases("add/float32/2x3,3", "add/int32/2x3,3", "chain/float32/2x3,3,scalar/pow/mul"),
        *cases("chain/float32/2x3,3,scalar/add/mul"),
    )
    assert run.status == 0, run.output
    on, off = (run.results["backends"][label] for label in ("litert", "litert,delegate=off"))
    assert on["description"]["version"] == version("ai-edge-litert")
    assert on["ran_on"] == {"XNNPACK": 2, "built-in kernels": 1, "built-in kernels and XNNPACK": 1}
    assert off["ran_on"] == {"built-in kernels": 4}


def test_a_wrong_option_value_is_bad_usage(sweep):
    run = sweep("--backend=litert,delegate=gpu", *cases("add/float32/3,3"))
    assert run.status == 4
    assert "delegate" in run.output


def test_variants_masks_and_quantised_types_pass(sweep):
    ids = (
        "sub/float32/2x3,3/constants=0",
        "sub/float32/2x3,3/constants=0,1",
        "sub/float32/4x9,4x1/after=3x5,1x5",
        "strided_slice/float32/5/1:4:2/bounds=runtime",
        "strided_slice/int64/3x5x4/0:0:1+new,-1:0:1+shrink,0:0:1+ellipsis,0:0:-1+begin+end",
        "sub/int16/2x3,3",
        "mul/int8/2x3,3",
        "greater/uint8/2x3,3",
        "transpose/int8/2x3x4/perm=2,0,1",
        "gather/float32,int64/3x4,2/axis=-1",
        "reduce_sum/int16/2x3x4/axes=0,-1/keepdims=0",
        "reduce_sum/float32/2x3x4/axes=1/params=fed",
        "cast/float32/5/to=int8",
        "split/float32/2x3x4/axis=2/split=1,3/output=1",
    )
    run = sweep("--backend=litert", *cases(*ids))
    assert run.counts() == {"pass": len(ids)}, run.output


def test_what_litert_lacks_is_unsupported(sweep):
    lacking = ("bitwise_and/int32/3,3", "add/float64/3,3", "strided_slice/float32/5/0:max64:1")
    lacking += ("cast/int8/3/to=uint64", "gather/float32,int64/3,2/data=negative")
    run = sweep("--backend=litert", *cases("add/float32/3,3", *lacking))
    assert run.counts() == {"pass": 1, "unsupported": len(lacking)}


def test_only_xnnpack_takes_an_end_of_zero_for_the_whole_axis(sweep):
    run = sweep("--backend=litert", "--backend=litert,delegate=off", *cases(ENDS_AT_ZERO))
    [failure] = run.failures
    assert (failure["backend"], failure["verdict"]) == ("litert", "wrong-shape")
    assert "expected shape (0,), got (3,)" in failure["message"]


def test_a_shape_of_garbage_is_a_known_failure_and_spoils_no_neighbour(sweep):
    run = sweep("--backend=litert", KNOWN, *cases(LOSES_A_NEW_AXIS, "strided_slice/float32/4x3/1:3:1"))
    assert run.status == 0, run.output
    assert list(run.verdicts) == [LOSES_A_NEW_AXIS]
    assert run.counts()["pass"] == 1


def test_memory_is_bounded_only_while_a_model_runs():
    from opsweep.backends.engines.runners.litert import memory_bounded

    with memory_bounded(16 << 20), pytest.raises(MemoryError):
        bytes(1 << 30)
    assert len(bytes(1 << 30)) == 1 << 30
