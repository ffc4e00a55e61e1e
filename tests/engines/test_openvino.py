import os
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

from opsweep import Fallback
from opsweep_cases.parse import parse_case
from support import ROOT, need

KNOWN = f"--known-failures={ROOT / 'known-failures/openvino.toml'}"
ADD = "add/float32/2x3,3"


@pytest.fixture(autouse=True)
def _installed():
    need("openvino")


@pytest.mark.parametrize("route", ["native", "onnx"])
def test_variants_and_conventions_hold_on_the_cpu(sweep, route):
    cases = [
        "sub/float32/2x3,3/constants=0",
        "sub/float32/2x3,3/constants=0,1",
        "sub/float32/1x5,3x5/after=3x1,1x1",
        "sub/float32/0x3,scalar",
        "div/int32/3x17,17",
        "max/bfloat16/2x3,3",
        "chain/float32/3x1,1x9,2x1x1/mul/sub",
        "strided_slice/float32/5/1:4:2/bounds=runtime",
        "strided_slice/float32/5/-9:0:-1+end",
        "strided_slice/int8/3x4x5/1:2:1+begin,0:0:1+ellipsis,-1:0:1+shrink",
    ]
    run = sweep(f"--backend=openvino,route={route}", *(f"--case={case}" for case in cases))
    assert run.status == 0, run.output
    [backend] = run.results["backends"].values()
    assert backend["description"]["version"].startswith(f"{version('openvino')}-")
    assert backend["counts"] == {"pass": len(cases)}
    assert backend["ran_on"] == {"CPU": len(cases) - 1, "constant folding": 1}


def test_the_vector_level_is_the_one_that_its_kernels_use(sweep):
    """Only AVX2's Greater gets NaN right, and a rule selects by that."""
    for cap, level, failures in (("AVX2", "avx2", 0), ("SSE41", "sse", 1)):
        env = {**os.environ, "ONEDNN_MAX_CPU_ISA": cap}
        run = sweep("--backend=openvino", KNOWN, "--case=greater/float32/17,scalar/data=special", env=env)
        backend = run.results["backends"]["openvino"]
        assert (run.status, backend["description"]["vector_level"], backend["known"]) == (0, level, failures)


def test_the_native_route_loads_neither_onnx_nor_telemetry_and_leaves_home_alone(tmp_path):
    program = (
        "import sys; from opsweep.backends.engines.openvino import OpenVINO; OpenVINO()\n"
        "print([name for name in ('onnx', 'openvino_telemetry') if sys.modules.get(name)])"
    )
    # Telemetry turns itself off where CI is set, which would prove nothing.
    env = {**os.environ, "HOME": str(tmp_path), "CI": ""}
    assert subprocess.check_output([sys.executable, "-c", program], env=env, text=True) == "[]\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("option", ["target=AUTO", "route=tflite"])
def test_an_unknown_option_value_is_bad_usage(sweep, option):
    run = sweep(f"--backend=openvino,{option}", f"--case={ADD}")
    assert run.status == 4
    assert option.partition("=")[2] in run.output


def test_a_missing_gpu_is_an_error(sweep, tmp_path):
    env = {**os.environ, "OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    run = sweep("--backend=openvino,target=GPU", f"--case={ADD}", env=env)
    assert run.status != 0
    assert "OpenVINO finds no GPU device" in run.output


def test_a_model_that_runs_on_another_device_is_a_fallback():
    from opsweep.backends.engines.openvino import OpenVINO

    # The option refuses this name, because OpenVINO then picks the device itself.
    backend = OpenVINO()
    backend._target, backend._config = "AUTO:CPU", {}
    case = parse_case(ADD)
    with pytest.raises(Fallback, match="ran it on CPU"):
        backend.run(case, [np.ones(shape, np.float32) for shape in case.shapes])


@pytest.mark.parametrize(
    ("options", "part_of_id"),
    [
        (("--family=slice_masks", "--dtype=int32"), "+shrink"),
        (("--family=values", "--op=add", "--dtype=int64"), "data=edges"),
    ],
    ids=["shrink beside a new axis", "int64 in 32 bits"],
)
def test_generated_cases_report_the_faults_of_this_release(sweep, options, part_of_id):
    run = sweep("--backend=openvino", "--depth=quick", *options, KNOWN)
    assert run.status == 0, run.output
    assert any(part_of_id in case and verdict == "wrong-value" for case, verdict in run.verdicts.items())


def ones_for(cases):
    return [[np.ones(shape, np.float32) for shape in case.shapes] for case in cases]


@pytest.mark.parametrize(
    ("message", "is_sticky"),
    [("[GPU] clWaitForEvents, error code: -9999", True), ("[GPU] clBuildProgram, error code: -11", False)],
)
def test_openvino_is_left_alone_after_a_device_fault(monkeypatch, message, is_sticky):
    from opsweep.backends.engines import openvino

    def fail(runner, feeds):
        raise RuntimeError(message)

    backend, cases = openvino.OpenVINO(), [parse_case(ADD)]
    with monkeypatch.context() as patch:
        patch.setattr(openvino.runner.Runner, "__call__", fail)
        [first] = backend.run_batch(cases, ones_for(cases))
    [second] = backend.run_batch(cases, ones_for(cases))
    assert str(first) == message
    assert isinstance(second, RuntimeError) == is_sticky


@pytest.mark.parametrize(("target", "sizes"), [("CPU", [3]), ("GPU", [2, 1])])
def test_rank_7_gets_a_model_of_its_own_on_the_gpu(target, sizes):
    from opsweep.backends.engines.openvino import OpenVINO

    backend, models = OpenVINO(), []
    backend._target = target
    backend.run_model = lambda jobs: models.append(len(jobs)) or [case.id for case, _ in jobs]
    ids = [ADD, "add/float32/1x1x1x1x1x1x2,2", "add/float32/1x1x1x1x1x2,2"]
    cases = list(map(parse_case, ids))
    assert list(backend.run_batch(cases, ones_for(cases))) == ids
    assert models == sizes
