"""LiteRT's interpreter, or that of tflite-runtime, its older name."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

try:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType
except ModuleNotFoundError as missing:
    try:
        from tflite_runtime.interpreter import Interpreter, OpResolverType
    except ModuleNotFoundError:
        raise missing from None


class Runner:
    """Tensors are known by their numbers."""

    def __init__(self, model: bytes, delegates: bool) -> None:
        resolver = OpResolverType.AUTO if delegates else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self.interpreter = Interpreter(
            model_content=model, experimental_op_resolver_type=resolver, num_threads=1
        )

    def meet(self, earlier: dict[int, Any], feeds: dict[int, Any]) -> None:
        """Runs the model on other shapes, and then resizes it."""
        self.interpreter.allocate_tensors()
        self.invoke(earlier)
        for tensor, values in feeds.items():
            self.interpreter.resize_tensor_input(tensor, values.shape)

    def allocate(self, due: dict[int, tuple[int, ...]]) -> dict[int, tuple[int, ...]]:
        """Gives the planned shapes that are not those due. Run so, a kernel could write past its buffer."""
        failure = None
        try:
            self.interpreter.allocate_tensors()
        except RuntimeError as error:
            failure = error
        planned = {each: tuple(self.interpreter._interpreter.TensorSize(each, 0).tolist()) for each in due}
        if failure and planned == due:
            raise failure
        return {tensor: shape for tensor, shape in planned.items() if shape != due[tensor]}

    def invoke(self, feeds: dict[int, Any]) -> None:
        for tensor, values in feeds.items():
            self.interpreter.set_tensor(tensor, values)
        self.interpreter.invoke()


@contextmanager
def memory_bounded(extra_bytes: int) -> Iterator[None]:
    """In here, the process's data may grow by this much: a shape of garbage can ask for gigabytes."""
    if sys.platform != "linux":
        yield
        return
    import resource

    data_pages = int(Path("/proc/self/statm").read_bytes().split()[5])
    before = resource.getrlimit(resource.RLIMIT_DATA)
    limits = [limit for limit in before if limit != resource.RLIM_INFINITY]
    bound = min([data_pages * resource.getpagesize() + extra_bytes, *limits])
    resource.setrlimit(resource.RLIMIT_DATA, (bound, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
