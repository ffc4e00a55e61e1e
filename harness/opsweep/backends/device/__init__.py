"""What the OpenCL and CUDA backends share."""
