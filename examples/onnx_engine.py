"""Any engine that reads ONNX. Run it with `opsweep run --backend=examples/onnx_engine.py:MyEngine`."""

import onnxruntime

from opsweep import OnnxBackend


class MyEngine(OnnxBackend):
    def load(self, model):
        session = onnxruntime.InferenceSession(model)
        return lambda feeds: session.run(None, feeds)
