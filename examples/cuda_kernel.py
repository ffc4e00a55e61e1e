"""Your own CUDA kernel, with opsweep's arena, guard bands and batching.

opsweep run --backend=examples/cuda_kernel.py:Add --op=add --dtype=float32 --enable-tag=long
"""

import numpy as np

from opsweep import CudaBackend, Unsupported

SOURCE = """
struct Axes { long rank, extent[8], a_stride[8], b_stride[8]; };

extern "C" __global__ void add(const float *a, const float *b, float *out, long size, Axes axes) {
    long item = long(blockIdx.x) * blockDim.x + threadIdx.x, rest = item, i = 0, j = 0;
    if (item >= size) return;
    for (int axis = axes.rank - 1; axis >= 0; axis--) {
        i += rest % axes.extent[axis] * axes.a_stride[axis];
        j += rest % axes.extent[axis] * axes.b_stride[axis];
        rest /= axes.extent[axis];
    }
    out[item] = a[i] + b[j];
}
"""
AXES = np.dtype([("rank", np.int64), ("rows", np.int64, (3, 8))])


class Add(CudaBackend):
    def __init__(self, target="0"):
        super().__init__(target)
        self.kernel = self.build(SOURCE).get_function("add")

    def launch(self, case, inputs, output):
        if case.op != "add" or output.dtype != "float32":
            raise Unsupported("float32 add only")
        if output.size == 0:
            return
        axes = np.zeros(1, AXES)
        axes["rank"] = rank = len(output.shape)
        axes["rows"][0, :, :rank] = output.shape, *(tensor.strides_within(output.shape) for tensor in inputs)
        pointers = [tensor.buffer + tensor.offset for tensor in (*inputs, output)]
        self.kernel((-(-output.size // 256),), (256,), (*pointers, output.size, axes))
