"""The base class for engines that read ONNX. It imports onnx only once a case needs it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from opsweep.backend import BadOption, Convention, Result, Unavailable, Unsupported
from opsweep.backends.engines.base import Job, ModelBackend
from opsweep.backends.engines.scripts import calls, script_of
from opsweep.backends.engines.user_class import backend_source
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import OPERATORS, nodes_of

# Takes a model's feeds by name, and gives its outputs in the graph's order.
Run = Callable[[dict[str, Array]], Sequence[Any]]

# The first with the bitwise operators, and the first with negative axes and Clip's bounds as inputs.
OPSET, OLDEST_OPSET = 18, 11


# Checking, packing and lowering each ask.
@lru_cache(maxsize=256)
def opset_for(case: Case, highest: int) -> int:
    """That of its model, on an engine that reads none above `highest`. Raises Unsupported."""
    least = least_opset(case)
    chosen = case.variant.opset or OPERATORS[case.op].own_opset(case.params)
    if max(chosen, least) > highest:
        raise Unsupported(f"it reads no opset above {highest}")
    if 0 < chosen < least:
        raise Unsupported(f"ONNX has {case.op} for these dtypes from opset {least}")
    return chosen or max(min(highest, OPSET), least)


def least_opset(case: Case) -> int:
    least = 0
    for node in nodes_of(case):
        operator = OPERATORS[node.op]
        of_dtypes = (operator.since.get(name, 0) for name in node.dtypes) if operator.since else ()
        least = max(least, operator.least_opset(node.shapes, node.params), *of_dtypes)
    return least


ONNX_CONVENTIONS = (
    Convention(
        "backward-start-clamps-to-zero",
        "ONNX Operators.md, Slice: going backward, a start is clamped to [0, n-1]",
        ops=("strided_slice", "chain"),
    ),
)


class OnnxBackend(ModelBackend):
    """Define `load`. Many cases share a model, unless `cases_per_model` is 1."""

    supported_operators: str | Collection[str] | Mapping[str, Collection[str]] | None = "all"
    features: Collection[str] = ("axes", "constants", "opsets", "reruns")
    conventions: Sequence[Convention] = ONNX_CONVENTIONS
    cases_per_model = 32
    opset = OPSET  # the highest that it reads

    _origin: tuple[str, Mapping[str, str]] | None = None

    def load(self, model: bytes) -> Run:
        """Gives a function from the feeds, by name, to the outputs in order. May raise Unsupported."""
        raise NotImplementedError(f"{type(self).__name__} must define load(model)")

    def _started(self, location: str, options: Mapping[str, str]) -> Mapping[str, str]:
        if not find_spec("onnx"):
            raise Unavailable("onnx is not installed; install opsweep's onnx extra, or that of the engine")
        for name, least in (("opset", OLDEST_OPSET), ("cases_per_model", 1)):
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise BadOption(f"{name} must be a whole number from {least}, not {value!r}")
        self._origin = location, options
        return {"opset": str(min(self.opset, OPSET))}

    def _opset_for(self, case: Case) -> int:
        return opset_for(case, self.opset)

    def check(self, case: Case) -> None:
        from opsweep.backends.engines.onnx_schemas import check_onnx

        check_onnx(case, self._opset_for(case))

    def _check_whole(self, graph: Case) -> None:
        """One node may need an opset in which another has no meaning."""
        OnnxBackend.check(self, graph)

    def _refusal(self, case: Case) -> Unsupported | None:
        refusal = super()._refusal(case)
        # Another opset may take the types that this one lacks.
        operator = OPERATORS[case.op]
        may_differ = operator.opsets or operator.own_opset(case.params)
        return Unsupported(*refusal.args) if refusal and may_differ else refusal

    def _shared_by_a_model(self, case: Case) -> object:
        return self._opset_for(case)

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        from opsweep.backends.engines.onnx_lowering import OnnxModel

        model = OnnxModel(jobs, self._opset_for(jobs[0][0]))
        loaded = self.load(model.proto.SerializeToString())
        outputs, due = model.run(loaded), len(model.proto.graph.output)
        if not isinstance(outputs, Sequence) or len(outputs) != due:
            given = f"{len(outputs)}" if isinstance(outputs, Sequence) else f"a {type(outputs).__name__}"
            raise TypeError(f"the loaded model must give a list of its {due} outputs, and gave {given}")
        return self._results(loaded, jobs, outputs[: len(jobs)])

    def _results(self, loaded: Any, jobs: Sequence[Job], outputs: Sequence[Any]) -> Sequence[Result]:
        """An adapter adds here what the engine says of where each case ran."""
        return outputs

    def script(self, case: Case, inputs: Sequence[Array]) -> str | None:
        if self._origin is None:
            return None
        return self._script(case, inputs, [], lambda model: "backend.load({})", backend_source(*self._origin))

    def _runner_script(
        self,
        case: Case,
        inputs: Sequence[Array],
        runner: ModuleType,
        arguments: Callable[[bytes], Sequence[Any]],
    ) -> str:
        """For an adapter that loads a model with `runner.Runner(model, *arguments(model))`."""
        return self._script(
            case, inputs, [runner], lambda model: f"Runner({{}}, {repr(arguments(model))[1:-1]})"
        )

    def _script(
        self,
        case: Case,
        inputs: Sequence[Array],
        runners: Sequence[ModuleType],
        loading: Callable[[bytes], str],
        *parts: str,
    ) -> str:
        """`loading` gives the call that loads a model, with {} in its place."""
        from opsweep.backends.engines.onnx_lowering import OnnxModel
        from opsweep.backends.engines.onnx_text import model_source

        model = OnnxModel([(case, inputs)], self._opset_for(case))
        call = loading(model.proto.SerializeToString()).replace("{}", "onnx_model(inputs)", 1)
        run = [f"runner = {call}", *calls(inputs, model)]
        return script_of(case, runners, *parts, model_source(model, inputs), run=run)
