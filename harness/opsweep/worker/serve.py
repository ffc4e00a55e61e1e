"""A worker's loop: greet, then answer each batch until the pipe closes."""

import faulthandler
import io
import json
import os
from collections.abc import Sequence

from opsweep import protocol
from opsweep.backend import Backend
from opsweep.tick_counter import open_counter
from opsweep.tuning import tune_process
from opsweep.worker.execute import Buffer, execute
from opsweep.worker.loading import start_backend

_BUFFER_BYTES = 1 << 16


def serve(request_fd: int, reply_fd: int, name: str, options_json: str, counter_address: str) -> None:
    faulthandler.enable()
    tune_process()
    with (
        io.BufferedReader(io.FileIO(request_fd), _BUFFER_BYTES) as requests,
        open(reply_fd, "wb", _BUFFER_BYTES) as replies,
    ):

        def send(message: protocol.Message, payload: Sequence[Buffer] = ()) -> None:
            replies.write(protocol.frame(message))
            replies.writelines(payload)
            replies.flush()

        backend, greeting = start_backend(name, json.loads(options_json))
        send(greeting)
        if backend is None:
            return
        Backend._send = send
        tick = open_counter(counter_address) or (lambda count: os.write(reply_fd, protocol.TICK))
        while prefix := requests.read(protocol.LENGTH.size):
            batch = json.loads(requests.read(*protocol.LENGTH.unpack(prefix)))
            send(*execute(backend, batch, requests.readinto, tick))
