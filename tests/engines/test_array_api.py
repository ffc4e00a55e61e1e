import re
import sys
from importlib.metadata import version

import numpy as np
import pytest

from opsweep.backend import Unsupported
from opsweep.backends.array_api_unspecified import refuse_unspecified
from opsweep_cases.parse import parse_case
from support import ROOT, need, run_command

KNOWN = f"--known-failures={ROOT / 'known-failures/array-api.toml'}"
STRICT = "array-api,module=array_api_strict"
MLX = "array-api,module=mlx.core"
ADD = "--case=add/float32/2x3,3"
INT64 = np.iinfo("int64")


def reasons(run):
    [backend] = run.results["backends"].values()
    return backend["reasons"]["unsupported"]


def refusal(case_id, *values):
    """What the standard leaves open in this case, or None."""
    case = parse_case(case_id)
    values = values or [np.zeros(shape) for shape in case.shapes]
    try:
        refuse_unspecified(case, list(map(np.array, values, case.dtypes)))
    except Unsupported as error:
        return str(error).removeprefix("the array API standard does not specify ")
    return None


@pytest.mark.parametrize("options", ["", ",unspecified=run"])
def test_numpy_passes_the_quick_depth(sweep, options):
    run = sweep(f"--backend=array-api,module=numpy{options}", "--depth=quick")
    assert run.status == 0, run.output
    assert run.counts()["pass"] > 3000
    assert any("does not specify integer overflow" in reason for reason in reasons(run)) == (not options)


def test_the_strict_library_fails_only_on_the_end_that_it_wrongly_refuses(sweep):
    need("array_api_strict")
    run = sweep(f"--backend={STRICT},target=device1", "--depth=quick", KNOWN)
    assert run.status == 0, run.output
    [backend] = run.results["backends"].values()
    assert backend["description"]["version"] == version("array_api_strict")
    assert backend["ran_on"] == {"array_api_strict.Device('device1')": run.counts()["pass"]}
    assert run.counts()["pass"] > 3000
    for failure in run.failures:
        stop, size = re.search(r"stop=(-\d+).* size (\d+)", failure["message"]).groups()
        assert int(stop) == -int(size) - 1


def test_a_dtype_that_the_device_or_the_standard_lacks_is_unsupported(sweep):
    need("array_api_strict")
    cases = [f"--case=add/{dtype}/3,3" for dtype in ("float16", "float32", "float64")]
    run = sweep(f"--backend={STRICT},target=no_float64", *cases, "--case=cast/float32/3/to=float64")
    assert run.counts() == {"pass": 1, "unsupported": 3}
    assert reasons(run) == {
        "the array API standard has no float16": 1,
        "array_api_strict lists no float64 for this device": 2,
    }


@pytest.mark.parametrize(
    ("inside", "outside"),
    [
        ("5/-5:5:1", "5/-6:5:1"),
        ("5/5:-5:1", "5/6:-5:1"),
        ("5/0:5:max64", "5/0:6:1"),
        ("5/0:-5:1", "5/0:-6:1"),
        ("5/4:-6:-1", "5/4:-7:-1"),
        ("5/4:4:-1", "5/4:5:-1"),
        ("5/-5:0:-1", "5/5:0:-1"),
        ("5/9:9:1+begin+end", "5/9:9:1+begin"),
        ("0/0:-1:-1", "0/0:1:1"),
        ("2x5/0:9:1+ellipsis,0:9:1+new,0:5:1", "2x5/0:9:1+new,0:5:1"),
    ],
)
def test_slice_bounds_are_refused_just_past_the_ranges_of_the_standard(inside, outside):
    assert refusal(f"strided_slice/int8/{inside}") is None
    assert refusal(f"strided_slice/int8/{outside}") == "a slice bound outside its axis"


@pytest.mark.parametrize(
    ("case_id", "specified", "unspecified", "matter"),
    [
        ("add/int8/2,scalar", ([1, 126], 1), ([1, 127], 1), "overflow"),
        ("add/int64/1,1", ([INT64.max - 1], [1]), ([INT64.max], [1]), "overflow"),
        ("add/int8/2,2", ([127, 0], [0, 127]), ([127, 0], [1, 127]), "overflow"),
        ("sub/uint8/1,1", ([3], [3]), ([3], [4]), "overflow"),
        ("mul/int64/1,1", ([2**62], [-2]), ([2**62], [2]), "overflow"),
        ("div/int8/1,1", ([-127], [-1]), ([-128], [-1]), "overflow"),
        ("squared_diff/uint8/1,1", ([4], [3]), ([3], [4]), "overflow"),
        ("squared_diff/int8/1,1", ([0], [11]), ([0], [12]), "overflow"),
        ("prelu/int8/1,1", ([100], [2]), ([-100], [2]), "overflow"),
        ("chain/int32/1,1,1/add/mul", ([1], [1], [2**29]), ([2], [2], [2**29]), "overflow"),
        ("reduce_sum/int8/2x2/axes=0", ([[99, 99], [28, -9]],), ([[99, 99], [29, -9]],), "overflow"),
        ("reduce_sum/int8/3", ([99, -99, 28],), ([99, -99, 29],), "overflow"),
        ("cast/int16/1/to=uint8", ([255],), ([-1],), "cannot hold"),
        ("cast/uint64/1/to=int64", ([2**63 - 1],), ([2**63],), "cannot hold"),
        ("cast/float32/1/to=int8", ([-2],), ([1.5],), "rounding"),
        ("clip/int8/1,scalar,scalar", ([0], 2, 2), ([0], 3, 2), "min is above"),
    ],
)
def test_values_are_refused_only_where_the_standard_gives_no_result(case_id, specified, unspecified, matter):
    assert refusal(case_id, *specified) is None
    assert matter in refusal(case_id, *unspecified)


