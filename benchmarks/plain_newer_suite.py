"""The newer operators as plain pytest: an item for each case, with opsweep's own data and check.

speed.py first runs this file to write an even sample of the ids, so that listing them is off the clock.
"""

import os
import sys
from pathlib import Path

import numpy as np

from opsweep.backends.array_library import NumPy
from opsweep.judging.batch import Batch
from opsweep_cases.case_set import spread
from opsweep_cases.data.awkward import UNDEFINED
from opsweep_cases.groups import Selection, plan_groups
from opsweep_cases.parse import parse_case

IDS = Path(os.environ["PLAIN_IDS"])
BACKEND = NumPy()


def pytest_generate_tests(metafunc):
    metafunc.parametrize("case_id", IDS.read_text().split())


def test_case(case_id):
    batch = Batch([case := parse_case(case_id)], 0, {})
    inputs = [each.copy() for each in batch.inputs.of(0)]
    with np.errstate(all="ignore"):
        actual = np.asarray(BACKEND.run(case, inputs))
    assert (actual.shape, actual.dtype.name) == (batch.plan.output_shapes[0], batch.output_dtypes[0])
    assert not actual.size or not batch.expected(0).wrong(actual.ravel()).size
    for at, (after, before) in enumerate(zip(inputs, batch.inputs.of(0), strict=True)):
        assert at == case.variant.alias or after.tobytes() == before.tobytes()


if __name__ == "__main__":
    count, *ops = sys.argv[1:]
    groups = (
        each
        for each in plan_groups(Selection(ops=tuple(ops)))
        if not each.large and {*each.features} <= {*NumPy.features}
    )
    ids = [
        each for group in groups if group.configurations[0].data != UNDEFINED for each in group.cases().ids()
    ]
    IDS.write_text("\n".join(spread(ids, int(count), "")))
