"""A program that asks for each case as an ONNX model. The lowering is done on this side of its pipe."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from math import prod

import numpy as np

from opsweep.backend import Unavailable, Unsupported
from opsweep.backends.engines.onnx_backend import opset_for
from opsweep.driver.subprocess_worker import Subprocess
from opsweep.wire import protocol
from opsweep.wire.pipe import Lost
from opsweep.wire.reply import MalformedReply, read_results
from opsweep_cases.dtypes import Array, numpy_dtype


class OnnxProgram:
    def __init__(self, program: Subprocess) -> None:
        if not find_spec("onnx"):
            program.close()
            raise Unavailable("it asks for ONNX models, which need onnx; install opsweep's onnx extra")
        self._program, self.greeting = program, program.greeting

    def run(self, request: protocol.Request, meanwhile: Iterator[None]) -> tuple[protocol.Message, Array]:
        results = self._refusals(request)
        kept = [number for number in range(len(request.cases)) if number not in results]
        data = np.empty(0, np.uint8)
        if kept:
            try:
                reply, data = self._program.run(as_models(request, kept, self.greeting.onnx_opset), meanwhile)
                if reply.get("type") == "failed":
                    return reply, data
                read_results(reply, len(kept))
                results.update(zip(kept, reply["results"], strict=False))
            except MalformedReply as error:
                self.close()
                raise Lost("crash", f"the worker broke the protocol: {error}") from None
            except Lost as lost:
                lost.started = kept[min(lost.started, len(kept)) - 1] + 1 if lost.started else 0
                raise
        return {"type": "results", "results": [results[number] for number in sorted(results)]}, data

    def _refusals(self, request: protocol.Request) -> dict[int, protocol.Message]:
        from opsweep.backends.engines.onnx_schemas import check_onnx

        refusals = {}
        for number, case in enumerate(request.cases):
            try:
                check_onnx(case, opset_for(case, self.greeting.onnx_opset))
            except Unsupported as refusal:
                refusals[number] = {"status": "unsupported", "message": str(refusal)}
        return refusals

    def close(self) -> None:
        self._program.close()


def as_models(request: protocol.Request, numbers: Sequence[int], highest_opset: int) -> protocol.Request:
    """Some of a batch's cases, each as a model of its own and the feeds of its runs."""
    from opsweep.backends.engines.onnx_lowering import OnnxModel

    inputs, described, payload = _inputs_by_case(request), [], []
    for number in numbers:
        case = request.cases[number]
        model = OnnxModel([(case, inputs[number])], opset_for(case, highest_opset))
        content = model.proto.SerializeToString()
        runs = [
            [{"name": name, "dtype": each.dtype.name, "shape": each.shape} for name, each in feeds.items()]
            for feeds in model.runs
        ]
        described.append(
            {"id": case.id, "max_bytes": request.max_bytes[number], "model_bytes": len(content), "runs": runs}
        )
        payload += [content, *(each.tobytes() for feeds in model.runs for each in feeds.values())]
    return request._replace(
        type=protocol.MODELS,
        cases=[request.cases[number] for number in numbers],
        max_bytes=[request.max_bytes[number] for number in numbers],
        payload=[memoryview(each) for each in payload],
        models=described,
    )


def _inputs_by_case(request: protocol.Request) -> list[list[Array]]:
    data, start = b"".join(request.payload), 0
    inputs: list[list[Array]] = [[] for _ in request.cases]
    for operand, dtype in enumerate(request.cases[0].dtypes):
        for own, case in zip(inputs, request.cases, strict=True):
            shape = case.shapes[operand]
            own.append(np.frombuffer(data, numpy_dtype(dtype), prod(shape), start).reshape(shape))
            start += own[-1].nbytes
    return inputs
