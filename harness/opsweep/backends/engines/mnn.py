"""MNN on its CPU backend, through its ONNX converter."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from opsweep.backend import Unsupported, UnsupportedTypes
from opsweep.backends.engines.onnx_backend import OnnxBackend, Run
from opsweep.backends.engines.runners import mnn as runner
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array


class MNN(OnnxBackend):
    cases_per_model = 1

    def describe(self) -> Mapping[str, str]:
        return {"device": "CPU", "version": runner.MNN.version()}

    def check(self, case: Case) -> None:
        super().check(case)
        if case.output_dtype not in (*runner.TYPES, "bool"):
            raise UnsupportedTypes(f"MNN has no {case.output_dtype} tensors")
        for number, dtype in enumerate(case.dtypes):
            # A constant of such a type is the converter's to narrow.
            if dtype not in (*runner.TYPES, *runner.HELD_AS) and number not in case.variant.constants:
                raise Unsupported(f"MNN has no {dtype} tensors")

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        return self._runner_script(case, inputs, runner, _arguments)

    def load(self, model: bytes) -> Run:
        loaded = runner.Runner(model, *_arguments(model))

        def run(feeds: dict[str, Array]) -> Sequence[Array]:
            if any(
                each.dtype == np.int64 and (each != each.astype(np.int32)).any() for each in feeds.values()
            ):
                raise Unsupported("MNN takes an int64 input as int32, which cannot hold this one")
            return loaded(feeds)

        return run


def _arguments(model: bytes) -> tuple[list[str], dict[str, bool]]:
    graph = onnx.load_from_string(model).graph
    outputs = {each.name: each.type.tensor_type.elem_type == onnx.TensorProto.BOOL for each in graph.output}
    return [each.name for each in graph.input], outputs
