"""For each engine, the code that loads and runs a model.

The adapter imports it, and a reproducer holds a copy of its text. So it imports nothing of opsweep's, and
its comments are for the engine's maintainers.
"""
