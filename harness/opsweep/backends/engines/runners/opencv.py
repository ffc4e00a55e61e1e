"""OpenCV's dnn module."""

import os
import tempfile
from typing import Any

import numpy as np

os.environ.setdefault("OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES", "1")

import cv2

IS_4X = cv2.__version__.startswith("4.")


class Runner:
    def __init__(self, model: bytes, ranks: dict[str, int], target: str, classic: bool) -> None:
        """`ranks` has that of each output."""
        self.ranks = ranks
        cv2.setNumThreads(1)
        if target == "cpu":
            cv2.ocl.setUseOpenCL(False)
        if hasattr(cv2, "setUseExactNumpyDtypes"):
            cv2.setUseExactNumpyDtypes(True)
        if classic:
            # 5.0 obeys `engine` only when it reads a file.
            with tempfile.NamedTemporaryFile(suffix=".onnx", buffering=0) as file:
                file.write(model)
                self.net = cv2.dnn.readNetFromONNX(file.name, vars(cv2.dnn)["ENGINE_CLASSIC"])
        else:
            self.net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
        if target == "cuda" and (classic or IS_4X) and len(ranks) > 1:
            # Asked for an output that the importer folded away, CUDA crashes, and a neighbour is blamed.
            for name in ranks:
                if self.net.getLayerId(name) < 0:
                    raise LookupError(f"the importer left no layer for the output {name}")
        self.net.setPreferableBackend(
            cv2.dnn.DNN_BACKEND_CUDA if target == "cuda" else cv2.dnn.DNN_BACKEND_OPENCV
        )
        self.net.setPreferableTarget(getattr(cv2.dnn, f"DNN_TARGET_{target.upper()}"))

    def __call__(self, feeds: dict[str, Any]) -> list[Any]:
        for name, values in feeds.items():
            # The binding would read the last of three axes as an image's channels.
            self.net.setInput(cv2.Mat(values, wrap_channels=False) if values.ndim == 3 else values, name)
        return list(map(unpadded, self.net.forward(list(self.ranks)), self.ranks.values()))


def unpadded(output: Any, rank: int) -> Any:
    """In OpenCV 4 a Mat has at least two axes: (n,) is kept as (n, 1), and a scalar as (1, 1)."""
    if IS_4X and output is not None and output.shape[1:] == (1,) and rank < 2:
        return output.reshape(()) if rank == 0 and output.size == 1 else output[:, 0]
    return output
