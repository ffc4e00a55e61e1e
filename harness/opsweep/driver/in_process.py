"""A backend in this process, for `--in-process`."""

import io
import json
from collections.abc import Iterator

import numpy as np

from opsweep.backend import BadOption
from opsweep.backends.programs import PROGRAMS
from opsweep.driver.greeting import read_greeting
from opsweep.driver.specs import Spec
from opsweep.wire import protocol
from opsweep.worker.execute import execute
from opsweep.worker.loading import start_backend
from opsweep_cases.dtypes import Array


class InProcess:
    """For a debugger: nothing here survives a crash or ends a hang."""

    def __init__(self, spec: Spec) -> None:
        if spec.name in PROGRAMS:
            raise BadOption("it is a program of its own, so it cannot go with --in-process")
        if "python" in spec.options:
            raise BadOption("python= needs a worker, so it cannot go with --in-process")
        self._backend, greeting = start_backend(spec.location, spec.constructor_options)
        self.greeting = read_greeting(greeting)

    def run(self, request: protocol.Request, meanwhile: Iterator[None]) -> tuple[protocol.Message, Array]:
        assert self._backend is not None
        source = io.BytesIO(b"".join(request.payload))
        # Through JSON, so that the backend sees just what it would in a worker.
        batch = json.loads(json.dumps(request.message(compact=True)))
        reply, outputs = execute(self._backend, batch, source.readinto, lambda count: None)
        return json.loads(json.dumps(reply)), np.frombuffer(b"".join(outputs), np.uint8)

    def close(self) -> None:
        self._backend = None
