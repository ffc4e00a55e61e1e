"""Arm Compute Library, behind a C++ driver that speaks the worker protocol."""
