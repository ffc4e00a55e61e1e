"""Our kernels with an allocation of exactly the right size for each tensor.

In one arena, a memory checker would see nothing wrong with a stray access.
"""

from opsweep_cases.dtypes import numpy_dtype


def span(tensor):
    last = sum((extent - 1) * stride for extent, stride in zip(tensor.shape, tensor.strides, strict=True))
    return max(last + 1, 1) * numpy_dtype(tensor.dtype).itemsize


class ExactBuffers:
    shortfall = 0

    def launch(self, case, inputs, output):
        if output.size == 0:
            return
        own = {
            tensor: tensor._replace(buffer=self.allocate(span(tensor)), offset=0)
            for tensor in (*inputs, output)
        }
        for tensor in inputs:
            if tensor.size:
                self.copy(own[tensor], tensor)
        if self.shortfall:
            own[inputs[0]] = own[inputs[0]]._replace(offset=self.shortfall)
        super().launch(case, [own[tensor] for tensor in inputs], own[output])
        self.copy(output, own[output])
        self.release([tensor.buffer for tensor in own.values()])
