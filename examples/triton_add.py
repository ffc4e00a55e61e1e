"""A Triton add. Run it with `opsweep run --backend=examples/triton_add.py:Add`.

With `,mask=off` the store has no mask, and the sweep reports the write past the output.
"""

import torch
import triton
import triton.language as tl

from opsweep import TorchBackend

BLOCK = 16


@triton.jit
def add(a, b, out, size, MASKED: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < size
    total = tl.load(a + at, inside) + tl.load(b + at, inside)
    tl.store(out + at, total, inside if MASKED else None)


class Add(TorchBackend):
    supported_operators = {"add": ["float32", "bfloat16", "int32"]}

    def __init__(self, mask="on"):
        super().__init__(target="cuda")
        self._masked = mask == "on"

    def launch(self, case, inputs, output):
        a, b = (each.contiguous() for each in torch.broadcast_tensors(*inputs))
        size = output.numel()
        add[(triton.cdiv(size, BLOCK),)](a, b, output, size, self._masked, BLOCK)
