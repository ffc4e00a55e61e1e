"""The program that wraps a Python backend. It needs only Python 3.10 and NumPy 1.26."""
