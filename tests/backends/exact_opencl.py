import pyopencl as cl
from exact_buffers import ExactBuffers, span

from opsweep.backends.opencl.kernels import OpenCLKernels


class Exact(ExactBuffers, OpenCLKernels):
    def allocate(self, size):
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size)

    def copy(self, target, source):
        offsets = {"src_offset": source.offset, "dst_offset": target.offset}
        cl.enqueue_copy(self.queue, target.buffer, source.buffer, byte_count=span(source), **offsets)

    def release(self, buffers):
        self.queue.finish()


class ReadsTooFar(Exact):
    shortfall = 4
