"""Puts a finding into words and into a script."""
