"""`--model` and `--input-shape`. Only a run that has a model imports onnx."""

from importlib.util import find_spec
from pathlib import Path

import pytest

from opsweep.models.errors import ModelError
from opsweep.models.input_shapes import parse_input_shapes
from opsweep.results.format import SweptModel
from opsweep.text import one_line


def read_models(config: pytest.Config) -> tuple[tuple[str, ...], tuple[SweptModel, ...]]:
    """The ids of their cases, and the models."""
    option = config.option
    if not option.model:
        if option.input_shape:
            raise pytest.UsageError("--input-shape is for the inputs of a --model")
        return (), ()
    if not find_spec("onnx"):
        raise pytest.UsageError("--model needs the onnx package: install opsweep's onnx extra")
    from opsweep.models.importing import import_models

    paths = {name: config.invocation_params.dir / Path(name).expanduser() for name in option.model}
    try:
        ids, models = import_models(paths, parse_input_shapes(option.input_shape))
    except ModelError as error:
        raise pytest.UsageError(one_line(str(error), 1000)) from None
    if not ids:
        reasons = [f"{node['type']}: {node['reason']}" for model in models for node in model["nodes"]]
        raise pytest.UsageError(
            one_line(f"--model: no node can be swept ({'; '.join(reasons) or 'all are constants'})")
        )
    return ids, tuple(models)
