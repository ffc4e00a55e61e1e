"""tract."""

import os
import tempfile
from typing import Any

# A backtrace in each error takes long to make, and buries the message.
os.environ["RUST_BACKTRACE"] = "0"

import tract


class Runner:
    def __init__(self, model: bytes) -> None:
        # tract reads a file. This one has no name, so an abort leaves nothing behind.
        with tempfile.TemporaryFile() as file:
            file.write(model)
            file.flush()
            file.seek(0)
            loaded = tract.onnx().load(f"/dev/fd/{file.fileno()}")
        self.names = [loaded.input_name(number) for number in range(loaded.input_count())]
        self.runnable = loaded.into_model().into_runnable()

    def __call__(self, feeds: dict[str, Any]) -> list[Any]:
        return [output.to_numpy() for output in self.runnable.run([feeds[name] for name in self.names])]
