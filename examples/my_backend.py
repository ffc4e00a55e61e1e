"""The smallest useful backend. Run it with `opsweep run --backend=examples/my_backend.py:Mine`."""

import numpy as np

from opsweep import Backend


class Mine(Backend):
    supported_operators = ("add",)

    def run(self, case, inputs):
        with np.errstate(all="ignore"):
            return np.add(*inputs)
