"""A backend with a deliberate fault, to show a red run and its report.

    opsweep run --backend=examples/wrong_backend.py:Wrong --op=add --dtype=float32

It broadcasts b by repeating it end to end. That is right for a row and wrong for a column, and a
test that adds zeros to ones would never notice.
"""

import numpy as np

from opsweep import Backend, Unsupported

UFUNCS = {"add": np.add, "sub": np.subtract, "mul": np.multiply}


class Wrong(Backend):
    def run(self, case, inputs):
        if case.op not in UFUNCS:
            raise Unsupported("add, sub and mul only")
        a, b = inputs
        repeated = np.resize(b, np.broadcast_shapes(a.shape, b.shape))
        with np.errstate(all="ignore"):
            return UFUNCS[case.op](a, repeated)
