from contextlib import closing
from functools import partial
from glob import glob
from importlib.metadata import version

import numpy as np
import pytest
from reproducers import check_script_fails, script_of_finding

from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.specs import Spec
from opsweep.sweep import running
from opsweep.sweep.settings import Settings
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.parse import parse_case
from support import ROOT, need

KNOWN = f"--known-failures={ROOT / 'known-failures/ncnn.toml'}"
VULKAN = "ncnn,target=vulkan"

ON_BOTH_TARGETS = [
    # ncnn would align this vector with the first axis.
    "sub/float32/3x3,3",
    "sub/float32/5x2,2",
    "sub/float32/2x3x4x5,3x1x5/constants=0",
    "sub/float32/2x3x5,scalar/constants=0,1",
    "sub/float32/1x5,3x5/after=3x1,1x1",
    "sub/float32/2x3x2x4x5,4x1",
    "max/bfloat16/3x1,1x9",
    "squared_diff/float32/3x1,1x9",
    "prelu/float32/3x3x3,3x1x1",
    "prelu/float32/3x5,3x1/after=3x1,3x1",
    "prelu/float32/2x3x2x4x3,1x3x1x1x1/constants=1",
    "chain/float32/2x3x4x5,scalar,scalar/mul/sub/constants=1,2",
    "strided_slice/float32/4x5/1:3:1,-4:0:1+end/axes=negative",
    "strided_slice/float16/4x5/1:3:1,-4:0:1+end/axes=permuted",
    "transpose/float32/2x3x4x5/perm=2,0,3,1",
    "transpose/int32/3x67/data=edges",
    "split/float32/2x3x4/axis=2/split=1,3/output=1",
    "reduce_sum/float32/2x3x4/axes=1/keepdims=0",
    "reduce_sum/bfloat16/2x3x5/axes=1/keepdims=0/data=fractions",
    "clip/float32/3x5,scalar/inputs=x,max",
    "cast/float16/67/to=float32",
    "sign/float32/65x3",
    "depth_to_space/float32/1x18x2x3/blocksize=3/mode=crd",
    "space_to_depth/float32/1x2x4x6/blocksize=2",
    "flatten/float32/3x17/axis=0",
    "batch_normalization/float32/1x3x17,3,3,3,3",
    "instance_normalization/float32/1x7x8x8,7,7/epsilon=0.5",
    "layer_normalization/float32/2x3x4,4,4",
]
# Each with the first of its layers that has no shader.
ON_THE_CPU_ONLY = {
    "strided_slice/float32/4x5/0:0:1+begin+end,3:0:-1": "Flip",
    "strided_slice/float32/3x4x5/0:0:1+new,0:0:1+ellipsis,-1:0:1+shrink": "Squeeze",
    "gather/float32,int32/4x5,3": "Embed",
}


@pytest.fixture(autouse=True)
def _installed():
    need("ncnn")


@pytest.fixture
def _vulkan_device():
    if not glob("/usr/share/vulkan/icd.d/*.json"):
        pytest.skip("there is no Vulkan driver")


def options_for(cases):
    return [f"--case={case}" for case in cases]


def test_every_lowering_runs_on_the_cpu(sweep):
    cases = [*ON_BOTH_TARGETS, *ON_THE_CPU_ONLY, "strided_slice/uint16/16x5/1:9:1"]
    run = sweep("--backend=ncnn", *options_for(cases))
    assert run.status == 0, run.output
    backend = run.results["backends"]["ncnn"]
    assert backend["description"]["version"] == version("ncnn")
    assert backend["counts"] == {"pass": len(cases)}
    assert backend["ran_on"] == {"CPU": len(cases)}


def test_layers_take_a_batch_axis_integers_and_empty_inputs_where_they_can(sweep):
    cases = [
        "concat/float32/2x3x3x2x2,2x3x3x2x2/axis=1",
        "squeeze/float32/2x1x3x1x2/axes=3",
        "matmul/float32/2x1x5x3x3,1x3x3",
        "concat/int32/2x3,2x2/axis=1",
        "relu/int8/1027",
        "cumsum/bfloat16/2x4x5/axis=1/data=fractions",
        "softplus/bfloat16/67",
        "pad/float32/0x3/pads=1,2,2,1",
    ]
    run = sweep("--backend=ncnn", *options_for(cases))
    assert run.results["backends"]["ncnn"]["counts"] == {"pass": len(cases)}, run.output


