"""Builds a model of OpenVINO's own operators. It follows openvino.py in a reproducer."""

from typing import Any

import numpy as np

from opsweep.backends.engines.runners.openvino import ov, tensor_of, type_of

ops = ov.opset13


class Network:
    def __init__(self) -> None:
        self.parameters: list[Any] = []
        self.feeds: dict[str, Any] = {}
        self.earlier_feeds: dict[str, Any] = {}

    def constant(self, values: Any) -> Any:
        array = values if isinstance(values, np.ndarray) else np.array(values, np.int64)
        return ov.op.Constant(tensor_of(array), shared_memory=False)

    def fed(self, values: Any, earlier: Any = None) -> Any:
        """With `earlier`, the extents are left open, and the model meets that first."""
        array = values if isinstance(values, np.ndarray) else np.array(values, np.int64)
        name = f"x{len(self.parameters)}"
        extents = list(array.shape) if earlier is None else [-1] * array.ndim
        self.parameters.append(ov.op.Parameter(type_of(array.dtype), ov.PartialShape(extents)))
        self.parameters[-1].output(0).set_names({name})
        self.feeds[name] = array
        if earlier is not None:
            self.earlier_feeds[name] = earlier
        return self.parameters[-1]

    def model(self, *outputs: Any) -> Any:
        return ov.Model([ov.op.Result(node.output(0)) for node in outputs], self.parameters)
