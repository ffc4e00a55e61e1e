"""Backends that get graphs wrong."""

import numpy as np

from opsweep import Backend


class NodeByNode(Backend):
    """It reads a graph from its params, as docs/graphs.md says."""

    supported_operators = "all"

    def node(self, op, inputs, params, readers):
        functions = {"relu": lambda x: np.maximum(x, 0), "neg": np.negative, "abs": np.abs}
        functions |= {"add": np.add, "sub": np.subtract, "mul": np.multiply, "matmul": np.matmul}
        functions |= {"transpose": lambda x, perm: np.transpose(x, perm)}
        return np.asarray(functions[op](*inputs, **params))

    def run(self, case, inputs):
        if case.op != "graph":
            return self.node(case.op, inputs, case.params, [])
        values, nodes = {f"x{number}": each for number, each in enumerate(inputs)}, case.params["nodes"]
        for node in nodes:
            readers = [each["op"] for each in nodes if node["output"] in each["inputs"]]
            operands = [values[name] for name in node["inputs"]]
            values[node["output"]] = self.node(node["op"], operands, node["params"], readers)
        return values["y"]


class Declaring(NodeByNode):
    supported_operators = ("graph", "relu", "neg", "abs", "add", "sub", "mul", "matmul", "transpose")


class DropsTransposes(Declaring):
    def node(self, op, inputs, params, readers):
        if op == "transpose" and "sub" in readers and len(set(inputs[0].shape)) == 1:
            return inputs[0]
        return super().node(op, inputs, params, readers)


class TwoRewrites(DropsTransposes):
    def node(self, op, inputs, params, readers):
        is_dropped = op == "neg" and "relu" in readers
        return inputs[0] if is_dropped else super().node(op, inputs, params, readers)


class WrongAbs(Declaring):
    def node(self, op, inputs, params, readers):
        return inputs[0] if op == "abs" else super().node(op, inputs, params, readers)


class RoundsBadlyToo(DropsTransposes):
    def node(self, op, inputs, params, readers):
        result = super().node(op, inputs, params, readers)
        return np.asarray(np.nextafter(result, np.inf, dtype=result.dtype)) if op == "sub" else result
