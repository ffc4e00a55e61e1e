import re
import runpy
from contextlib import closing
from itertools import product
from math import prod

import numpy as np
import pytest

from opsweep.backends.array_library import NumPy
from opsweep.backends.device import planner
from opsweep.backends.device.base import Tensor
from opsweep.backends.geometry import contiguous
from opsweep.selfcheck.fault import Fault
from opsweep.selfcheck.faults import EVERY_OPERATOR, FAULTS, KINDS
from opsweep.selfcheck.faults.building_blocks import right
from opsweep.selfcheck.hunt import Catch, Hunt, Hunter
from opsweep.selfcheck.patching import PLANNER, Patch, patched_modules, patched_text
from opsweep.selfcheck.score import score
from opsweep_cases.case import Case
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import OPERATORS, output_shape
from support import OPSWEEP, ROOT, need, run_command

FOUNDING = (
    "squeeze-runs-past-the-rank",
    "merge-leaves-the-extent-behind",
    "scalar-select-does-not-build",
    "shrink-is-ignored",
    "negative-bounds-are-sized-as-the-last",
    "multiply-does-not-broadcast",
    "border-is-not-replicated",
)


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    return run_command([*OPSWEEP, "selfcheck", "--depth=quick"], tmp_path_factory.mktemp("selfcheck"))


def missed(run):
    return re.findall(r"(\S+) +MISSED", run.output)


@pytest.fixture
def hunt(monkeypatch):
    """Hunts a fault that the catalogue lacks, among a few additions."""

    def run(override=None, **details):
        fault = Fault("trial", "trial", "", override, **details)
        monkeypatch.setitem(FAULTS, fault.name, fault)
        groups = plan_groups(Selection("quick", ops=("add",), dtypes=("int32",)))
        with closing(Hunter(groups, seed=0)) as hunter:
            return hunter.hunt(fault)

    return run


def off_by_one(case, inputs):
    return right(case, inputs) + np.int32(1)


def test_the_catalogue_is_large_enough_and_has_no_name_twice():
    assert sum(len(kind.faults) for kind in KINDS) == len(FAULTS)
    assert sum(fault.kind != EVERY_OPERATOR for fault in FAULTS.values()) >= 40
    assert all(fault.description for fault in FAULTS.values())
    assert all(FAULTS[name].patches for name in FOUNDING)
    for op, operator in OPERATORS.items():
        name = op.replace("_", "-")
        assert f"{name}-is-constant" in FAULTS
        assert f"{name}-misreads-input-0" in FAULTS or 0 in (*operator.unread_inputs, *operator.scalar_inputs)


def test_every_patch_changes_the_real_source():
    for fault in FAULTS.values():
        for patch in fault.patches:
            assert patched_text(patch.path, fault.patches) != patch.path.read_text()


def test_quick_meets_its_score_without_accidents(quick):
    assert quick.status == 0, quick.output
    assert "not counted" not in quick.output
    assert not {*FOUNDING} & {*missed(quick)}
    assert all(f"  {name} " in quick.output for name in FAULTS)


def test_the_score_is_no_lower_than_the_first_releases(quick):
    early, late = (
        set((ROOT / f"tests/released/caught-at-{d}.txt").read_text().split()) for d in ("quick", "standard")
    )
    assert len(early | late) == 104 + 70
    assert early | late <= FAULTS.keys()
    assert not early & set(missed(quick))


def test_standard_catches_what_quick_misses(quick, opsweep):
    # Each depth holds the one below, so these are all that standard could miss.
    names = missed(quick) or FOUNDING[:1]
    run = opsweep("selfcheck", *(f"--fault={name}" for name in names))
    assert run.status == 0, run.output
    assert f"caught {len(names)} of {len(names)} " in run.output


def test_a_printed_catch_fails_in_the_sweep_itself(quick, sweep):
    [(verdict, case_id)] = re.findall(r"tail-stores-a-whole-vector +\S+ +(\S+) +(\S+)", quick.output)
    backend = "opsweep.selfcheck.planted:Planted,fault=tail-stores-a-whole-vector"
    assert sweep(f"--backend={backend}", f"--case={case_id}").verdicts == {case_id: verdict}
    assert verdict == "memory"


def test_arm_s_select_fails_at_width_1_alone(sweep):
    scalar, vector = "prelu/int8/3x1,1x1", "prelu/int8/1x16,1x16"
    backend = "opsweep.selfcheck.planted:Planted,fault=scalar-select-does-not-build"
    run = sweep(f"--backend={backend}", f"--case={scalar}", f"--case={vector}")
    assert run.verdicts == {scalar: "error"}
    assert run.counts()["pass"] == 1


