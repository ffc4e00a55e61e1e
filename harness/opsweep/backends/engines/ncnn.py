"""ncnn, on the CPU or on Vulkan."""

import platform
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import ncnn

from opsweep.backend import Answer, Fallback, Result, Unavailable, choose
from opsweep.backends.engines.base import Job, ModelBackend, declaration
from opsweep.backends.engines.ncnn_lowering import TABLE, Mode, NcnnModel, check_ncnn, mode_of
from opsweep.backends.engines.runners import ncnn as runner
from opsweep.backends.engines.scripts import calls, embedded, input_number, script_of
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array, numpy_dtype

_TARGETS = {"cpu": "CPU", "vulkan": "Vulkan"}


class Ncnn(ModelBackend):
    supported_operators = declaration(TABLE)
    features = ("axes", "constants", "reruns")

    def __init__(self, target: str = "cpu") -> None:
        self._target = _TARGETS[choose("target", target, _TARGETS)]
        self._vulkan = target == "vulkan"
        if self._vulkan:
            if not hasattr(ncnn, "get_gpu_count"):
                raise Unavailable(f"ncnn {ncnn.__version__} was built without Vulkan")
            if not ncnn.get_gpu_count():
                raise Unavailable(
                    "ncnn finds no Vulkan device; install a driver, such as Debian's mesa-vulkan-drivers"
                )
            self.device = "vulkan"
            # Each network compiles its shaders anew, whatever the number of layers that use them.
            self.cases_per_model = 1024

    def describe(self) -> Mapping[str, str]:
        if self._vulkan:
            device = ncnn.get_gpu_info(ncnn.get_default_gpu_index()).device_name()
            proof = "in the loaded network, each layer of the case is a Vulkan layer"
        else:
            device, proof = f"{platform.machine()} CPU", "ncnn gave the loaded network no Vulkan layer"
        return {"device": device, "version": ncnn.__version__, "proof": proof}

    def check(self, case: Case) -> None:
        check_ncnn(case, vulkan=self._vulkan)

    def script(self, case: Case, inputs: Sequence[Array]) -> str:
        model = NcnnModel([(case, inputs)])
        network = model.network
        if network.has_floats:
            title = "This network in the binary format, since the text one cannot spell every float:"
            param = embedded("PARAM", network.binary(), [title, *(f"  {line}" for line in network.text())])
        else:
            param = "\n".join(['PARAM = b"""\\', *network.text(), '"""'])
        weights = ", ".join(_spell_weight(each, inputs) for each in model.weights)
        outputs = {model.outputs[0]: case.output_dtype}
        options = ", ".join(f"{key}={value!r}" for key, value in self._options(model).items())
        run = [f"runner = Runner(PARAM, [{weights}], {outputs}, {options})", *calls(inputs, model)]
        return script_of(case, [runner], param, run=run)

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        by_mode: dict[Mode, list[Job]] = defaultdict(list)
        modes = [mode_of(case) for case, _ in jobs]
        for mode, job in zip(modes, jobs, strict=True):
            by_mode[mode].append(job)
        results = {mode: iter(self._run_network(own)) for mode, own in by_mode.items()}
        return [next(results[mode]) for mode in modes]

    def _options(self, model: NcnnModel) -> dict[str, Any]:
        return {"vulkan": self._vulkan, **model.mode._asdict()}

    def _run_network(self, jobs: Sequence[Job]) -> Sequence[Result]:
        model = NcnnModel(jobs)
        loaded = runner.Runner(model.network.binary(), model.weights, {}, **self._options(model))
        fallbacks = self._fallbacks(model, loaded.net)
        # ncnn runs only the layers that the extracted blobs need.
        loaded.outputs = {
            blob: numpy_dtype(case.output_dtype)
            for blob, (case, _), fallback in zip(model.outputs, jobs, fallbacks, strict=True)
            if not fallback
        }
        outputs = iter(model.run(loaded))
        return [fallback or Answer(next(outputs), self._target) for fallback in fallbacks]

    def _fallbacks(self, model: NcnnModel, net: Any) -> list[Fallback | None]:
        """For each case. With Vulkan on, ncnn picks each layer's target by its `support_vulkan`."""
        # A build without Vulkan lacks the method.
        has_device = hasattr(net, "vulkan_device") and net.vulkan_device() is not None
        if not (has_device and net.opt.use_vulkan_compute):
            fallback = Fallback("ncnn loaded it for the CPU") if self._vulkan else None
            return [fallback] * len(model.outputs)
        targets = ["Vulkan" if layer.support_vulkan else "CPU" for layer in net.layers()]
        kinds = [layer.kind for layer in model.network.layers]
        strays = (
            next((n for n in numbers if targets[n] != self._target and kinds[n] != "Input"), None)
            for numbers in model.layer_numbers
        )
        return [None if n is None else Fallback(f"ncnn gave {kinds[n]} a {targets[n]} layer") for n in strays]


def _spell_weight(values: Array, inputs: Sequence[Array]) -> str:
    number = input_number(values, inputs)
    return f"np.array({values.tolist()}, np.{values.dtype})" if number is None else f"inputs[{number}]"
