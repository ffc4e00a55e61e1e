"""results.json: gathering it during a run or from shards, writing it safely, and reading it back."""
