"""Sorts failures by cause, and learns the trigger of each."""
