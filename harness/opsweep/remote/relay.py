"""Backends on another machine, for the controller to greet before the sweep and to probe after it.

Both ends of the exchange are here. It runs on xdist's own gateway, while no pytest worker is using that.
"""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from opsweep.backend import BadOption, Unavailable
from opsweep.driver.greeting import read_facts
from opsweep.driver.running_backends import RunningBackends
from opsweep.driver.specs import Spec
from opsweep.driver.workers import Worker, start_worker
from opsweep.remote.backend_files import pack, unpack
from opsweep.sweep.origins import origin_of
from opsweep.wire import protocol
from opsweep.wire.pipe import Lost
from opsweep_cases.dtypes import Array

_CLOSE_SECONDS = 30
_POLL_SECONDS = 0.25


@contextmanager
def relayed(running: RunningBackends, gateway: Any, *, same_machine: bool) -> Iterator["Relay"]:
    """In here, workers start at the other end of the gateway."""
    channel = gateway.remote_exec(f"from {__name__} import serve; serve(channel)")
    relay, local_start = Relay(channel, running.closing), running.start
    running.start = lambda spec: _RelayedWorker(relay, spec, running, same_machine)
    try:
        yield relay
    finally:
        running.close()
        running.start = local_start
        with suppress(OSError, EOFError, channel.RemoteError):
            channel.send(None)
            channel.waitclose(_CLOSE_SECONDS if relay.is_sound else 0)


class Relay:
    def __init__(self, channel: Any, abandoned: threading.Event) -> None:
        self._channel = channel
        self._abandoned = abandoned
        self._lock = threading.Lock()
        self.is_sound = True

    def ask(self, *request: object) -> Any:
        with self._lock:
            if not self.is_sound:
                raise Unavailable("the other machine no longer answers")
            # After Ctrl-C, the next reply would be to this request.
            self.is_sound = False
            try:
                self._channel.send(request)
                kind, *reply = self._receive()
            except (OSError, EOFError, self._channel.RemoteError) as error:
                raise Unavailable(f"the other machine no longer answers: {error}") from None
            self.is_sound = True
        if kind == "lost":
            lost = Lost(*json.loads(reply[0]))
            lost.started = reply[1]
            raise lost
        if kind != "done":
            raise (BadOption if kind == "bad option" else Unavailable)(json.loads(reply[0]))
        return reply

    def _receive(self) -> Any:
        while not self._abandoned.is_set():
            with suppress(self._channel.TimeoutError):
                return self._channel.receive(_POLL_SECONDS)
        raise Unavailable("the run was stopped")

    def origin_of(self, program: Spec) -> str:
        return str(self.ask("origin", program.name, program.options)[0])


class _RelayedWorker:
    def __init__(self, relay: Relay, spec: Spec, running: RunningBackends, same_machine: bool) -> None:
        self._relay = relay
        packed = pack(spec, same_machine=same_machine)
        self._number, facts = relay.ask(
            "start", packed, spec.heap_options, running.case_timeout, running.in_process
        )
        self.greeting = read_facts(json.loads(facts))

    def run(self, request: protocol.Request, meanwhile: Iterator[None]) -> tuple[protocol.Message, Array]:
        batch = json.dumps(request.message(compact=True))
        payload = b"".join(request.payload)
        reply, data = self._relay.ask("run", self._number, batch, payload, request.extra_seconds)
        return json.loads(reply), np.frombuffer(data, np.uint8).copy()

    def close(self) -> None:
        with suppress(Unavailable):
            self._relay.ask("close", self._number)


def serve(channel: Any) -> None:
    """The other machine's end. Text goes as JSON, since execnet refuses some that a backend can write."""
    workers: list[Worker] = []
    with TemporaryDirectory(prefix="opsweep-") as folder, ExitStack() as cleanup:

        def answer(request: Sequence[Any]) -> tuple[Any, ...]:
            match request:
                case ("start", packed, heap_options, case_timeout, in_process):
                    spec = replace(unpack(packed, folder), **heap_options)
                    workers.append(start_worker(spec, case_timeout=case_timeout, in_process=in_process))
                    cleanup.callback(workers[-1].close)
                    return len(workers) - 1, json.dumps(asdict(workers[-1].greeting))
                case ("origin", name, options):
                    return (origin_of(Spec(name, options)),)
                case ("run", number, batch, payload, extra_seconds):
                    rebuilt = protocol.Request.from_compact(json.loads(batch), [memoryview(payload)])
                    reply, data = workers[number].run(rebuilt._replace(extra_seconds=extra_seconds), iter(()))
                    return json.dumps(reply), data.tobytes()
            workers[request[1]].close()
            return ()

        for request in iter(channel.receive, None):
            try:
                channel.send(("done", *answer(request)))
            except Lost as lost:
                channel.send(("lost", json.dumps([lost.verdict, lost.message]), lost.started))
            except (BadOption, Unavailable) as error:
                kind = "bad option" if isinstance(error, BadOption) else "unavailable"
                channel.send((kind, json.dumps(str(error))))
