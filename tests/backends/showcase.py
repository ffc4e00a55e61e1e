"""Backends whose faults exercise each part of the reports."""

import os
import sys

import numpy as np

from opsweep import Answer, Convention, Unsupported
from opsweep.backends.array_library import NumPy

MARKUP = "</script><img src=x onerror=\"document.title='owned'\"><b id=planted>&amp; `a|b` \x1b[31m"


class Faulty(NumPy):
    """A different fault for each operator."""

    def describe(self):
        return {"device": "Example device", "version": "1.2.3", "proof": "it says so"}

    def run(self, case, inputs):
        if case.op == "add":
            a, b = inputs
            return a + np.resize(b, np.broadcast_shapes(*case.shapes))
        if case.op == "div":
            raise RuntimeError("the kernel did not build:\ndiv.cl:3:9: error: unknown type name 'flaot'")
        if case.op == "max":
            print("assertion failed: rank < 3", file=sys.stderr, flush=True)
            os._exit(3)
        if case.op == "min":
            raise Unsupported("no min here")
        output = np.array(super().run(case, inputs))
        if case.op == "mul" and output.size:
            # The last element is five steps too far from zero.
            output.reshape(-1).view(f"u{output.itemsize}")[-1] += 5
        if case.op == "sub" and output.ndim:
            output[..., output.shape[-1] // 8 * 8 :] = 0
        if case.op == "strided_slice":
            output = np.array(np.flip(output))
        return Answer(output, ran_on="example:0")


class Marked(NumPy):
    """Every text that it can send is markup."""

    conventions = (
        Convention("subnormals-flush", f"{MARKUP} javascript:alert(1) (https://example.org/spec?a=1&b=2)"),
    )

    def describe(self):
        return dict.fromkeys(("device", "driver", "version", "proof"), MARKUP)

    def run(self, case, inputs):
        if case.op == "min":
            raise Unsupported(MARKUP)
        if case.op == "div":
            raise RuntimeError(MARKUP)
        return Answer(super().run(case, inputs) + 1, ran_on=MARKUP, note=MARKUP)


class Release(NumPy):
    """Each option names the operators, joined by +, that this release gets wrong in that way."""

    def __init__(self, wrong="", raises="", lacks=""):
        super().__init__()
        self.wrong, self.raises, self.lacks = (ops.split("+") for ops in (wrong, raises, lacks))

    def run(self, case, inputs):
        if case.op in self.raises:
            raise RuntimeError("no kernel")
        if case.op in self.lacks:
            raise Unsupported("dropped in this release")
        return np.asarray(super().run(case, inputs) + (case.op in self.wrong))
