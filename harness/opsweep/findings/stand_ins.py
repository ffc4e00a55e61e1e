"""A graph that fails because of one node is grouped as that node's own case."""

from collections import defaultdict
from collections.abc import Sequence

from opsweep.results.format import Failure
from opsweep.results.verdict_runs import pack_runs
from opsweep_cases.groups import Group, named_group
from opsweep_cases.parse import parse_case


class StandIns:
    def __init__(self, failures: Sequence[Failure]) -> None:
        own = {failure["case"]: failure for failure in failures if "node" not in failure}
        self._reported: dict[str, list[Failure]] = defaultdict(list, {key: [own[key]] for key in own})
        added: dict[str, Failure] = {}
        for failure in failures:
            if node := failure.get("node"):
                self._reported[node["case"]].append(failure)
                if node["case"] not in own:
                    added[node["case"]] = node
        # What is grouped, and the groups that hold the nodes among it.
        self.failures = [*own.values(), *added.values()]
        self.groups: list[tuple[Group, str]] = [
            (named_group(parse_case(key)), pack_runs([(1, node["verdict"])])) for key, node in added.items()
        ]

    def reported(self, grouped: Sequence[Failure]) -> list[Failure]:
        """The run's own failures that these stand for."""
        return [failure for each in grouped for failure in self._reported[each["case"]]]
