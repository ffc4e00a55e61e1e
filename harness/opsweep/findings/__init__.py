"""Turns a backend's failures into a few findings, each with a trigger, a smallest case and a reproducer."""
