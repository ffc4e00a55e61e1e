"""Backends that tell machines, processes and devices apart."""

import os
import signal
import time
from pathlib import Path

from opsweep import Answer, Unavailable
from opsweep.backends.array_library import NumPy


class Devices(NumPy):
    """Its devices are in the variable DEVICES. Each process that runs a case notes its device in `log`."""

    def __init__(self, log, target="0", broken=""):
        super().__init__()
        self.shared_targets = os.environ.get("DEVICES", "").split()
        if target not in self.shared_targets:
            raise Unavailable(f"there is no device {target}")
        self.target, self.log, self.broken = target, log, broken

    def describe(self):
        return {"device": os.environ.get("MODEL", "one model"), "version": os.environ.get("RELEASE", "1")}

    def run(self, case, inputs):
        Path(self.log, f"{os.environ.get('PYTEST_XDIST_WORKER')} on {self.target}").touch()
        if self.target == self.broken:
            raise RuntimeError("this device is broken")
        return Answer(super().run(case, inputs), ran_on=self.target)


class TakesNoTarget(Devices):
    def __init__(self, log):
        super().__init__(log)


class KillsPytest(NumPy):
    """Kills the pytest worker that started it, and then hangs as a stuck kernel would."""

    def __init__(self, log):
        super().__init__()
        self.log = log

    def run(self, case, inputs):
        if case.op == "mul" and "PYTEST_XDIST_WORKER" in os.environ:
            Path(self.log, str(os.getpid())).touch()
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(120)
        return super().run(case, inputs)