def test_a_second_slice_is_held_to_the_extent_that_the_first_leaves():
    assert refusal("chain/float32/9/1:8:1/2:7:1") is None
    assert refusal("chain/float32/9/1:8:1/2:8:1") == "a slice bound outside its axis"


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ("module=no_such_library", "there is no module 'no_such_library'"),
        ("module=../numpy", "is not a module's name"),
        ("module=json", "json is no array API namespace"),
        ("module=numpy,target=gpu", "target 'gpu' names no device of 0: cpu"),
        ("module=array_api_strict,target=device", "names several devices"),
        ("module=array_api_strict,target=64", "names no device"),
        ("module=numpy,unspecified=ran", "'run'"),
    ],
)
def test_a_bad_option_is_one_line(sweep, options, hint):
    need("array_api_strict")
    run = sweep(f"--backend=array-api,{options}", ADD)
    assert run.status == pytest.ExitCode.USAGE_ERROR
    [line] = run.output.strip().splitlines()
    assert hint in line


def test_without_a_module_it_is_unavailable(sweep, opsweep):
    hint = "name a library, as in --backend=array-api,module="
    run = sweep("--backend=array-api", ADD)
    assert run.status != 0
    assert hint in run.output
    listing = opsweep("backends")
    assert listing.status == 0, listing.output
    assert re.search(f"array-api +unavailable +{hint}", listing.output)


@pytest.fixture
def altered(tmp_path):
    """Gives a backend that is array_api_strict with some source after it, in the folder of the run."""
    need("array_api_strict")

    def write(source):
        head = "import array_api_strict as strict\nfrom array_api_strict import *\n"
        (tmp_path / "altered.py").write_text(head + source)
        return "array-api,module=altered"

    return write


def test_an_old_revision_is_refused(sweep, altered):
    run = sweep(f"--backend={altered('__array_api_version__ = str(2022.12)')}", ADD)
    assert run.status == pytest.ExitCode.USAGE_ERROR
    assert "follows the standard of 2022.12" in run.output


def test_an_output_on_another_device_is_a_fallback(sweep, altered):
    backend = altered("add = lambda a, b: strict.add(a, b).to_device(strict.Device('CPU_DEVICE'))")
    run = sweep(f"--backend={backend},target=1", ADD, "--case=sub/float32/2x3,3")
    assert run.counts() == {"pass": 1, "fallback": 1}, run.output


def test_a_reproducer_needs_no_opsweep_and_passes_once_the_fault_is_mended(sweep, altered, tmp_path):
    run = sweep(f"--backend={altered('add = strict.subtract')},target=device1", ADD)
    [finding] = run.results["findings"]
    script = run.folder / finding["reproducer"]
    assert not re.search(r"(from|import) opsweep", script.read_text())
    command, env = [sys.executable, "-B", script], {"PYTHONPATH": str(tmp_path)}
    assert run_command(command, tmp_path, env=env).output.endswith("AssertionError: wrong values\n")
    altered("")
    assert run_command(command, tmp_path, env=env).status == 0


def test_mlx_overflows_on_a_stride_near_2_to_the_31(sweep):
    need("mlx")
    specified, past_the_axis = (f"strided_slice/int64/5/0:{end}:max32" for end in ("5", "max32"))
    cases = [f"--case={each}" for each in (specified, past_the_axis)]
    assert sweep(f"--backend={MLX}", *cases).verdicts == {specified: "wrong-shape"}

    run = sweep(f"--backend={MLX},unspecified=run", *cases)
    assert run.verdicts == {specified: "wrong-shape", past_the_axis: "wrong-shape"}


def test_the_quick_depth_finds_that_overflow_and_only_known_failures(sweep):
    need("mlx")
    run = sweep(f"--backend={MLX}", "--depth=quick", KNOWN)
    assert run.status == 0, run.output
    assert run.counts()["pass"] > 3000
    assert any(
        failure["verdict"] == "wrong-shape" and abs(failure["params"]["strides"][0]) >= 2**31 - 1
        for failure in run.failures
    )
