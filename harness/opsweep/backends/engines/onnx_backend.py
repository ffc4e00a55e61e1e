"""The base class for engines that read ONNX. It imports onnx only once a case needs it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from types import ModuleType
from typing import Any

from opsweep.backend import Convention, Result
from opsweep.backends.engines.base import Job, ModelBackend
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

# Takes a model's feeds by name, and gives its outputs in the graph's order.
Run = Callable[[dict[str, Array]], Sequence[Any]]

ONNX_CONVENTIONS = (
    Convention(
        "backward-start-clamps-to-zero",
        "ONNX Operators.md, Slice: going backward, a start is clamped to [0, n-1]",
        ops=("strided_slice", "chain"),
    ),
)


class OnnxBackend(ModelBackend):
    supported_operators: str | Collection[str] | Mapping[str, Collection[str]] | None = "all"
    features: Collection[str] = ("axes", "constants", "layouts", "reruns")
    conventions: Sequence[Convention] = ONNX_CONVENTIONS
    # The first with the bitwise operators; ONNX Runtime has read it since 1.14.
    opset = 18

    def load(self, model: bytes) -> Run:
        raise NotImplementedError(f"{type(self).__name__} must define load(model)")

    def check(self, case: Case) -> None:
        from opsweep.backends.engines.onnx_lowering import check_onnx

        check_onnx(case, self.opset)

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        from opsweep.backends.engines.onnx_lowering import OnnxModel

        model = OnnxModel(jobs, self.opset)
        loaded = self.load(model.proto.SerializeToString())
        return self._results(loaded, jobs, model.run(loaded)[: len(jobs)])

    def _results(self, loaded: Any, jobs: Sequence[Job], outputs: Sequence[Any]) -> Sequence[Result]:
        """An adapter adds here what the engine says of where each case ran."""
        return outputs

    def _script(
        self,
        case: Case,
        inputs: Sequence[Array],
        runner: ModuleType,
        arguments: Callable[[bytes], Sequence[Any]],
    ) -> str:
        """For an adapter that loads a model with `runner.Runner(model, *arguments(model))`."""
        from opsweep.backends.engines.onnx_lowering import OnnxModel
        from opsweep.backends.engines.onnx_text import model_source
        from opsweep.backends.engines.scripts import calls, script_of

        model = OnnxModel([(case, inputs)], self.opset)
        spelt = ", ".join(map(repr, arguments(model.proto.SerializeToString())))
        run = [f"runner = Runner(onnx_model(inputs), {spelt})", *calls(inputs, model)]
        return script_of(case, [runner], model_source(model, inputs), run=run)
