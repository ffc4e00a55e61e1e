"""Tensors between guard bands, so that a stray write shows."""
