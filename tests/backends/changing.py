"""A backend whose faults are named in faults.json, so that a test can mend it or break it between runs."""

import json
import os
import random
import zlib
from pathlib import Path

import numpy as np

from opsweep import Backend, Unsupported

UFUNCS = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
ONE_CHAIN = "chain/float32/2x3x4x5,scalar,scalar/mul/max"


class Mine(Backend):
    def __init__(self, mode="plain"):
        self.faults = json.loads(Path("faults.json").read_text())
        self.luck = random.Random(self.faults.get("luck", 0))

    def describe(self):
        return {key: self.faults[key] for key in ("version", "vector_level") if key in self.faults}

    def run(self, case, inputs):
        with np.errstate(all="ignore"):
            return self._chain(case, inputs) if case.op == "chain" else self._binary(case, inputs)

    def _chain(self, case, inputs):
        steps = [{**UFUNCS, "max": np.maximum}.get(step["op"]) for step in case.params["steps"]]
        if None in steps:
            raise Unsupported("not this step")
        output = steps[1](steps[0](*inputs[:2]), inputs[2])
        fault = self.faults.get("one_chain") if case.id == ONE_CHAIN else self.faults.get("other_chains")
        return _spoilt(output, fault)

    def _binary(self, case, inputs):
        if case.op not in UFUNCS:
            raise Unsupported("add, sub and mul only")
        output = np.array(UFUNCS[case.op](*inputs))
        applies = {
            "columns": case.op == "add" and case.shapes[1][-1:] == (1,) != case.shapes[0][-1:],
            "now_and_then": case.op == "add" and self.luck.random() < 0.2,
            "rank_3": case.op == "mul" and output.ndim == 3,
            "scattered": zlib.crc32(case.id.encode()) % 100 < self.faults.get("percent", 0),
            "by_data": case.op == "sub" and zlib.crc32(output.tobytes()) % 4 == 0,
            "by_other_data": case.op == "sub" and zlib.crc32(output.tobytes()) % 4 == 1,
        }
        for where, holds in applies.items():
            if holds and output.size and case.id not in self.faults.get("spared", ()):
                output = _spoilt(output, self.faults.get(where))
        return output


def _spoilt(output, fault):
    if fault == "crash":
        os.abort()
    if fault == "error":
        raise ValueError(f"no kernel for the shape {output.shape}")
    if fault == "one_ulp":
        return np.array(np.nextafter(output, np.inf, dtype=output.dtype))
    if fault == "one_percent":
        return np.array(output * 1.01)
    if fault == "last_element":
        output.flat[-1] = 1000
    return np.zeros_like(output) if fault == "zeros" else output
