"""Runs cases again to say more of a finding: its smallest case, its nearest pass, and how it is wrong."""
