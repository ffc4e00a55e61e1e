"""A worker's loop: greet, then answer each batch until the pipe closes."""

import faulthandler
import io
import json
import os
from collections.abc import Sequence

from opsweep.backend import Backend
from opsweep.wire import protocol
from opsweep.wire.shared_file import MAX_BYTES, WorkersEnd
from opsweep.worker.execute import execute
from opsweep.worker.loading import start_backend
from opsweep.worker.replies import Buffer

_BUFFER_BYTES = 1 << 16


def serve(request_fd: int, reply_fd: int, name: str, options_json: str, shared_address: str) -> None:
    faulthandler.enable()
    shared = WorkersEnd.at(shared_address)
    with (
        io.BufferedReader(io.FileIO(request_fd), _BUFFER_BYTES) as requests,
        open(reply_fd, "wb", _BUFFER_BYTES) as replies,
    ):

        def send(message: protocol.Message, payload: Sequence[Buffer] = ()) -> None:
            if shared and 0 < message.get("bytes", 0) <= MAX_BYTES and shared.write(payload):
                message[protocol.SHARED], payload = True, ()
            replies.write(protocol.frame(message))
            replies.writelines(payload)
            replies.flush()

        backend, greeting = start_backend(name, json.loads(options_json))
        send({**greeting, protocol.SHARED: shared is not None})
        if backend is None:
            return
        Backend._send = send
        tick = shared.tick if shared else lambda count: os.write(reply_fd, protocol.TICK)
        while prefix := requests.read(protocol.LENGTH.size):
            batch = json.loads(requests.read(*protocol.LENGTH.unpack(prefix)))
            tensors = shared.reader() if shared and protocol.SHARED in batch else requests
            send(*execute(backend, batch, tensors.readinto, tick))
