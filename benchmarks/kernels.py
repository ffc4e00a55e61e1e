"""Our broadcast kernels on float32 outputs of 256 MB, beside array libraries and a plain copy.

    python benchmarks/kernels.py opencl [--target=DEVICE]    beside NumPy
    python benchmarks/kernels.py cuda [--target=GPU]         beside CuPy and torch

Ours goes through the `launch` that the sweep judges. Every side adds the same random inputs into an output
that exists already, and must give NumPy's answer exactly. The sides take turns, and each time is a median.
A ratio above 1 means that ours is faster. "Of the copy" compares bytes per second, counting each byte of the
inputs and the output once.
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np
from measuring import argument_parser, print_table

from opsweep.backends.device.base import Tensor
from opsweep.backends.geometry import contiguous
from opsweep_cases.operators import output_shape
from opsweep_cases.parse import parse_case

PATTERNS = {
    "Same shape": "8192x8192,8192x8192",
    "Row": "8192x8192,1x8192",
    "Column": "8192x8192,8192x1",
    "Rank 5, long rows": "16x1x16x1x1024,1x16x1x16x1",
    "Rank 5, short rows": "69x1x69x1x3,1x69x1x68x1",
}
ROUNDS = 11


class Side(NamedTuple):
    run: Callable[[], object]
    poison: Callable[[], object]
    fetch: Callable[[], np.ndarray]


def launcher(backend, case, buffers):
    """`buffers` hold the inputs and then the output."""
    *inputs, output = (
        Tensor(buffer, 0, shape, contiguous(shape).strides, "float32")
        for buffer, shape in zip(buffers, (*case.shapes, output_shape(case)), strict=True)
    )
    return partial(backend.launch, case, inputs, output)


class OpenCL:
    rivals = ("NumPy",)
    # PoCL uses every core, and NumPy one.
    clocks = ("Wall", "CPU")

    def __init__(self, target):
        from opsweep.backends.opencl.kernels import OpenCLKernels

        self.backend = OpenCLKernels(target)

    def sides(self, case, a, b, expected):
        import pyopencl as cl

        queue, flags = self.backend.queue, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        *buffers, source = (
            cl.Buffer(queue.context, flags, hostbuf=each) for each in (a, b, expected, expected)
        )
        target, out = buffers[-1], np.empty_like(expected)

        def fetch():
            cl.enqueue_copy(queue, fetched := np.empty_like(expected), target)
            return fetched

        poison = partial(cl.enqueue_fill_buffer, queue, target, np.float32("nan"), 0, expected.nbytes)
        return {
            "ours": Side(launcher(self.backend, case, buffers), poison, fetch),
            "NumPy": Side(partial(np.add, a, b, out=out), partial(out.fill, np.nan), lambda: out),
            "copy": Side(partial(cl.enqueue_copy, queue, target, source), poison, fetch),
        }

    def seconds(self, run):
        wall, cpu = time.perf_counter(), time.process_time()
        run()
        self.backend.queue.finish()
        return time.perf_counter() - wall, time.process_time() - cpu


class Cuda:
    rivals = ("CuPy", "torch")
    clocks = ("GPU",)
    _LAUNCHES = 20

    def __init__(self, target):
        from opsweep.backends.cuda.kernels import CudaKernels

        self.backend = CudaKernels(target)

    def sides(self, case, a, b, expected):
        import cupy
        import torch

        a, b, out, source = map(cupy.asarray, (a, b, expected, expected))
        shared_a, shared_b, shared_out = map(torch.from_dlpack, (a, b, out))
        runs = {
            "ours": launcher(self.backend, case, [each.data.ptr for each in (a, b, out)]),
            "CuPy": partial(cupy.add, a, b, out=out),
            "torch": partial(torch.add, shared_a, shared_b, out=shared_out),
            "copy": partial(out.data.copy_from_device_async, source.data, out.nbytes),
        }
        return {name: Side(run, partial(out.fill, np.nan), out.get) for name, run in runs.items()}

    def seconds(self, run):
        import cupy

        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        # The GPU is kept busy, so that the host's share of a launch stays out of the time.
        run()
        start.record()
        for _ in range(self._LAUNCHES):
            run()
        end.record()
        end.synchronize()
        return (cupy.cuda.get_elapsed_time(start, end) / 1000 / self._LAUNCHES,)


def rows_for(device, pattern):
    case = parse_case(f"add/float32/{PATTERNS[pattern]}")
    random = np.random.default_rng(0)
    a, b = (random.random(shape, np.float32) for shape in case.shapes)
    expected = a + b
    sides = device.sides(case, a, b, expected)
    for name, side in sides.items():
        side.poison()
        side.run()
        if not np.array_equal(side.fetch(), expected):
            raise SystemExit(f"{name} gives a wrong answer for {case.id}")
    rounds = [{name: device.seconds(side.run) for name, side in sides.items()} for _ in range(ROUNDS)]
    traffic = (a.nbytes + b.nbytes + expected.nbytes) / (2 * expected.nbytes)
    for number, clock in enumerate(device.clocks):
        seconds = {name: median(each[name][number] for each in rounds) for name in sides}
        yield [
            pattern,
            f"`{PATTERNS[pattern]}`",
            clock,
            *(f"{each * 1000:.{3 if each < 0.001 else 1}f}" for each in seconds.values()),
            *(f"{seconds[rival] / seconds['ours']:.2f}" for rival in device.rivals),
            f"{traffic * seconds['copy'] / seconds['ours']:.0%}",
        ]


def main():
    devices = {"opencl": OpenCL, "cuda": Cuda}
    parser = argument_parser(__doc__)
    parser.add_argument("backend", choices=devices)
    parser.add_argument("--target", default="0", help="as in --backend=NAME,target=")
    options = parser.parse_args()
    device = devices[options.backend](options.target)
    print("{device}, {driver}\n".format_map(device.backend.describe()))
    times = [f"{name}, ms" for name in ("Ours", *device.rivals, "Copy")]
    ratios = [f"Times {rival}" for rival in device.rivals]
    rows = (row for pattern in PATTERNS for row in rows_for(device, pattern))
    print_table(["Pattern", "Shapes", "Clock", *times, *ratios, "Of the copy"], rows, text_columns=3)


if __name__ == "__main__":
    main()
