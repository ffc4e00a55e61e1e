"""The right answers, from NumPy's element arithmetic but none of its broadcasting or slicing rules."""
