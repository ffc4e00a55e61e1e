"""A reproducer's way to a backend that is a program: just enough of the protocol for one case."""

import json
import os
from collections.abc import Sequence
from textwrap import dedent

from opsweep.backends.engines.onnx_backend import opset_for
from opsweep.backends.engines.scripts import script_of, spell_runs
from opsweep.judging.batch import Batch

_ASK = """

def receive(stream):
    while prefix := stream.read(4):
        if length := int.from_bytes(prefix, "little"):
            message = json.loads(stream.read(length))
            if message["type"] not in ("building", "built"):
                return message
    raise SystemExit("the program ended without an answer")


def ask(request, payload):
    program = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(program.kill)
    hello = receive(program.stdout)
    assert hello["type"] == "hello", hello
    text = json.dumps(request).encode()
    program.stdin.write(len(text).to_bytes(4, "little") + text + payload)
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
_RUN = """

def run(inputs):
    return ask(request, b"".join(x.tobytes() for x in inputs))
"""
_RUN_MODEL = """\
    model, runs = onnx_model(inputs), [{runs}]
    payload = model + b"".join(x.tobytes() for feeds in runs for x in feeds.values())
    described = [
        [dict(name=name, dtype=x.dtype.name, shape=x.shape) for name, x in feeds.items()] for feeds in runs
    ]
    case = dict(id={id!r}, max_bytes=expected.nbytes, model_bytes=len(model), runs=described)
    return ask(dict(type="models", batch=0, cases=[case], bytes=len(payload)), payload)
"""


def program_runner(command: Sequence[str], batch: Batch, onnx_opset: int) -> str:
    """Defines `run(inputs)` for a batch of one case."""
    # The script may be run from any folder.
    words = [os.path.abspath(word) if "/" in word and os.path.exists(word) else word for word in command]
    head = f"import atexit\nimport json\nimport subprocess\n\ncommand = {words!r}\n"
    if not onnx_opset:
        request = json.loads(json.dumps(batch.request([0], 0).message(compact=False)))
        return f"{head}request = {request!r}\n{_ASK}{_RUN}"
    from opsweep.backends.engines.onnx_lowering import OnnxModel
    from opsweep.backends.engines.onnx_text import model_source

    [case], inputs = batch.cases, batch.inputs.of(0)
    model = OnnxModel([(case, inputs)], opset_for(case, onnx_opset))
    run = _RUN_MODEL.format(runs=", ".join(spell_runs(inputs, model)), id=case.id)
    return head + script_of(case, [], _ASK.strip(), model_source(model, inputs), run=dedent(run).splitlines())
