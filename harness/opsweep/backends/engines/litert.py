"""LiteRT's interpreter, or that of tflite-runtime, its older name."""

import importlib
import platform
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from itertools import groupby
from math import prod
from typing import Any

import numpy as np

from opsweep.backend import Answer, Convention, Result, Unsupported, UnsupportedTypes, choose
from opsweep.backends.engines.base import Job, ModelBackend
from opsweep.backends.engines.litert_memory import memory_bounded
from opsweep.backends.engines.tflite_model import BOUNDS, OPERATORS, QUANTIZED, TfliteModel
from opsweep.backends.geometry import output_shape, slices_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import DTYPES, Array
from opsweep_cases.slices import EXTREMES

_IS_OLD = not find_spec("ai_edge_litert") and find_spec("tflite_runtime")
_PACKAGE = importlib.import_module("tflite_runtime" if _IS_OLD else "ai_edge_litert")
_RUNTIME = importlib.import_module(f"{_PACKAGE.__name__}.interpreter")

_ARITHMETIC = ("int8", "uint8", "int16", "int32", "int64", "float32")
# The types that the built-in kernels take. Quantised DIV rounds to nearest, so it is no integer division.
_KERNEL_DTYPES = {
    **dict.fromkeys(("add", "mul"), (*_ARITHMETIC, "float16")),
    **dict.fromkeys(("min", "max", "greater", "less"), (*_ARITHMETIC, "float16", "bfloat16")),
    **dict.fromkeys(("where", "strided_slice"), DTYPES),
    "sub": _ARITHMETIC,
    "equal": (*_ARITHMETIC, "float16", "bool"),
    "div": ("int32", "float32"),
    "pow": ("float32",),
    "squared_diff": ("int8", "int32", "float32"),
    "bitwise_xor": ("int8", "uint8", "int16", "uint16", "int32"),
    "prelu": ("int8", "uint8", "float32"),  # the kernel for int16 takes a slope of int8
    "quantized_prelu": ("uint8",),
}
_FLOAT16_IN_XNNPACK_ONLY = ("sub", "div", "squared_diff")
_XNNPACK_MAX_RANK = 6

_CONVENTIONS = (
    Convention(
        "subnormals-flush",
        "TensorFlow Lite's interpreter.cc: Interpreter::Invoke suppresses denormals, for speed",
        dtypes=("bfloat16", "float32"),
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
        dtype = case.dtypes[-1]
        for op in [step["op"] for step in case.params.get("steps", ())] or [case.op]:
            if op not in OPERATORS:
                raise UnsupportedTypes(f"LiteRT has no {op}")
            if dtype == "float16" and op in _FLOAT16_IN_XNNPACK_ONLY:
                if not self._delegates or any(
                    len(each) > _XNNPACK_MAX_RANK or 0 in each for each in case.shapes
                ):
                    raise Unsupported(
                        f"only XNNPACK has {op} of float16, for tensors of rank 6 at most that are not empty"
                    )
            elif dtype not in _KERNEL_DTYPES[op]:
                raise UnsupportedTypes(f"LiteRT has no {op} of {dtype}")
        numbers = [number for params in slices_of(case) for key in BOUNDS for number in params[key]]
        if numbers and not EXTREMES["min32"] <= min(numbers) <= max(numbers) <= EXTREMES["max32"]:
            raise Unsupported("STRIDED_SLICE takes 32-bit bounds and strides")

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        from opsweep.backends.engines.scripts.litert import script

        spare_bytes = _SPARE_BYTES + _COPIES_OF_A_TENSOR * _tensor_bytes((case, inputs))
        return script(case, inputs, delegates=self._delegates, spare_bytes=spare_bytes)

    def run_batch(self, cases: Sequence[Case], inputs: Sequence[Sequence[Array]]) -> Iterator[Result]:
        for _, part in groupby(zip(cases, inputs, strict=True), _model_key):
            yield from super().run_batch(*zip(*part, strict=True))

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        model = TfliteModel(jobs)
        resolvers = _RUNTIME.OpResolverType
        resolver = resolvers.AUTO if self._delegates else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        with memory_bounded(_SPARE_BYTES + _COPIES_OF_A_TENSOR * sum(map(_tensor_bytes, jobs))):
            interpreter = _RUNTIME.Interpreter(
                model_content=model.content, experimental_op_resolver_type=resolver, num_threads=1
            )
            if model.earlier_feeds:
                interpreter.allocate_tensors()
                _invoke(interpreter, {**model.feeds, **model.earlier_feeds})
                for tensor in model.earlier_feeds:
                    interpreter.resize_tensor_input(tensor, model.feeds[tensor].shape)
            misshapen = _allocate(interpreter, model, jobs)
            if not misshapen:
                _invoke(interpreter, model.feeds)
                return list(_outputs(interpreter, model))
        others = [job for number, job in enumerate(jobs) if number not in misshapen]
        results = iter(self.run_model(others) if others else ())
        return [misshapen[number] if number in misshapen else next(results) for number in range(len(jobs))]


def _model_key(job: Job) -> str:
    """A slice that may crash by chance gets its own model, so that no neighbour takes the blame."""
    case = job[0]
    is_risky = any(1 in each["ellipsis_mask"] and 1 in each["new_axis_mask"] for each in slices_of(case))
    return case.id if is_risky else ""


def _tensor_bytes(job: Job) -> int:
    case, inputs = job
    return sum(values.nbytes for values in inputs) + prod(output_shape(case)) * inputs[-1].itemsize


def _allocate(interpreter: Any, model: TfliteModel, jobs: Sequence[Job]) -> dict[int, Result]:
    """Gives a result for each slice whose shape is wrong already: run, it could write past its buffer."""
    failure = None
    try:
        interpreter.allocate_tensors()
    except RuntimeError as error:
        failure = error
    misshapen: dict[int, Result] = {}
    for number, ((case, inputs), results) in enumerate(zip(jobs, model.results, strict=True)):
        if slices_of(case) and not case.variant.after:
            shape = tuple(interpreter._interpreter.TensorSize(results[-1], 0).tolist())
            if shape != output_shape(case):
                hollow = np.broadcast_to(np.zeros((), inputs[0].dtype), shape)
                misshapen[number] = Answer(hollow, note="LiteRT planned this shape, so the model was not run")
    if failure and not misshapen:
        raise failure
    return misshapen


def _invoke(interpreter: Any, feeds: Mapping[int, Array]) -> None:
    for tensor, values in feeds.items():
        interpreter.set_tensor(tensor, values)
    interpreter.invoke()


def _outputs(interpreter: Any, model: TfliteModel) -> Iterator[Result]:
    for results, ran_on in zip(model.results, _placements(interpreter, model), strict=True):
        try:
            yield Answer(interpreter.get_tensor(results[-1]), ran_on=ran_on)
        except ValueError as error:
            yield error


def _placements(interpreter: Any, model: TfliteModel) -> list[str]:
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
