"""Engines of a user's, on ONNX's reference evaluator."""

import os
import time
from pathlib import Path

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from opsweep import OnnxBackend, Unsupported


class Sound(OnnxBackend):
    def load(self, model):
        evaluator = ReferenceEvaluator(self.prepared(onnx.load_from_string(model)))
        return lambda feeds: evaluator.run(None, feeds)

    def prepared(self, model):
        return model


class SwapsSub(Sound):
    """Only where `b` is a constant."""

    def prepared(self, model):
        constants = {each.name for each in model.graph.initializer}
        for node in model.graph.node:
            if node.op_type == "Sub" and node.input[1] in constants:
                node.input.reverse()
        return model


class LacksMul(Sound):
    def prepared(self, model):
        if any(node.op_type == "Mul" for node in model.graph.node):
            raise Unsupported("no Mul")
        return model


class Old(Sound):
    opset = 11
    cases_per_model = 1

    def prepared(self, model):
        assert [each.version for each in model.opset_import] == [11]
        assert len(model.graph.output) == 1
        return model


class DiesOnOneShape(Sound):
    def load(self, model):
        run = super().load(model)
        return lambda feeds: os.abort() if (2, 3) in map(np.shape, feeds.values()) else run(feeds)


class GivesOneArray(Sound):
    def load(self, model):
        run = super().load(model)
        return lambda feeds: run(feeds)[0]


class HangsWhenShrunk(SwapsSub):
    def run_model(self, jobs):
        if jobs[0][0].shapes != ((3, 1), (1, 3)):
            Path(os.environ["PID_FILE"]).write_text(str(os.getpid()))
            time.sleep(300)
        return super().run_model(jobs)
