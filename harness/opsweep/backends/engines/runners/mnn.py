"""MNN."""

import os
import tempfile
from pathlib import Path
from typing import Any

# The converter itself: MNN.tools.mnnconvert, which wraps it, reports to a server.
import _tools
import MNN
import numpy as np

# MNN holds booleans and 64-bit indices as int32.
HELD_AS = {"bool": "int32", "int64": "int32"}
TYPES = {"float32": MNN.expr.float, "int32": MNN.expr.int, "int8": MNN.expr.int8, "uint8": MNN.expr.uint8}


class Runner:
    def __init__(self, model: bytes, inputs: list[str], outputs: dict[str, bool]) -> None:
        """`outputs` says of each whether it is boolean."""
        self.inputs, self.outputs = inputs, outputs
        with tempfile.TemporaryDirectory() as folder:
            self.module = MNN.nn.load_module_from_file(convert(model, folder), inputs, list(outputs))

    def __call__(self, feeds: dict[str, Any]) -> list[Any]:
        held = [
            feeds[name].astype(HELD_AS.get(feeds[name].dtype.name, feeds[name].dtype)) for name in self.inputs
        ]
        results = self.module.forward(list(map(variable_of, held)))
        if len(results) != len(self.outputs):
            raise RuntimeError("MNN's forward gave no outputs")
        return list(map(array_of, results, self.outputs.values()))


def convert(model: bytes, folder: str) -> str:
    source, converted = Path(folder, "model.onnx"), Path(folder, "model.mnn")
    source.write_bytes(model)
    files = ["--modelFile", str(source), "--MNNModel", str(converted)]
    # It writes a scratch file of a fixed name into the current folder, which other workers share.
    before = os.getcwd()
    os.chdir(folder)
    try:
        # Without a bizCode it prints a line for each model, which would end up in every crash's message.
        _tools.mnnconvert(["", "-f", "ONNX", "--bizCode", "test", *files])
    finally:
        os.chdir(before)
    if not converted.exists():
        raise RuntimeError("MNN's converter wrote no model")
    return str(converted)


def variable_of(values: Any) -> Any:
    data = values.ravel().tolist() if values.dtype == np.int8 else values  # it takes no array of int8
    return MNN.expr.const(data, list(values.shape), MNN.expr.NCHW, TYPES[values.dtype.name])


def array_of(result: Any, is_boolean: bool) -> Any:
    if result.shape is None:
        raise RuntimeError("MNN could not work out the output's shape")
    if min(result.shape, default=0) < 0:
        raise RuntimeError(f"MNN gave an output with a negative extent: {result.shape}")
    if 0 in result.shape:  # it cannot be read
        values = np.zeros(result.shape, next(name for name in TYPES if TYPES[name] == result.dtype))
    else:
        try:
            values = np.array(MNN.expr.convert(result, MNN.expr.NCHW).read())
        except SystemError:  # how its binding reports a null pointer
            raise RuntimeError(f"MNN gave no data for an output of shape {result.shape}") from None
    # Any other value is no boolean, and stays as it is to be judged.
    return values.astype(bool) if is_boolean and np.isin(values, (0, 1)).all() else values
