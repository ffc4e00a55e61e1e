"""The smallest useful backend. Run it with `opsweep run --backend=examples/my_backend.py:Mine`."""

import numpy as np

from opsweep import Backend, Unsupported


class Mine(Backend):
    def run(self, case, inputs):
        if case.op != "add":
            raise Unsupported("add only")
        with np.errstate(all="ignore"):
            return np.add(*inputs)
