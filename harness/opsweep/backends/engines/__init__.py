"""Adapters for inference engines. Each passes a case on as it is, and never repairs a result."""
