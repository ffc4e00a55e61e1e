"""Traits: named facts about a case. Findings are explained in them, and known failures select by them."""
