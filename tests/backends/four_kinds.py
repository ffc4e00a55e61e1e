"""NumPy, with a fault in each of four kinds of operator."""

import numpy as np

from opsweep import Backend
from opsweep.backends.array_library import NumPy


class Faulty(Backend):
    supported_operators = ("transpose", "reduce_sum", "gather", "cast")

    def __init__(self):
        self._sound = NumPy()

    def run(self, case, inputs):
        x, params = inputs[0], case.params
        right = self._sound.run(case, inputs)
        if case.op == "transpose" and params["perm"]:
            # It scatters by perm, where it should gather.
            return x.transpose(np.argsort(params["perm"])).reshape(right.shape)
        if case.op == "reduce_sum" and x.size and right.size * 8 < x.size:
            # Past eight terms, it drops the last.
            axes = params["axes"] or range(x.ndim)
            x = x.copy()
            x[tuple(-1 if {at, at - x.ndim} & {*axes} else slice(None) for at in range(x.ndim))] = 0
            return self._sound.run(case, [x])
        if case.op == "gather" and case.dtypes[1] == "int32":
            return self._sound.run(case, [x, np.maximum(inputs[1], 0)])
        if case.op == "cast" and x.dtype.kind == "i" and params["to"] == "int8":
            return x.clip(-128, 127).astype(np.int8)
        return right
