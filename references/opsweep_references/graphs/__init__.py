"""Composes the bounds of a graph's nodes. docs/judging.md, "Graphs", has the argument."""
