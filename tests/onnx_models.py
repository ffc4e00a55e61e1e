"""Small models for the tests of --model."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WEIGHT = 0.123456


def node(node_type, inputs, outputs, name="", **attributes):
    inputs, outputs = ([each.replace("-", "") for each in text.split()] for text in (inputs, outputs))
    return helper.make_node(node_type, inputs, outputs, name, **attributes)


def model(nodes, inputs, constants=(), opset=18):
    """`inputs` are float32, by name with their shapes. The last node gives the output."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()],
        [helper.make_empty_tensor_value_info(nodes[-1].output[0])],
        [numpy_helper.from_array(np.asarray(values), name) for name, values in dict(constants).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def small_net(relu_name="first relu", batch=1):
    nodes = [
        node("Conv", "x w bias", "a", "stem", strides=[1, 1]),
        node("Relu", "a", "b", relu_name),
        node("Mul", "b half", "c", "scale"),
        node("LRN", "c", "d", "norm", size=3),
        node("Reshape", "d shape", "y", "flat"),
    ]
    constants = {
        "w": np.full((6, 2, 3, 3), WEIGHT, np.float32),
        "bias": np.full(6, WEIGHT, np.float32),
        "half": np.float32(0.5),
        "shape": np.array([0, -1]),
    }
    return model(nodes, {"x": (batch, 2, 25, 25)}, constants, opset=13)


def saved(proto, path, **options):
    onnx.save(proto, path, **options)
    return path
