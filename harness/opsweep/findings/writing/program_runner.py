"""A reproducer's way to a backend that is a program: just enough of the protocol for one case."""

import json
import os
from collections.abc import Sequence

from opsweep.judging.batch import Batch

_RUN = """

def receive(stream):
    while prefix := stream.read(4):
        if length := int.from_bytes(prefix, "little"):
            message = json.loads(stream.read(length))
            if message["type"] not in ("building", "built"):
                return message
    raise SystemExit("the program ended without an answer")


def run(inputs):
    program = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(program.kill)
    hello = receive(program.stdout)
    assert hello["type"] == "hello", hello
    text = json.dumps(request).encode()
    program.stdin.write(len(text).to_bytes(4, "little") + text + b"".join(x.tobytes() for x in inputs))
    program.stdin.flush()
    reply = receive(program.stdout)
    assert reply["type"] == "results" and reply["batch"] == request["batch"], reply
    [result] = reply["results"]
    assert "status" not in result, result
    assert tuple(result["shape"]) == expected.shape, f"wrong shape {result['shape']}, not {expected.shape}"
    assert result["dtype"] == expected.dtype.name, f"wrong dtype {result['dtype']}"
    assert reply["bytes"] == result["bytes"] <= expected.nbytes, result
    return np.frombuffer(program.stdout.read(result["bytes"]), result["dtype"]).reshape(result["shape"])
"""


def program_runner(command: Sequence[str], batch: Batch) -> str:
    """Defines `run(inputs)` for a batch of one case."""
    request = json.loads(json.dumps(batch.request([0], 0).message(compact=False)))
    # The script may be run from any folder.
    words = [os.path.abspath(word) if "/" in word and os.path.exists(word) else word for word in command]
    return (
        f"import atexit\nimport json\nimport subprocess\n\ncommand = {words!r}\nrequest = {request!r}\n{_RUN}"
    )
