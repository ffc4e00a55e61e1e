"""What the driver needs of a worker, wherever it runs."""

from collections.abc import Iterator
from threading import Event
from typing import Protocol

from opsweep.driver.greeting import Greeting
from opsweep.driver.in_process import InProcess
from opsweep.driver.onnx_program import OnnxProgram
from opsweep.driver.specs import Spec
from opsweep.driver.subprocess_worker import Subprocess
from opsweep.wire import protocol
from opsweep_cases.dtypes import Array


class Worker(Protocol):
    greeting: Greeting

    def run(self, request: protocol.Request, meanwhile: Iterator[None]) -> tuple[protocol.Message, Array]:
        """The reply and its bytes. Takes steps of `meanwhile` in place of waiting. Raises Lost."""

    def close(self) -> None: ...


def start_worker(
    spec: Spec, *, case_timeout: float, in_process: bool, abandoned: Event | None = None
) -> Worker:
    """Raises Unavailable or BadOption."""
    if in_process:
        return InProcess(spec)
    worker = Subprocess(spec, case_timeout, abandoned or Event())
    return OnnxProgram(worker) if worker.greeting.onnx_opset else worker
