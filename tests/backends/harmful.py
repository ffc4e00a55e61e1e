"""Backends that damage their process in one case, and die in another."""

import ctypes
import os

import numpy as np

from opsweep import Backend, Unsupported

HARMFUL = ((3, 1), (1, 3))


class DiesLater(Backend):
    """It is harmed by an add, and dies in the next case of the operator `dies_in`, or `delay` after that."""

    supported_operators = ("add", "sub", "mul")

    def __init__(self, dies_in="add", delay="0", refuses=""):
        self.dies_in, self.delay, self.refuses = dies_in, int(delay), refuses
        self.is_harmed = False

    def run(self, case, inputs):
        if self.is_harmed and case.op == self.dies_in:
            if not self.delay:
                os.abort()
            self.delay -= 1
        if case.op == self.refuses:
            raise Unsupported("not this operator")
        self.is_harmed |= case.op == "add" and case.shapes == HARMFUL
        return {"add": np.add, "sub": np.subtract, "mul": np.multiply}[case.op](*inputs)


class DiesLaterInBatches(DiesLater):
    def run_batch(self, cases, inputs):
        return list(super().run_batch(cases, inputs))


class DiesOnce(Backend):
    """In a refused case, and never again."""

    def run(self, case, inputs):
        if case.op == "add":
            return np.add(*inputs)
        if not os.path.exists("died"):
            os.mkdir("died")
            os.abort()
        raise Unsupported("add only")


class OverrunsABlock(DiesLater):
    """By one byte, which only the allocator's checks can see."""

    def run(self, case, inputs):
        # Too large for NumPy's cache of small blocks.
        block = np.empty(2001, np.uint8)
        ctypes.memset(block.ctypes.data, 0, block.size + (case.op == "add" and case.shapes == HARMFUL))
        del block
        return super().run(case, inputs)
