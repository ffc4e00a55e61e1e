"""A Triton row sum. Run it with `opsweep run --backend=examples/triton_row_sum.py:RowSum`.

With `,mask=off` the load has no mask, and the sweep reports the sums that took in their neighbours.
"""

import triton
import triton.language as tl

from opsweep import TorchBackend, Unsupported

BLOCK = 16


@triton.jit
def row_sum(x, out, length, MASKED: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    totals = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, length, BLOCK):
        at = start + tl.arange(0, BLOCK)
        if MASKED:
            totals += tl.load(x + row * length + at, at < length, other=0)
        else:
            totals += tl.load(x + row * length + at)
    tl.store(out + row, tl.sum(totals))


class RowSum(TorchBackend):
    supported_operators = {"reduce_sum": ["float32", "float16"]}

    def __init__(self, mask="on"):
        super().__init__(target="cuda")
        self._masked = mask == "on"

    def launch(self, case, inputs, output):
        [x] = inputs
        if case.params["axes"] not in ((-1,), (x.ndim - 1,)):
            raise Unsupported("the last axis only")
        row_sum[(output.numel(),)](x, output, x.shape[-1], self._masked, BLOCK)
