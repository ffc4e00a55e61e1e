"""LiteRT's interpreter, or that of tflite-runtime, its older name."""

import platform
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from math import prod
from typing import Any

import numpy as np

from opsweep.backend import Answer, Convention, Result, choose
from opsweep.backends.engines.base import Job, ModelBackend, declaration
from opsweep.backends.engines.litert_lowering import (
    QUANTIZED,
    TABLE,
    LiteRTModel,
    check_litert,
    may_spoil_a_model,
)
from opsweep.backends.engines.runners import litert as runner
from opsweep.backends.engines.scripts import embedded, indented, script_of, spell_runs
from opsweep.backends.engines.tflite_text import describe_model
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import output_shape

_PACKAGE = sys.modules[runner.Interpreter.__module__.partition(".")[0]]

_CONVENTIONS = (
    Convention(
        "subnormals-flush",
        "TensorFlow Lite's interpreter.cc: Interpreter::Invoke suppresses denormals, for speed",
        dtypes=("bfloat16", "float32"),
    ),
    Convention(
        "requantize-may-round-twice",
        "LiteRT's 8-bit quantization specification, which promises no exact bits",
        ops=("quantized_prelu",),
    ),
    *(
        Convention(
            "integers-saturate",
            "LiteRT's kernels/internal/reference: a quantised result is clamped to its type's range",
            ops=tuple(sorted(ops & {"add", "sub", "mul", "squared_diff", "prelu", "chain"})),
            dtypes=(dtype,),
        )
        for dtype, ops in QUANTIZED.items()
    ),
)

_SPARE_BYTES = 64 << 20
_COPIES_OF_A_TENSOR = 6


class LiteRT(ModelBackend):
    supported_operators = declaration(TABLE, with_graphs=True)
    features = ("constants", "reruns")
    conventions = _CONVENTIONS

    def __init__(self, delegate: str = "on") -> None:
        self._delegates = choose("delegate", delegate, ("on", "off")) == "on"

    def describe(self) -> Mapping[str, str]:
        return {
            "device": f"{platform.machine()} CPU",
            "version": _PACKAGE.__version__,
            "proof": "the interpreter's delegated nodes",
        }

    def check(self, case: Case) -> None:
        check_litert(case, delegates=self._delegates)

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        model = LiteRTModel([(case, inputs)])
        *earlier, last = spell_runs(inputs, model)
        body = [
            f"runner, feeds = Runner(MODEL, delegates={self._delegates}), {last}",
            *(f"runner.meet({feeds}, feeds)" for feeds in earlier),
            f"misshapen = runner.allocate({model.due_shapes})",
            'assert not misshapen, f"wrong shape {misshapen}"',
            "runner.invoke(feeds)",
            f"return runner.interpreter.get_tensor({model.results[0][-1]})",
        ]
        description = ["A TFLite model:", *(f"  {line}" for line in describe_model(case, model.content))]
        run = [f"with memory_bounded({_room([(case, inputs)]):_}):", *indented(body)]
        return script_of(case, [runner], embedded("MODEL", model.content, description), run=run)

    def run_batch(self, cases: Sequence[Case], inputs: Sequence[Sequence[Array]]) -> Iterator[Result]:
        jobs = zip(cases, inputs, strict=True)
        for _, part in groupby(jobs, lambda job: may_spoil_a_model(job[0]) and job[0].id):
            yield from super().run_batch(*zip(*part, strict=True))

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        model = LiteRTModel(jobs)
        with runner.memory_bounded(_room(jobs)):
            loaded = runner.Runner(model.content, self._delegates)
            if model.earlier_feeds:
                loaded.meet(
                    model.feeds | model.earlier_feeds, {at: model.feeds[at] for at in model.earlier_feeds}
                )
            if not (misshapen := loaded.allocate(model.due_shapes)):
                loaded.invoke(model.feeds)
                return list(_outputs(loaded.interpreter, model))
        planned = [misshapen.get(results[-1]) for results in model.results]
        others = [job for job, shape in zip(jobs, planned, strict=True) if shape is None]
        results, dtype = iter(self.run_model(others) if others else ()), jobs[0][1][0].dtype
        return [next(results) if shape is None else _hollow(shape, dtype) for shape in planned]


def _room(jobs: Sequence[Job]) -> int:
    """In bytes."""
    size = sum(
        sum(each.nbytes for each in inputs) + prod(output_shape(case)) * inputs[-1].itemsize
        for case, inputs in jobs
    )
    return _SPARE_BYTES + _COPIES_OF_A_TENSOR * size


def _hollow(shape: tuple[int, ...], dtype: Any) -> Answer:
    return Answer(
        np.broadcast_to(np.zeros((), dtype), shape),
        note="LiteRT planned this shape, so the model was not run",
    )


def _outputs(interpreter: Any, model: LiteRTModel) -> Iterator[Result]:
    for results, ran_on in zip(model.results, _placements(interpreter, model), strict=True):
        try:
            yield Answer(interpreter.get_tensor(results[-1]), ran_on=ran_on)
        except ValueError as error:
            yield error


def _placements(interpreter: Any, model: LiteRTModel) -> list[str]:
    """What ran each case. A delegate's nodes come after the model's own, which stay in the list."""
    graph = interpreter._interpreter
    nodes = range(sum(map(len, model.results)), graph.NumNodes())
    read = {tensor for node in nodes for tensor in graph.NodeInputs(node).tolist()}
    written = {tensor for node in nodes for tensor in graph.NodeOutputs(node).tolist()}
    placements = []
    for results in model.results:
        # A tensor that never leaves the delegate is neither read nor written by its node.
        delegated = {each in written or (results[-1] in written and each not in read) for each in results}
        placements.append(
            " and ".join("XNNPACK" if each else "built-in kernels" for each in sorted(delegated))
        )
    return placements
