"""One shard's saved results, as a merge reads them."""

from pathlib import Path

from opsweep.driver.running_backends import RunningBackends
from opsweep.results.case_verdicts import selection_from
from opsweep.results.format import Results, ShardFacts
from opsweep.sweep.origins import pin_origins
from opsweep.sweep.settings import Settings
from opsweep.sweep.shards import Shard, parse_shard


class SavedShard:
    """One shard's saved results. No backend that they name is ever started."""

    def __init__(self, path: Path, results: Results) -> None:
        self.path = path
        self.results = results
        self.shard: Shard = parse_shard(results["selection"]["shard"])
        self.facts: ShardFacts = results["part"]
        self.running = RunningBackends(self.facts["case_timeout"], in_process=False)
        self.running.adopt(self.facts["roster"])
        self.running.forbid_workers()
        pin_origins(self.running, self.facts["origins"])

    def settings(self) -> Settings:
        selection = self.results["selection"]
        return Settings(
            selection_from(selection),
            seed=self.results["seed"],
            enabled_tags=tuple(selection["tags"]),
            case_timeout=self.facts["case_timeout"],
            skips=tuple(selection.get("skips", ())),
            budget=selection.get("budget", 0),
            launcher=self.facts["launcher"],
        )

    def __str__(self) -> str:
        return f"shard {self.shard} ({self.path})"