@pytest.mark.usefixtures("_vulkan_device")
def test_on_vulkan_a_case_passes_only_if_all_of_its_layers_are_shaders(sweep):
    run = sweep(f"--backend={VULKAN}", *options_for([*ON_BOTH_TARGETS, *ON_THE_CPU_ONLY]))
    backend = run.results["backends"][VULKAN]
    assert backend["counts"] == {"pass": len(ON_BOTH_TARGETS), "fallback": len(ON_THE_CPU_ONLY)}, run.output
    assert backend["ran_on"] == {"Vulkan": len(ON_BOTH_TARGETS)}
    assert {failure["case"]: failure["message"] for failure in run.failures} == {
        case: f"ncnn gave {layer} a CPU layer" for case, layer in ON_THE_CPU_ONLY.items()
    }


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("add/int32/3,3", "element types"),
        ("add/float16/3,3", "BinaryOp has no float16 path"),
        ("less/float32/3,3", "no less"),
        ("add/float32/1x1x1x1x1x3,3", "rank 1 to 4"),
        ("add/float32/scalar,scalar", "rank 1 to 4"),
        ("add/float32/2x1x1x1x3,3/constants=0", "MemoryData has no batch axis"),
        ("add/float32/0,1", "empty"),
        ("prelu/float32/3x3,3", "first axis"),
        ("prelu/float32/3x5,1x1/after=3x5,3x1", "weights cannot change"),
        ("strided_slice/float32/5/0:4:2", "no stride"),
        ("strided_slice/float32/5/0:max64:1", "32 bits"),
        ("strided_slice/float32/5/1:4:1/bounds=runtime", "constants"),
        ("strided_slice/float32/2x2x2x2x2/1:2:1", "cannot reach the batch axis"),
        ("concat/float32/2x2x2x2x2,1x2x2x2x2/axis=0", "cannot reach the batch axis"),
        ("concat/float16/5,2/axis=0/constants=0", "MemoryData gives float32"),
        ("strided_slice/float16/5/3:0:-1", "Flip moves only 32-bit"),
    ],
)
def test_what_the_layers_cannot_say_is_unsupported(case, reason):
    from opsweep import Unsupported
    from opsweep.backends.engines.ncnn import Ncnn

    with pytest.raises(Unsupported, match=reason):
        Ncnn().check(parse_case(case))


@pytest.mark.parametrize(
    ("shapes", "fed"),
    [
        ("5x2,2", [(5, 2), (2,)]),
        ("2x3x4,1x1", [(2, 3, 4), (1, 1)]),
        ("2x2,2", [(2, 2), (1, 2)]),
        ("2x3x4,3x4", [(2, 3, 4), (1, 3, 4)]),
    ],
)
def test_ranks_are_padded_only_where_ncnn_would_mean_something_else(shapes, fed):
    from opsweep.backends.engines.ncnn_lowering import NcnnModel

    case = parse_case(f"add/float32/{shapes}")
    model = NcnnModel([(case, [np.zeros(shape, np.float32) for shape in case.shapes])])
    assert [values.shape for values in model.feeds.values()] == fed


def test_pow_of_a_negative_base_is_passed_on_and_reported(sweep):
    from opsweep.backends.engines.ncnn import Ncnn

    inputs = [np.full(5, -2, np.float32), np.full(1, 2, np.float32)]
    assert Ncnn().run(parse_case("pow/float32/5,1"), inputs).output[0] > 1e38

    options = ("--backend=ncnn", "--depth=quick", "--family=values", "--op=pow", "--dtype=float32")
    plain, known = sweep(*options), sweep(*options, KNOWN)
    assert (plain.status, known.status) == (1, 0), known.output
    assert any("got 2.406" in failure["message"] for failure in plain.failures)


def test_a_group_that_is_refused_whole_needs_no_inputs(monkeypatch):
    selection = Selection("quick", ("add",), ("int8", "float32"), ("vector_tails",))
    refused, accepted = plan_groups(selection)
    with closing(RunningBackends(60, in_process=False)) as backends:
        backends.enlist([Spec("ncnn")])
        run = partial(running.run_group, backend=backends.backends["ncnn"], settings=Settings(selection))
        assert run(accepted)["counts"] == {"pass": len(accepted.configurations)}
        monkeypatch.delattr(running, "batch_for")
        assert run(refused)["reasons"] == [
            ("unsupported", "BinaryOp has no int8 path here", len(refused.configurations))
        ]


ON_THE_OTHER_TARGET = """
from opsweep.backends.engines.ncnn import Ncnn

class Other(Ncnn):
    def _options(self, model):
        return {**super()._options(model), "vulkan": not self._vulkan}
"""


@pytest.mark.usefixtures("_vulkan_device")
@pytest.mark.parametrize(
    ("target", "message"),
    [("cpu", "ncnn gave BinaryOp a Vulkan layer"), ("vulkan", "ncnn loaded it for the CPU")],
)
def test_a_network_that_ncnn_loads_for_the_other_target_is_a_fallback(sweep, tmp_path, target, message):
    (tmp_path / "other.py").write_text(ON_THE_OTHER_TARGET)
    run = sweep(f"--backend=other.py:Other,target={target}", "--case=add/float32/3,3")
    assert [(each["verdict"], each["message"]) for each in run.failures] == [("fallback", message)], (
        run.output
    )


def test_vulkan_without_a_driver_stops_the_run(sweep, tmp_path, monkeypatch):
    for name in ("VK_ICD_FILENAMES", "VK_DRIVER_FILES"):
        monkeypatch.setenv(name, str(tmp_path / "missing.json"))
    run = sweep(f"--backend={VULKAN}", "--case=add/float32/3,3")
    assert run.status != 0
    assert "ncnn finds no Vulkan device" in run.output


@pytest.mark.usefixtures("_vulkan_device")
def test_a_fault_of_the_vulkan_path_has_a_script_that_shows_it(sweep):
    check_script_fails(script_of_finding(sweep, VULKAN, "sub/float32/1x1,1x3x1"), "wrong values")


@pytest.mark.usefixtures("_vulkan_device")
def test_two_faults_of_average_pool_on_vulkan_are_told_apart_with_five_failures(sweep):
    findings = sweep(f"--backend={VULKAN}", "--op=average_pool", "--depth=quick").results["findings"]
    same, overhanging = (each["trigger"] for each in findings if each["verdict"] == "wrong-value")
    assert all(each in same for each in ("the padding does not count", "the padding is SAME", ": 4 of 5"))
    assert "the last window overhangs the padding" in overhanging
