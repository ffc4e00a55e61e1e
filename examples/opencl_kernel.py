"""Your own OpenCL kernel, with opsweep's arena, guard bands and batching.

opsweep run --backend=examples/opencl_kernel.py:Add --op=add --dtype=float32
"""

import numpy as np
import pyopencl as cl

from opsweep import OpenCLBackend, Unsupported

SOURCE = """
typedef struct { long rank, extent[8], a_stride[8], b_stride[8]; } Axes;

// Every tensor lies in one buffer, so each comes as an offset in bytes.
kernel void add(global char *arena, long a, long b, long out, long size, Axes axes) {
    long item = get_global_id(0), rest = item, i = 0, j = 0;
    if (item >= size) return;
    for (int axis = axes.rank - 1; axis >= 0; axis--) {
        i += rest % axes.extent[axis] * axes.a_stride[axis];
        j += rest % axes.extent[axis] * axes.b_stride[axis];
        rest /= axes.extent[axis];
    }
    global float *left = (global float *)(arena + a), *right = (global float *)(arena + b);
    ((global float *)(arena + out))[item] = left[i] + right[j];
}
"""


class Add(OpenCLBackend):
    def __init__(self, target="0"):
        super().__init__(target)
        self.kernel = cl.Kernel(self.build(SOURCE), "add")

    def launch(self, case, inputs, output):
        if case.op != "add" or output.dtype != "float32":
            raise Unsupported("float32 add only")
        if output.size == 0:
            return
        rank = len(output.shape)
        axes = np.zeros((3, 8), np.int64)
        axes[:, :rank] = output.shape, *(tensor.strides_within(output.shape) for tensor in inputs)
        numbers = map(np.int64, [*(tensor.offset for tensor in (*inputs, output)), output.size])
        items = -(-output.size // 64) * 64
        self.kernel(self.queue, (items,), (64,), output.buffer, *numbers, np.append(rank, axes).tobytes())
