from contextlib import closing
from functools import partial
from importlib.metadata import version

import numpy as np
import pytest

from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.specs import Spec
from opsweep.sweep import running
from opsweep.sweep.settings import Settings
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.parse import parse_case
from support import ROOT, need

KNOWN = f"--known-failures={ROOT / 'known-failures/ncnn.toml'}"


@pytest.fixture(autouse=True)
def _installed():
    need("ncnn")


def test_every_lowering_runs_on_the_cpu(sweep):
    cases = [
        # ncnn would align this vector with the first axis.
        "sub/float32/3x3,3",
        "sub/float32/2x3x4x5,3x1x5/constants=0",
        "sub/float32/2x3x5,scalar/constants=0,1",
        "sub/float32/1x5,3x5/after=3x1,1x1",
        "squared_diff/float32/3x1,1x9",
        "prelu/float32/3x3x3,3x1x1",
        "chain/float32/2x3x4x5,scalar,scalar/mul/sub/constants=1,2",
        "strided_slice/float32/4x5/1:3:1,-4:0:1+end/axes=negative",
        "strided_slice/float32/4x5/1:3:1,-4:0:1+end/axes=permuted",
        "strided_slice/float32/3x4x5/0:0:1+new,0:0:1+ellipsis,-1:0:1+shrink",
    ]
    run = sweep("--backend=ncnn", *(f"--case={case}" for case in cases))
    assert run.status == 0, run.output
    backend = run.results["backends"]["ncnn"]
    assert backend["description"]["version"] == version("ncnn")
    assert backend["counts"] == {"pass": len(cases)}
    assert backend["ran_on"] == {"CPU": len(cases)}


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("add/int32/3,3", "float32"),
        ("less/float32/3,3", "no less"),
        ("add/float32/1x1x1x1x3,3", "rank 1 to 4"),
        ("add/float32/scalar,scalar", "rank 1 to 4"),
        ("add/float32/0,1", "empty"),
        ("prelu/float32/3x3,3", "first axis"),
        ("strided_slice/float32/5/0:4:2", "no stride"),
        ("strided_slice/float32/5/0:max64:1", "32 bits"),
        ("strided_slice/float32/5/1:4:1/bounds=runtime", "constants"),
    ],
)
def test_what_the_layers_cannot_say_is_unsupported(case, reason):
    from opsweep import Unsupported
    from opsweep.backends.engines.ncnn import Ncnn

    with pytest.raises(Unsupported, match=reason):
        Ncnn().check(parse_case(case))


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
            ("unsupported", "ncnn's layers take float32", len(refused.configurations))
        ]


ON_VULKAN = """
import ncnn
from opsweep.backends.engines import ncnn as adapter

class OnVulkan(adapter.Ncnn):
    def __init__(self):
        assert ncnn.get_gpu_count(), "no Vulkan device"
        adapter.runner.setattr = lambda options, name, value: setattr(options, "use_vulkan_compute", True)
"""


def test_a_network_that_ncnn_loads_for_vulkan_is_a_fallback(sweep, tmp_path):
    (tmp_path / "vulkan.py").write_text(ON_VULKAN)
    run = sweep("--backend=vulkan.py:OnVulkan", "--case=add/float32/3,3")
    if "no Vulkan device" in run.output:
        pytest.skip("there is no Vulkan device")
    assert run.counts() == {"fallback": 1}
