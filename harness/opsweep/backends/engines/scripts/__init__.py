"""For each engine, the middle of a reproducer: source that runs one case as the adapter does."""
