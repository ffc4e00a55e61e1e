"""Backends for the tests of --model and --budget."""

import numpy as np

from opsweep import Backend
from opsweep.backends.array_library import NumPy


class OneShape(NumPy):
    """Its relu goes wrong at one shape, which no family has."""

    def run(self, case, inputs):
        output = super().run(case, inputs)
        return output + 1 if case.op == "relu" and case.shapes[0] == (1, 6, 23, 23) else output


class Recording(NumPy):
    """Writes the id of each case that it is given to the file `seen`."""

    def __init__(self, ops="all"):
        super().__init__()
        self.supported_operators = ops if ops == "all" else ops.split("+")

    def run(self, case, inputs):
        with open("seen", "a") as file:
            print(case.id, file=file)
        return super().run(case, inputs)


class Undeclared(Backend):
    """Written for the first operators, so it would take any other for an add."""

    def run(self, case, inputs):
        return np.asarray(inputs[0] + inputs[-1])
