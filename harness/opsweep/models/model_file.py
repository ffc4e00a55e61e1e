"""Opens a model, and reads its stored tensors one at a time."""

from collections.abc import Iterator
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from opsweep.models.errors import ModelError
from opsweep_cases.dtypes import Array

MAX_BYTES = 2**31 - 1  # protobuf's own limit
MAX_NODES = 100_000
_STANDARD_DOMAINS = ("", "ai.onnx")


class ModelFile:
    def __init__(self, path: Path) -> None:
        """Raises ModelError."""
        self._folder = path.parent.resolve()
        self.proto = _parsed(path)
        self.graph = self.proto.graph
        self.opsets = {
            ("" if is_standard(each) else each.domain): each.version for each in self.proto.opset_import
        }
        if not self.graph.node or not self.graph.output or "" not in self.opsets:
            raise ModelError(
                "it is not an ONNX model, or it is cut short: it lacks nodes, outputs or an opset"
            )
        if len(self.graph.node) > MAX_NODES:
            raise ModelError(f"its {len(self.graph.node):,} nodes are past the limit of {MAX_NODES:,}")
        self.stored = {each.name: each for each in self.graph.initializer}
        self.inputs = [each for each in self.graph.input if each.name not in self.stored]
        self._check_connections()

    def _check_connections(self) -> None:
        made = {"", *self.stored, *(each.name for each in self.inputs)}
        made.update(each.values.name for each in self.graph.sparse_initializer)
        for node in self.graph.node:
            if not all(
                isinstance(text, str) for text in (node.name, node.op_type, *node.input, *node.output)
            ):
                raise ModelError("it is damaged: a name in it is not UTF-8")
            for name in (each for each in node.input if each not in made):
                raise ModelError(
                    f"it is damaged: a {node.op_type} node reads {name!r}, which nothing before it gives"
                )
            made.update(node.output)

    def is_at_hand(self, tensor: onnx.TensorProto) -> bool:
        """External data counts only inside the model's folder, wherever its links lead."""
        if not uses_external_data(tensor):
            return True
        try:
            path = (self._folder / ExternalDataInfo(tensor).location).resolve()
            return path.is_relative_to(self._folder) and path.is_file()
        except (OSError, RuntimeError, TypeError, ValueError):
            return False

    def read(self, tensor: onnx.TensorProto) -> Array:
        """Of one that is at hand. Raises ModelError."""
        copy = onnx.TensorProto()
        copy.CopyFrom(tensor)
        try:
            return onnx.numpy_helper.to_array(copy, str(self._folder))
        except (OSError, KeyError, TypeError, ValueError, onnx.checker.ValidationError) as error:
            raise ModelError(f"it is damaged: the tensor {tensor.name!r} cannot be read: {error}") from None


def is_standard(each: onnx.NodeProto | onnx.OperatorSetIdProto) -> bool:
    return each.domain in _STANDARD_DOMAINS


def inner_nodes(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """Those in the branches of an If, or the body of a Loop."""
    for graph in (graph for each in node.attribute for graph in (each.g, *each.graphs)):
        for inner in graph.node:
            yield inner
            yield from inner_nodes(inner)


def _parsed(path: Path) -> onnx.ModelProto:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise ModelError(
                f"its {size:,} bytes are past the limit of 2 GiB; save its weights as external data"
            )
        if not path.is_file():
            raise ModelError("it is not a file")
        model = onnx.load_model_from_string(path.read_bytes())
        return onnx.inliner.inline_local_functions(model) if model.functions else model
    except OSError as error:
        raise ModelError(f"it cannot be read: {error.strerror}") from None
    except (DecodeError, RuntimeError, ValueError, onnx.checker.ValidationError):
        raise ModelError("it is not an ONNX model, or it is damaged") from None
