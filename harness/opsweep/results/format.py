"""What every reader and writer of results.json shares. docs/results.md describes its keys."""

from typing import Any

FORMAT = 1

Results = dict[str, Any]
# A part of the results: one backend, group, failure or finding.
Record = dict[str, Any]
