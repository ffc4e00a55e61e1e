"""Composes the bounds of a graph's nodes. docs/graphs.md, "What is accepted", has the argument."""
