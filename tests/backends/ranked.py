"""A backend with a fault of each rank. The less one matters, the more cases it fails."""

import os

import numpy as np

from opsweep.backends.array_library import NumPy


class Ranked(NumPy):
    def run(self, case, inputs):
        if case.op == "greater":
            os.abort()
        if case.op == "div":
            raise RuntimeError("there is no such kernel")
        if case.op == "min":
            return np.asarray(np.fmin(*inputs))
        output = np.array(super().run(case, inputs))
        if case.op == "mul":
            return np.asarray(np.nextafter(output, np.inf, dtype=output.dtype))
        return output[..., :-1] if case.op == "strided_slice" else output
