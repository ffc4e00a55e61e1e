"""For worked values."""

import numpy as np

from opsweep.judging.batch import Batch
from opsweep_cases.operators import OPERATORS
from opsweep_cases.parse import parse_case
from opsweep_references.operators import evaluate


def computed(op, *inputs, **params):
    return evaluate(op, list(map(np.asarray, inputs)), OPERATORS[op].params(**params))


def accepted(case_id, values, conventions=None):
    """Those of these values that the case takes for its one output element."""
    expected = Batch([parse_case(case_id)], 0, conventions or {}).expected(0)
    return [
        value for value in values if not expected.wrong(np.array([value]).astype(expected.nominal.dtype)).size
    ]