@pytest.mark.parametrize(
    ("name", "broken_by_rank"),
    [
        ("squeeze-runs-past-the-rank", [0, 2, 12, 56, 240]),
        ("merge-leaves-the-extent-behind", [0, 0, 4, 36, 218]),
    ],
)
def test_opencv_s_faults_break_as_many_pairs_as_a_model_of_its_planner(name, broken_by_rank):
    patched = patched_modules(FAULTS[name].patches)["device.planner"].plan_launch

    def is_broken(plan_launch, shapes):
        case = Case("", "add", shapes, ("float32",) * 2, {})
        *inputs, output = (
            Tensor(None, 0, shape, contiguous(shape).strides, "float32")
            for shape in (*shapes, output_shape(case))
        )
        try:
            return plan_launch(case, inputs, output, 1).items != prod(output.shape)
        except IndexError:
            return True

    by_rank = [list(product(product((1, 3), repeat=rank), repeat=2)) for rank in range(1, 6)]
    assert [sum(is_broken(patched, pair) for pair in pairs) for pairs in by_rank] == broken_by_rank
    assert not any(is_broken(planner.plan_launch, pair) for pair in by_rank[-1])


def test_a_wrong_value_is_a_catch(hunt):
    assert hunt(off_by_one).catch.verdict == "wrong-value"


def test_a_fault_that_changes_nothing_is_missed(hunt):
    result = hunt(right)
    assert result.cases_run > 0
    assert (result.catch, result.accidents) == (None, [])


@pytest.mark.parametrize("details", [{}, {"verdicts": ("error",), "message": "does not build"}])
def test_a_slip_in_the_fault_s_own_code_is_no_catch(hunt, details):
    result = hunt(lambda case, inputs: inputs[7], **details)
    assert result.catch is None
    assert "IndexError" in result.accidents[0]


def test_a_case_that_fails_without_the_fault_is_no_catch(hunt, monkeypatch):
    monkeypatch.setattr(NumPy, "run", lambda self, case, inputs: off_by_one(case, inputs))
    result = hunt(off_by_one)
    assert result.catch is None
    assert "without the fault too" in result.accidents[0]


@pytest.mark.parametrize("anchor", ["no such line", "axes"])
def test_an_anchor_that_is_gone_or_ambiguous_is_an_error(hunt, anchor):
    result = hunt(patches=(Patch(PLANNER, anchor, ""),))
    assert result.catch is None
    assert f"planner.py must hold {anchor!r} once" in result.problem


def test_a_backend_that_cannot_start_is_an_error(hunt):
    # The worker has its own catalogue, which lacks this fault.
    result = hunt(patches=FAULTS["tail-is-never-launched"].patches)
    assert result.catch is None
    assert "unknown fault" in result.problem


@pytest.mark.parametrize(
    ("depth", "last", "passes"),
    [
        ("quick", [Hunt(FAULTS["min-drops-nan"])], True),
        ("quick", [Hunt(FAULTS["min-drops-nan"])] * 2, False),
        ("quick", [Hunt(FAULTS["min-drops-nan"], problem="no device")], False),
        ("quick", [Hunt(FAULTS["add-is-constant"])], False),
        ("standard", [Hunt(FAULTS["min-drops-nan"])], False),
        ("standard", [], True),
    ],
)
def test_the_score_after_nine_catches(depth, last, passes):
    caught = Hunt(FAULTS["body-saturates"], Catch("values", "", "wrong-value"))
    assert score([caught] * 9 + last, depth)[1] is passes


def test_a_misspelt_fault_is_bad_usage(opsweep):
    run = opsweep("selfcheck", "--fault=shrink-is-ignord")
    assert run.status == 4
    assert "did you mean 'shrink-is-ignored'" in run.output


def test_the_other_suites_pass_unbroken_and_keep_their_own_blind_spots():
    need("onnx")
    suites = runpy.run_path(str(ROOT / "benchmarks" / "other_suites.py"))
    opencv, (onnx, _) = list(suites["opencv_trials"]()), suites["onnx_trials"]()
    assert len(opencv) == 3844
    assert not any(suites["fails"](NumPy(), trial) for trial in opencv + onnx)
    assert suites["catches"](FAULTS["add-misreads-input-0"], opencv) is False
    assert suites["catches"](FAULTS["add-misreads-input-0"], onnx) is True
    assert suites["catches"](FAULTS["sub-misreads-input-0"], opencv) is None
