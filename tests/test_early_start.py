"""`opsweep run` begins with the first family, and lists the other cases meanwhile."""

import pytest

from opsweep.sweep.listing import Listing
from opsweep_cases.groups import Selection, opening_groups, plan_groups
from support import ROOT

NARROW = ("--depth=quick", "--op=add,transpose")
WRONG = f"--backend={ROOT / 'examples/wrong_backend.py'}:Wrong"


def ids_by_name(groups):
    return {group.name: list(group.cases().ids()) for group in groups}


@pytest.mark.parametrize(
    "narrowing",
    [{}, {"ops": ("mod", "mul")}, {"families": ("big", "constants")}, {"dtypes": ("int8",)}],
    ids=str,
)
def test_the_opening_groups_are_those_of_the_whole_list(narrowing):
    selection = Selection("quick", **narrowing)
    opening, whole = ids_by_name(opening_groups(selection)), ids_by_name(plan_groups(selection))
    assert 0 < len(opening) < len(whole)
    assert opening == {name: whole[name] for name in opening}


def test_a_listing_that_was_cut_off_still_gives_every_group():
    selection = Selection("quick", ops=("add", "transpose"))
    listing = Listing(selection)
    next(listing.steps)
    with pytest.raises(KeyboardInterrupt):
        listing.steps.throw(KeyboardInterrupt)
    assert ids_by_name(listing.groups()) == ids_by_name(plan_groups(selection))


@pytest.mark.parametrize("options", [(), ("-k", "not broadcast"), ("-m", "not large")], ids=str)
def test_it_runs_what_a_run_that_collects_first_does(sweep, options):
    early, plain = (sweep("--backend=numpy", *NARROW, *options, *each) for each in ((), ("-v",)))
    assert early.results["complete"]
    assert early.results["backends"] == plain.results["backends"]
    assert "transpose" in early.results["backends"]["numpy"]["ops"]


def test_a_run_that_stops_among_the_opening_groups_is_not_complete(sweep):
    whole = sweep(WRONG, *NARROW, "-k", "broadcast")
    group = next(
        name
        for name, (_, runs) in next(iter(whole.results["backends"].values()))["groups"].items()
        if "wrong" in runs
    )
    run = sweep(WRONG, *NARROW, "-x", "-k", f"{group} or transpose")
    assert (run.status, run.results["complete"]) == (1, False)
    assert run.results["notices"][0].startswith("The run stopped early")
