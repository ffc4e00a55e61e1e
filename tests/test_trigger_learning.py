"""The rule learner, on verdicts that a known condition decides. No backend runs."""

import zlib

import numpy as np
import pytest

from opsweep.findings.grouping.clauses import mirrored
from opsweep.findings.grouping.fitted_clauses import ClauseFitter
from opsweep.findings.grouping.learning import split_by_clause
from opsweep.findings.grouping.trigger import Trigger, learn_trigger
from opsweep.findings.population import Population
from opsweep.results.verdict_runs import pack_runs
from opsweep_cases.conditions import parse_condition
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.parse import parse_case
from opsweep_cases.traits.of_cases import traits_of

ADDITIONS = Selection("standard", ("add",), ("int8", "int16", "float16"), ("broadcast", "vector_tails"))
SLICES = Selection("standard", ("strided_slice",), ("int8",))


def meets(*texts):
    conditions = list(map(parse_condition, texts))
    return lambda case: all(each.holds(traits_of(case)) for each in conditions)


def by_luck(percent):
    return lambda case: zlib.crc32(case.id.encode()) % 100 < percent


class Sweep:
    """In which just the cases for which `fails` holds have failed."""

    def __init__(self, selection, fails):
        groups = plan_groups(selection)
        self.cases = [case for group in groups for case in group.cases()]
        self.failing = set(filter(fails, self.cases))
        verdicts = [pack_runs((1, "error" if fails(case) else "pass") for case in g.cases()) for g in groups]
        self.population = Population(
            zip(groups, verdicts, strict=True), [{"case": c.id} for c in self.failing]
        )
        self.fitter = ClauseFitter(self.population)
        self.rows = np.flatnonzero(~self.population.passes)

    def trigger(self):
        return learn_trigger(self.fitter, self.fitter.fit(self.rows))

    def covered(self):
        return set(filter(self.trigger().covers, self.cases))


@pytest.mark.parametrize(
    ("selection", "conditions"),
    [
        (ADDITIONS, ["b_broadcast_inner"]),
        (ADDITIONS, ["rank >= 5"]),
        (ADDITIONS, ["a_broadcast", "rank = 3"]),
        (SLICES, ["shrink", "new_axis"]),
        (SLICES, ["backward", "not empty"]),
    ],
)
def test_it_finds_the_conditions_that_decide(selection, conditions):
    sweep = Sweep(selection, meets(*conditions))
    assert sweep.covered() == sweep.failing != set()
    assert [len(each) for each in sweep.trigger().alternatives] == [len(conditions)]


def test_it_names_a_dtype_only_if_that_matters():
    is_high = meets("rank >= 5")
    assert "dtype" not in Sweep(ADDITIONS, is_high).trigger().scope
    narrow = Sweep(ADDITIONS, lambda case: is_high(case) and case.dtypes[0] == "int8")
    assert narrow.trigger().scope["dtype"] == ("int8",)


def test_it_finds_a_condition_under_which_only_some_cases_fail():
    is_broadcast, is_unlucky = meets("b_broadcast_inner"), by_luck(50)
    sweep = Sweep(ADDITIONS, lambda case: is_broadcast(case) and is_unlucky(case))
    assert sweep.trigger().selectors()["when"] == [["b_broadcast_inner"]]


def test_it_reads_no_condition_into_luck():
    assert Sweep(ADDITIONS, by_luck(20)).trigger().selectors() == {"op": ("add",)}


def test_it_sees_a_fault_that_strikes_on_either_side():
    left, right = meets("a_broadcast_inner"), meets("b_broadcast_inner")
    sweep = Sweep(ADDITIONS, lambda case: left(case) or right(case))
    assert sweep.covered() == sweep.failing
    one, other = sweep.trigger().alternatives
    assert tuple(map(mirrored, one)) == other


def test_it_cuts_two_causes_apart_and_loses_no_failure():
    first, second = meets("shrink", "new_axis"), meets("extreme_stride")
    sweep = Sweep(SLICES, lambda case: first(case) or second(case))
    parts = list(split_by_clause(sweep.population, sweep.rows, sweep.fitter.all_passes))
    assert sorted(np.concatenate(parts)) == sorted(sweep.rows)
    found = {frozenset(map(sweep.population.case, part)) for part in parts}
    assert found == {frozenset(filter(cause, sweep.cases)) for cause in (first, second)}


def test_a_failing_case_takes_out_the_conditions_that_it_breaks():
    bound, flag = map(parse_condition, ("rank >= 3", "b_broadcast"))
    trigger = Trigger({"op": ("add",)}, ((bound, flag),))
    assert trigger.widened_to(parse_case("add/int8/2,1")).alternatives == ((flag,),)
    assert trigger.widened_to(parse_case("add/int8/1x1x2,2")).alternatives == ((bound,),)
    assert trigger.widened_to(parse_case("add/int8/1x1x2,1")) == trigger
