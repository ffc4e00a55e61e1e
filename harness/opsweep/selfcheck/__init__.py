"""Tests the sweep itself, by running it on backends that are broken on purpose."""
