"""OpenCL through PyOpenCL: the base class for any kernels, and our own."""
