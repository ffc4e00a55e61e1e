"""CUDA through CuPy: the base class for any kernels, our own, and CuPy's ufuncs."""
