"""The `part` of a shard's results: what a merge needs, and cannot tell from the verdicts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from opsweep.driver.roster import Roster
from opsweep.results.case_verdicts import selection_from
from opsweep.results.format import Record, Results
from opsweep.results.origins import origin_of, pin_origins
from opsweep.settings import Settings
from opsweep.shards import Shard, parse_shard, plan_digest
from opsweep_cases.groups import Group


def describe_part(
    groups: Sequence[Group],
    roster: Roster,
    settings: Settings,
    planned_cases: int,
    origins: Mapping[str, str],
) -> Record:
    """`origins` are those that only another machine could tell."""
    return {
        "plan": plan_digest(groups),
        "planned_cases": planned_cases,
        "case_timeout": settings.case_timeout,
        "launcher": settings.launcher,
        "roster": roster.to_wire(),
        "origins": {
            label: origins.get(label) or origin_of(each.spec) for label, each in roster.members.items()
        },
    }


class Part:
    """One shard's saved results. No backend that they name is ever started."""

    def __init__(self, path: Path, results: Results) -> None:
        self.path = path
        self.results = results
        self.shard: Shard = parse_shard(results["selection"]["shard"])
        self.facts: Record = results["part"]
        self.roster = Roster(self.facts["case_timeout"], in_process=False)
        self.roster.adopt(self.facts["roster"])
        self.roster.forbid_workers()
        pin_origins(self.roster, self.facts["origins"])

    def settings(self) -> Settings:
        selection = self.results["selection"]
        return Settings(
            selection_from(selection),
            seed=self.results["seed"],
            enabled_tags=tuple(selection["tags"]),
            case_timeout=self.facts["case_timeout"],
            launcher=self.facts["launcher"],
        )

    def __str__(self) -> str:
        return f"shard {self.shard} ({self.path})"
