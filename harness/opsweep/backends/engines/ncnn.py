"""ncnn on the CPU, in float32."""

import platform
from collections.abc import Mapping, Sequence
from typing import Any

import ncnn

from opsweep.backend import Answer, Fallback, Result
from opsweep.backends.engines.base import Job, ModelBackend, declaration
from opsweep.backends.engines.ncnn_lowering import TABLE, NcnnModel, check_ncnn
from opsweep.backends.engines.runners import ncnn as runner
from opsweep.backends.engines.scripts import calls, embedded, input_number, script_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array


class Ncnn(ModelBackend):
    supported_operators = declaration(TABLE)
    features = ("axes", "constants", "reruns")

    def describe(self) -> Mapping[str, str]:
        return {
            "device": f"{platform.machine()} CPU",
            "version": ncnn.__version__,
            "proof": "ncnn gave the loaded network no Vulkan layer",
        }

    def check(self, case: Case) -> None:
        check_ncnn(case)

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        model = NcnnModel([(case, inputs)])
        if model.has_floats:
            title = "This network in the binary format, since the text one cannot spell every float:"
            param = embedded("PARAM", model.binary(), [title, *(f"  {line}" for line in model.text())])
        else:
            param = "\n".join(['PARAM = b"""\\', *model.text(), '"""'])
        weights = " + ".join(f"inputs[{input_number(each, inputs)}].tobytes()" for each in model.weights)
        run = [f"runner = Runner(PARAM, {weights or b''!s}, {model.outputs})", *calls(inputs, model)]
        return script_of(case, [runner], param, run=run)

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        model = NcnnModel(jobs)
        loaded = runner.Runner(
            model.binary(), b"".join(each.tobytes() for each in model.weights), model.outputs
        )
        if _has_vulkan_layer(loaded.net):
            return [Fallback("ncnn loaded it for Vulkan")] * len(jobs)
        return [Answer(output, "CPU") for output in model.run(loaded)]


def _has_vulkan_layer(net: Any) -> bool:
    # A build without Vulkan lacks the method.
    has_device = hasattr(net, "vulkan_device") and net.vulkan_device() is not None
    return has_device and any(layer.support_vulkan for layer in net.layers())
