"""results.json: gathering it during a run, and writing it safely."""
