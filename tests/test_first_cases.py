"""What was set up for the first release keeps to its cases, and says what it leaves out."""

from contextlib import closing

import pytest

from opsweep.driver import running_backends
from opsweep.driver.specs import Spec
from opsweep.known.packing import _groups_by_prefix, listed_configurations
from opsweep.sweep.running import turns_of
from opsweep_cases.case_set import EDITION, CaseSet
from opsweep_cases.configuration import Configuration
from opsweep_cases.families import FAMILIES
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import FIRST_OPS

BACKEND = """
import numpy as np
from opsweep import Backend
from opsweep.backends.array_library import NumPy

FIRST = dict.fromkeys({first}, NumPy().run)

class Silent(Backend):
    conventions = NumPy.conventions

    def run(self, case, inputs):
        return FIRST[case.op](case, inputs)

class Wrong(NumPy):
    def run(self, case, inputs):
        output = super().run(case, inputs)
        return output + output.dtype.type(1) if case.op in ("add", "transpose") else output
"""
SILENT, WRONG = "--backend=mine.py:Silent", "--backend=mine.py:Wrong"
FORMAT_1 = """
[[failure]]
reason = "It adds 1."
dtype = "int8"
witness = "add/int8/3,3"
"""
SMALL = ("--depth=quick", "--dtype=int8", "--family=broadcast,movement", "-m=not large")


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "mine.py").write_text(BACKEND.format(first=FIRST_OPS))
    (tmp_path / "known.toml").write_text(FORMAT_1)


def ops_in(run, label=None):
    backends = run.results["backends"]
    return set(backends[label or next(iter(backends))]["ops"])


@pytest.mark.parametrize("options", [(), ("-n=2",)])
def test_a_backend_that_declares_nothing_gets_just_the_first_cases(sweep, options):
    run = sweep(SILENT, "--backend=numpy", "--depth=quick", "--dtype=int8,float64", "-m=not large", *options)
    first = [
        g
        for g in plan_groups(Selection("quick", dtypes=("int8", "float64"), first_cases_only=True))
        if not g.features and not g.large
    ]
    assert (run.status, len(FIRST_OPS)) == (0, 22)
    assert run.counts("mine.py:Silent") == {"pass": sum(len(group.configurations) for group in first)}
    assert "transpose" in ops_in(run, "numpy")
    assert "NOTE: Newer cases were left out on mine.py:Silent. To get them, declare" in run.output


@pytest.mark.parametrize(
    "option", ["--op=transpose", "--case=transpose/int8/2x3", "--case=add/int8/1,1/values0=3"]
)
def test_it_gets_a_newer_case_that_is_named(sweep, option):
    run = sweep(SILENT, "--depth=quick", option)
    assert set(run.counts()) == ({"error"} if "transpose" in option else {"pass"})
    assert "left out" not in run.output


def test_nothing_is_said_where_nothing_newer_was_selected(sweep):
    assert (
        sweep(SILENT, "--depth=quick", "--op=add", "--dtype=int8", "--family=broadcast").results["notices"]
        == []
    )


def test_its_shards_merge(sweep, opsweep):
    shards = [sweep(SILENT, *SMALL, f"--shard={number}/2").folder for number in (1, 2)]
    merged = opsweep("merge", *shards)
    assert (merged.status, merged.counts()) == (0, sweep(SILENT, *SMALL).counts())
    assert "Newer cases were left out" in merged.output


@pytest.mark.parametrize("options", [(), ("-n=2",)])
def test_a_gate_of_format_1_stays_green_and_hides_nothing(sweep, opsweep, tmp_path, options):
    run = sweep(WRONG, *SMALL, "--known-failures=known.toml", *options)
    assert run.status == 0
    assert ops_in(run) <= {*FIRST_OPS}
    assert "have format 1. To get them, upgrade each file with `opsweep draft-known" in run.output

    named = sweep(WRONG, *SMALL, "--op=add,transpose", "--known-failures=known.toml", *options)
    assert {(failure["op"], failure["known"]) for failure in named.failures} == {
        ("add", True),
        ("transpose", False),
    }

    assert opsweep("draft-known", run.folder, "--update=known.toml").status == 0
    upgraded = sweep(WRONG, *SMALL, "--known-failures=known.toml", *options)
    assert {(failure["op"], failure["known"]) for failure in upgraded.failures} == {
        ("add", True),
        ("transpose", False),
    }
    assert (upgraded.status, "left out" in upgraded.output) == (1, False)


def test_beside_a_newer_file_it_still_excuses_only_first_cases(sweep, tmp_path):
    (tmp_path / "newer.toml").write_text("format = 2\n")
    run = sweep(WRONG, *SMALL, "--known-failures=known.toml", "--known-failures=newer.toml")
    assert {(failure["op"], failure["known"]) for failure in run.failures} == {
        ("add", True),
        ("transpose", False),
    }


def test_an_empty_file_of_format_1_can_be_upgraded(sweep, opsweep, tmp_path):
    (tmp_path / "known.toml").write_text("# Nothing fails.\n")
    options = ("--backend=numpy", *SMALL, "--known-failures=known.toml")
    run = sweep(*options)
    assert "transpose" not in ops_in(run)
    assert opsweep("draft-known", run.folder, "--update=known.toml").status == 0
    assert "transpose" in ops_in(sweep(*options))


def test_a_rule_of_format_1_for_a_newer_case_is_refused(sweep, tmp_path):
    (tmp_path / "known.toml").write_text(FORMAT_1.replace("add/int8/3,3", "transpose/int8/3"))
    run = sweep(WRONG, *SMALL, "--known-failures=known.toml")
    assert (run.status, "transpose/int8/3 needs format = 2" in run.output) == (4, True)


def test_newer_cases_of_a_first_operator_leave_its_lists_alone(monkeypatch):
    selection = Selection("quick", ("add",), ("int8",))
    before = {group.name: list(group.cases()) for group in plan_groups(selection)}
    listed = listed_configurations("quick", 1, "add/int8")
    configurations = [Configuration((77,), (77,)), Configuration(*next(iter(before.values()))[0].shapes)]
    newer = CaseSet("add", ("int8", "int8"), configurations.copy, edition=EDITION)
    first = FAMILIES["broadcast"]
    monkeypatch.setitem(FAMILIES, "broadcast", lambda depth: [newer, *first(depth)])
    _groups_by_prefix.cache_clear()
    try:
        groups = {group.name: group for group in plan_groups(selection)}
        [added] = [groups.pop(name) for name in groups.keys() - before.keys()]
        assert {name: list(group.cases()) for name, group in groups.items()} == before
        assert list(added.cases().ids()) == ["add/int8/77,77"]
        assert not selection.is_first_or_named(added.op, added.edition)
        assert listed_configurations("quick", 1, "add/int8") == listed
        assert listed_configurations("quick", EDITION, "add/int8") == sorted([*listed, "77,77"])
    finally:
        _groups_by_prefix.cache_clear()


def test_a_default_backend_with_known_faults_gets_newer_cases_only_when_it_is_named(monkeypatch):
    monkeypatch.setattr(running_backends, "FIRST_CASES_UNLESS_NAMED", ("numpy",))
    selection = Selection("quick", families=("movement", "slice_regressions"))
    for is_named, families in ((False, {"slice_regressions"}), (True, {*selection.families})):
        with closing(running_backends.RunningBackends(60, in_process=True)) as running:
            running.enlist([Spec("numpy", named=is_named)])
            assert {
                turn.group.family for turn in turns_of(plan_groups(selection), running, selection)
            } == families
