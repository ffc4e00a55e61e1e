"""ncnn on one CPU thread, or on its default Vulkan device."""

import tempfile
from typing import Any

import ncnn
import numpy as np

STORAGE_OPTIONS = {
    "float16": ("use_fp16_packed", "use_fp16_storage", "use_fp16_arithmetic"),
    "bfloat16": ("use_bf16_packed", "use_bf16_storage"),
}


class Runner:
    """`outputs` has each blob's dtype. With `batch`, their first axis is ncnn's batch axis."""

    def __init__(
        self,
        param: bytes,
        weights: list[Any],
        outputs: dict[int, Any],
        *,
        vulkan: bool,
        storage: str,
        batch: bool,
    ) -> None:
        self.outputs, self.batch = outputs, batch
        self.net = net = ncnn.Net()
        net.opt.num_threads = 1
        net.opt.use_vulkan_compute = vulkan
        # Some are on by default, and would hold or compute float32 in 16 bits.
        for dtype, options in STORAGE_OPTIONS.items():
            for option in options:
                if hasattr(net.opt, option):
                    setattr(net.opt, option, dtype == storage)
        load_param = net.load_param if param.startswith(b"7767517") else net.load_param_bin
        # A model file holds 32-bit words, whatever the storage.
        words = b"".join(
            (each if each.itemsize == 4 else each.astype(np.float32)).tobytes() for each in weights
        )
        for load, content in ((load_param, param), (net.load_model, words)):
            with tempfile.NamedTemporaryFile(buffering=0) as file:
                file.write(content)
                succeed(load.__name__, load(file.name))

    def __call__(self, feeds: dict[int, Any]) -> list[Any]:
        with self.net.create_extractor() as extractor:
            for blob, values in feeds.items():
                succeed("input", extractor.input(blob, mat_of(values)))
            outputs = []
            for blob, dtype in self.outputs.items():
                status, mat = extractor.extract(blob)
                succeed("extract", status)
                outputs.append(typed(mat.numpy(batch_index=0) if self.batch else np.array(mat), dtype))
            return outputs


def mat_of(values: Any) -> Any:
    """ncnn allocates it, because its kernels count on channels that are aligned and padded."""
    bits = values.view(f"i{values.itemsize}")
    if values.ndim == 5:
        return ncnn.Mat(np.ascontiguousarray(bits), batch_index=0)
    mat = ncnn.Mat(values.shape[::-1], elemsize=values.itemsize)
    if values.size:
        np.asarray(mat).view(bits.dtype)[...] = bits
    return mat


def typed(output: Any, dtype: Any) -> Any:
    """A Mat has no dtype, and `extract` may widen it to float32. That is undone only if nothing is lost."""
    if output.itemsize == np.dtype(dtype).itemsize:
        return output.view(dtype)
    with np.errstate(all="ignore"):
        narrow = output.astype(dtype)
    return narrow if np.array_equal(narrow.astype(output.dtype), output, equal_nan=True) else output


def succeed(call: str, status: int) -> None:
    if status:
        raise RuntimeError(f"ncnn's {call} returned {status}")
