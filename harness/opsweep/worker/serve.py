"""A worker's loop: greet, then answer each batch until the pipe closes."""

import faulthandler
import json
import os
from collections.abc import Sequence
from functools import partial

from opsweep import protocol
from opsweep.backend import Backend
from opsweep.worker.execute import Buffer, execute
from opsweep.worker.loading import start_backend


def serve(request_fd: int, reply_fd: int, name: str, options_json: str) -> None:
    faulthandler.enable()
    protocol.collect_garbage_seldom()
    with open(request_fd, "rb") as requests, open(reply_fd, "wb") as replies:

        def send(message: protocol.Message, payload: Sequence[Buffer] = ()) -> None:
            replies.write(protocol.frame(message))
            replies.writelines(payload)
            replies.flush()

        def read_into(target: memoryview) -> None:
            if requests.readinto(target) != len(target):
                raise SystemExit("the pipe closed in the middle of a batch")

        backend, greeting = start_backend(name, json.loads(options_json))
        send(greeting)
        if backend is None:
            return
        Backend._send = send
        tick = partial(os.write, reply_fd, protocol.TICK)
        while prefix := requests.read(protocol.LENGTH.size):
            batch = json.loads(requests.read(*protocol.LENGTH.unpack(prefix)))
            send(*execute(backend, batch, read_into, tick))
