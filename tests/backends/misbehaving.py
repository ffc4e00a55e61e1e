"""Backends that go wrong, each in one way, on `add` of a (3,1) and a (1,3)."""

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from opsweep import Backend, Convention, Fallback, Unsupported

TARGET = ((3, 1), (1, 3))


def _scribble(values, offset):
    ctypes.memset(values.ctypes.data + offset, 0x33, 4)


def _raise(error):
    raise error


def _hang():
    if record := os.environ.get("PID_FILE"):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
        Path(f"{record}.part").write_text(f"{os.getpid()} {child.pid}")
        Path(f"{record}.part").rename(record)
    time.sleep(300)


def _chatter():
    while True:
        print("x" * 10_000)


def _write_to_the_pipe(data):
    """What a library does that takes every open descriptor for its own."""
    os.write(4, data)
    time.sleep(300)


FAULTS = {
    "segfault": lambda a, b: ctypes.string_at(0),
    "abort": lambda a, b: os.abort(),
    "exit": lambda a, b: sys.exit(0),
    "hang": lambda a, b: _hang(),
    "chatter": lambda a, b: _chatter(),
    "noise": lambda a, b: _write_to_the_pipe(b"hello, world"),
    "raise": lambda a, b: _raise(ValueError("\x1b[2J<b>no</b>")),
    "none": lambda a, b: None,
    "list": lambda a, b: (a + b).tolist(),
    "masked": lambda a, b: np.ma.masked_array(a + b, mask=True),
    "objects": lambda a, b: (a + b).astype(object),
    "doubles": lambda a, b: (a + b).astype(np.float64),
    "big-endian": lambda a, b: (a + b).astype(">f4"),
    "flat": lambda a, b: (a + b).ravel(),
    "gigabytes": lambda a, b: np.broadcast_to(a[0, 0], (2**20, 2**20)),
    "transposed": lambda a, b: (a + b).T,
    "in-place": lambda a, b: (a + b, a.fill(0))[0],
    "overrun": lambda a, b: (a + b, _scribble(b, b.nbytes))[0],
    "underrun": lambda a, b: (a + b, _scribble(a, -4))[0],
    "fallback": lambda a, b: _raise(Fallback("ran on the CPU")),
    "no-reason": lambda a, b: _raise(Unsupported()),
}


class Faulty(Backend):
    def __init__(self, fault):
        self.fault = FAULTS[fault]

    def run(self, case, inputs):
        print("stdout is mine to use")
        return self.fault(*inputs) if case.shapes == TARGET else np.add(*inputs)


class FaultyBatches(Faulty):
    def run_batch(self, cases, inputs):
        return [self.run(*pair) for pair in zip(cases, inputs, strict=True)]


class Sticky(Backend):
    """Like a GPU after an illegal address: nothing works again."""

    broken = False

    def run(self, case, inputs):
        self.broken |= case.shapes == TARGET
        if self.broken:
            raise RuntimeError("illegal address")
        return np.add(*inputs)


class StickyBatches(Sticky):
    run_batch = FaultyBatches.run_batch


class CrashesAfterOthers(Backend):
    calls = 0

    def run(self, case, inputs):
        self.calls += 1
        if case.shapes == TARGET and self.calls > 1:
            os.abort()
        return np.add(*inputs)


class WrongInCompany(Backend):
    def run_batch(self, cases, inputs):
        return [
            np.add(*pair) + (case.shapes == TARGET and len(cases) > 1)
            for case, pair in zip(cases, inputs, strict=True)
        ]


class DropsAResult(Backend):
    def run_batch(self, cases, inputs):
        return [np.add(*pair) for case, pair in zip(cases, inputs, strict=True) if case.shapes != TARGET]


class AlwaysCrashes(Backend):
    def run(self, case, inputs):
        os.abort()


class ReusesItsBuffer(Backend):
    buffer = np.zeros(1 << 20, np.float32)

    def run(self, case, inputs):
        shape = np.broadcast_shapes(*case.shapes)
        return np.add(*inputs, out=self.buffer[: int(np.prod(shape))].reshape(shape))


class Lazy(Backend):
    def run(self, case, inputs):
        raise Unsupported("nothing at all")


class PretendGpu(Backend):
    device = "cuda"

    def run(self, case, inputs):
        return np.add(*inputs)


class DiesAtStart(Backend):
    def __init__(self):
        print("the driver is gone", file=sys.stderr)
        os.abort()


class StartsSlowly(Backend):
    """With `after`, that many workers start at once, and the next one hangs."""

    def __init__(self, after="0"):
        with open("starts", "a+") as starts:
            starts.write(".")
            if starts.tell() > int(after):
                starts.flush()
                _hang()

    def run(self, case, inputs):
        return os.abort() if case.shapes == TARGET else np.add(*inputs)


class HangsWhenShrunk(Backend):
    """Wrong on the one case that it is meant to be given."""

    def run(self, case, inputs):
        return np.add(*inputs) + 1 if case.shapes == TARGET else _hang()


class SlowBatches(Backend):
    """Answers only at the end of a batch. With `hangs`, it never does for two cases or more."""

    def __init__(self, hangs=""):
        self.hangs = hangs

    def run_batch(self, cases, inputs):
        time.sleep(300 if self.hangs and len(cases) > 1 else 0.05 * len(cases))
        return [np.add(*pair) for pair in inputs]


class Loose(Backend):
    """Off by `error` as a share of each result."""

    def __init__(self, ulps, error="1", dtypes=""):
        self.conventions = [Convention("error-bound", "its manual", dtypes=dtypes.split(), ulps=int(ulps))]
        self.error = float(error)

    def run(self, case, inputs):
        return (np.add(*inputs).astype(np.float64) * (1 - self.error)).astype(inputs[0].dtype)


class OnlyEmpty(Backend):
    """It returns early for an empty output, before it looks whether it has the operator."""

    def __init__(self, has=""):
        self.has = has

    def run(self, case, inputs):
        shape = np.broadcast_shapes(*case.shapes)
        if 0 not in shape and case.op != self.has:
            raise Unsupported("not yet")
        return np.add(*inputs)


class OneFeature(Backend):
    features = "layouts"


class Says(Backend):
    def run(self, case, inputs):
        raise ValueError(os.environ["MESSAGE"].encode().decode("unicode_escape"))


class Floors(Backend):
    def __init__(self, source=""):
        self.conventions = [Convention("integer-division-floors", source)] if source != "none" else []

    def run(self, case, inputs):
        return np.floor_divide(*inputs)


class Nosy(Backend):
    def run(self, case, inputs):
        raise Unsupported(str([name for name in ("opsweep_references", "pytest") if name in sys.modules]))
