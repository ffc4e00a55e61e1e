"""Input data: a function of a case's id and the seed, alike on every machine and NumPy version."""
