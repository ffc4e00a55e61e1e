"""A fault in a movement, a reduction, an indexing or a conversion gives a whole finding."""

import re
import sys

import pytest

from support import ROOT, run_command

FAULTY = f"--backend={ROOT}/tests/backends/four_kinds.py:Faulty"


@pytest.mark.parametrize(
    ("op", "trigger", "smallest", "diagnosis"),
    [
        (
            "transpose",
            "perm is not its own inverse",
            r"/\dx\dx\d/perm=(1,2,0|2,0,1)$",
            r"used x\[.*], not x\[",
        ),
        (
            "reduce_sum",
            "the number of terms is at least 9",
            r"/(9|3x3)$",
            "^the last term of each row was dropped$",
        ),
        (
            "gather",
            "when an element of the indices is negative, the indices' dtype is int32",
            r",int32/2(x1)?,(scalar|1)/values0=.*/values1=-1/data=negative$",
            "^negative indices were taken for 0$",
        ),
        (
            "cast",
            "in int16, int32 and int64, on .*the target is int8",
            r"/(scalar|\d)/to=int8/values0=1000/data=",
            "^saturated instead of wrapping$",
        ),
    ],
)
def test_a_planted_fault_gives_a_whole_finding(sweep, op, trigger, smallest, diagnosis):
    run = sweep(FAULTY, f"--op={op}", "-k=not big")
    assert (run.status, run.results["notices"]) == (1, [])
    [finding] = run.results["findings"]
    assert finding["count"] == len(run.failures)
    assert re.search(trigger, finding["trigger"])
    assert re.search(smallest, finding["smallest"]["case"])
    assert re.search(diagnosis, finding["diagnosis"])
    detail = finding["smallest"]["detail"]
    assert detail["wrong"]
    assert all(detail["expected"][at] != detail["actual"][at] for at in detail["wrong"])
    script = run_command([sys.executable, run.folder / finding["reproducer"]], run.folder)
    assert (script.status, script.output.splitlines()[-1]) == (1, "AssertionError: wrong values")
