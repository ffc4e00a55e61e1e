"""ncnn on the CPU, in float32."""

import platform
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ncnn
import numpy as np

from opsweep.backend import Answer, Fallback, Result
from opsweep.backends.engines.base import Job, ModelBackend
from opsweep.backends.engines.ncnn_lowering import NcnnModel, check_ncnn
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array

# Left on, these make ncnn hold or compute float32 models in 16 bits.
_NARROWING = ("use_fp16_packed", "use_fp16_storage", "use_fp16_arithmetic", "use_bf16_storage")


class Ncnn(ModelBackend):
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
        from opsweep.backends.engines.scripts.ncnn import script

        return script(case, inputs, ("use_vulkan_compute", *_NARROWING))

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        model = NcnnModel(jobs)
        net = _load(model)
        if _has_vulkan_layer(net):
            return [Fallback("ncnn loaded it for Vulkan")] * len(jobs)
        if model.earlier_feeds:
            _extract(net, model.earlier_feeds, model.outputs)
        return [Answer(output, "CPU") for output in _extract(net, model.feeds, model.outputs)]


def _load(model: NcnnModel) -> Any:
    net = ncnn.Net()
    net.opt.num_threads = 1
    for option in ("use_vulkan_compute", *_NARROWING):
        setattr(net.opt, option, False)
    # The Python binding reads a binary network only from a file.
    with tempfile.TemporaryDirectory(prefix="opsweep-ncnn-") as folder:
        for load, content in ((net.load_param_bin, model.param), (net.load_model, model.weights)):
            path = Path(folder, load.__name__)
            path.write_bytes(content)
            _succeed(load.__name__, load(str(path)))
    return net


def _has_vulkan_layer(net: Any) -> bool:
    # A build without Vulkan lacks the method.
    has_device = hasattr(net, "vulkan_device") and net.vulkan_device() is not None
    return has_device and any(layer.support_vulkan for layer in net.layers())


def _extract(net: Any, feeds: Mapping[int, Array], blobs: Sequence[int]) -> list[Array]:
    with net.create_extractor() as extractor:
        for blob, values in feeds.items():
            # ncnn allocates it, because its kernels count on channels that are aligned and padded.
            mat = ncnn.Mat(values.shape[::-1])
            mat.numpy()[...] = values
            _succeed("input", extractor.input(blob, mat))
        outputs = []
        for blob in blobs:
            status, mat = extractor.extract(blob)
            _succeed("extract", status)
            outputs.append(np.array(mat))
        return outputs


def _succeed(call: str, status: int) -> None:
    if status:
        raise RuntimeError(f"ncnn's {call} returned {status}")
