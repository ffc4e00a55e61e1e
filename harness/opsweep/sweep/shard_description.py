"""The `part` of a shard's results: what a merge needs, and cannot tell from the verdicts."""

from collections.abc import Mapping, Sequence

from opsweep.driver.running_backends import RunningBackends
from opsweep.results.format import ShardFacts
from opsweep.sweep.origins import origin_of
from opsweep.sweep.settings import Settings
from opsweep.sweep.shards import plan_digest
from opsweep_cases.groups import Group


def describe_part(
    groups: Sequence[Group],
    running: RunningBackends,
    settings: Settings,
    planned_cases: int,
    origins: Mapping[str, str],
) -> ShardFacts:
    """`origins` are those that only another machine could tell."""
    return {
        "plan": plan_digest(groups),
        "planned_cases": planned_cases,
        "case_timeout": settings.case_timeout,
        "launcher": settings.launcher,
        "roster": running.to_wire(),
        "origins": {
            label: origins.get(label) or origin_of(each.spec) for label, each in running.backends.items()
        },
    }
