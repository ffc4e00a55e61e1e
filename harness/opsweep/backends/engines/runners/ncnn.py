"""ncnn on the CPU, in float32."""

import tempfile
from typing import Any

import ncnn
import numpy as np


class Runner:
    def __init__(self, param: bytes, weights: bytes, outputs: list[int]) -> None:
        self.outputs = outputs
        self.net = net = ncnn.Net()
        net.opt.num_threads = 1
        net.opt.use_vulkan_compute = False
        # Left on, these make ncnn hold or compute float32 models in 16 bits.
        for option in ("use_fp16_packed", "use_fp16_storage", "use_fp16_arithmetic", "use_bf16_storage"):
            setattr(net.opt, option, False)
        load_param = net.load_param if param.startswith(b"7767517") else net.load_param_bin
        for load, content in ((load_param, param), (net.load_model, weights)):
            with tempfile.NamedTemporaryFile(buffering=0) as file:
                file.write(content)
                succeed(load.__name__, load(file.name))

    def __call__(self, feeds: dict[int, Any]) -> list[Any]:
        with self.net.create_extractor() as extractor:
            for blob, values in feeds.items():
                # ncnn allocates it, because its kernels count on channels that are aligned and padded.
                mat = ncnn.Mat(values.shape[::-1])
                mat.numpy()[...] = values
                succeed("input", extractor.input(blob, mat))
            outputs = []
            for blob in self.outputs:
                status, mat = extractor.extract(blob)
                succeed("extract", status)
                outputs.append(np.array(mat))
            return outputs


def succeed(call: str, status: int) -> None:
    if status:
        raise RuntimeError(f"ncnn's {call} returned {status}")
