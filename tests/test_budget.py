"""`--budget`: the first cases of one fixed order."""

from itertools import combinations, product

import numpy as np
import pytest

from opsweep_cases.covering import covering_order
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.operators import dtype_of
from opsweep_cases.ordering import most_telling, parts_of
from support import ROOT

FILE = ROOT / "tests/backends/for_models.py"
WRONG = f"--backend={ROOT}/examples/wrong_backend.py:Wrong"
SOME = Selection("standard", ("concat", "relu", "gather", "trilu"))


def first(budget):
    groups = plan_groups(SOME)
    return {case for part in parts_of(groups, most_telling(groups, SOME, budget)) for case in part.cases()}


def test_a_larger_budget_contains_a_smaller_one():
    total = sum(len(group.configurations) for group in plan_groups(SOME))
    earlier = set()
    for budget in (1, 4, 60, 400, 1500, total):
        cases = first(budget)
        assert (len(cases), earlier - cases) == (budget, set())
        earlier = cases
    assert first(total + 1) == earlier


def test_a_small_budget_is_varied():
    assert {case.op for case in first(4)} == {*SOME.ops}
    cases = first(80)
    assert len(set(map(dtype_of, cases))) >= 7
    assert {case.data for case in cases} >= {"ordinary", "special", "edges", "negative"}
    assert {name for case in cases for name in case.variant.features} == {
        "constants",
        "layouts",
        "opsets",
        "reruns",
    }


def test_few_cases_cover_every_pair_and_each_case_comes_once():
    marks = [[3 * at + value for at, value in enumerate(values)] for values in product(range(3), repeat=5)]
    order = list(covering_order(marks, np.zeros(len(marks), bool), 0))
    assert sorted(order) == list(range(243))
    assert len({pair for case in order[:18] for pair in combinations(marks[case], 2)}) == 10 * 9


def test_it_is_spent_on_what_each_backend_declares(sweep, tmp_path):
    narrow = f"{FILE}:Recording,ops=sub+div"
    options = "--op=add,sub,div", "--budget=50", "--skip-dtype=int8"
    run = sweep(f"--backend={narrow}", "--backend=numpy", *options)
    assert run.status == 0, run.output
    assert run.counts(narrow) == run.counts("numpy") == {"pass": 50}
    seen = (tmp_path / "seen").read_text().split()
    assert {each.split("/")[0] for each in seen} == {"sub", "div"}
    assert not any("/int8/" in each for each in seen)

    (tmp_path / "seen").unlink()
    assert sweep(f"--backend={narrow}", *options, "--seed=5", "-n2").counts() == {"pass": 50}
    assert sorted((tmp_path / "seen").read_text().split()) == sorted(seen)


def test_shards_known_failures_and_diff(sweep, opsweep, tmp_path):
    options = WRONG, "--op=add", "--depth=quick"
    small, large = (sweep(*options, f"--budget={budget}") for budget in (40, 120))
    assert (sum(small.counts().values()), sum(large.counts().values())) == (40, 120)
    assert {*small.verdicts} < {*large.verdicts}
    merged = opsweep("merge", *(sweep(*options, "--budget=120", f"--shard={n}/2").folder for n in (1, 2)))
    assert (merged.status, merged.counts(), merged.verdicts) == (1, large.counts(), large.verdicts)
    # What a smaller budget leaves out has not stopped running.
    diff = opsweep("diff", large.folder, small.folder)
    assert (diff.status, "40 cases compared" in diff.output) == (0, True), diff.output

    assert opsweep("draft-known", large.folder, "--update=known.toml").status == 0
    known = tmp_path / "known.toml"
    known.write_text(known.read_text().replace('reason = ""', 'reason = "Planted."'))
    assert sweep(*options, "--budget=120", "--known-failures=known.toml").status == 0


@pytest.mark.parametrize("text", ["0", "-3", "1.5", "10k", ""])
def test_a_bad_budget_is_named(sweep, text):
    run = sweep("--backend=numpy", f"--budget={text}")
    assert (run.status, "--budget takes a number of cases" in run.output) == (4, True)
