"""What a sweep looks like as plain pytest: one item for each small case. overhead.py runs it."""

import os
from functools import cache
from itertools import islice, product
from math import prod

import numpy as np
import pytest

ITEMS = int(os.environ.get("PLAIN_ITEMS", "100"))
UFUNCS = {"+": np.add, "-": np.subtract, "*": np.multiply}
RANK = 4
SHAPES = [shape for rank in range(RANK + 1) for shape in product((1, 3), repeat=rank)]
CASES = list(islice(product(range(1000), UFUNCS, SHAPES, SHAPES), ITEMS))

KERNEL = """
kernel void run(global const float *a, global const float *b, global float *out,
                int4 extent, int4 left, int4 right) {
    int at = get_global_id(0);
    if (at >= extent.x * extent.y * extent.z * extent.w) return;
    int4 place = (int4)(at / (extent.y * extent.z * extent.w), at / (extent.z * extent.w), at / extent.w, at);
    int4 i = place % extent * left, j = place % extent * right;
    out[at] = a[i.x + i.y + i.z + i.w] OP b[j.x + j.y + j.z + j.w];
}
"""


def check(compute, seed, op, left, right):
    random = np.random.default_rng(seed)
    a, b = (random.random(shape, np.float32) for shape in (left, right))
    before = a.copy(), b.copy()
    actual = compute(op, a, b)
    expected = UFUNCS[op](a.astype(np.float64), b.astype(np.float64)).astype(np.float32)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert np.array_equal(actual, expected)
    assert all(map(np.array_equal, (a, b), before))


@cache
def opencl():
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    kernels = {op: cl.Program(context, KERNEL).build([f"-DOP={op}"]).run for op in UFUNCS}
    return cl, context, cl.CommandQueue(context), kernels


def on_opencl(op, a, b):
    cl, context, queue, kernels = opencl()
    out = np.empty(np.broadcast_shapes(a.shape, b.shape), np.float32)
    extent = (1,) * (RANK - out.ndim) + out.shape
    strides = [np.array(np.broadcast_to(x, extent).strides, np.int32) // x.itemsize for x in (a, b)]
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x) for x in (a, b, out)]
    size = -(-prod(extent) // 64) * 64
    kernels[op](queue, (size,), (64,), *buffers, np.array(extent, np.int32), *strides)
    cl.enqueue_copy(queue, out, buffers[2])
    return out


def on_cupy(op, a, b):
    import cupy

    return UFUNCS[op](cupy.asarray(a), cupy.asarray(b)).get()


def on_numpy(op, a, b):
    return UFUNCS[op](a, b)


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    check(globals()[f"on_{os.environ.get('PLAIN_BACKEND', 'numpy')}"], *case)
