from cupy.cuda import runtime
from exact_buffers import ExactBuffers, span

from opsweep.backends.cuda.kernels import CudaKernels


class Exact(ExactBuffers, CudaKernels):
    def allocate(self, size):
        return runtime.malloc(size)

    def copy(self, target, source):
        pointers = (tensor.buffer + tensor.offset for tensor in (target, source))
        runtime.memcpy(*pointers, span(source), runtime.memcpyDeviceToDevice)

    def release(self, buffers):
        for pointer in buffers:
            runtime.free(pointer)


class ReadsTooFar(Exact):
    shortfall = 4
