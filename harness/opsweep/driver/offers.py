"""Asks an engine about a group before its inputs are made, and no more often than is worth it."""

from opsweep.driver.supervised_worker import SupervisedWorker
from opsweep.verdicts import Outcome
from opsweep.wire.reply import MalformedReply, read_results
from opsweep_cases.groups import Group


class Offers:
    """No verdict depends on an offer: a case that it would refuse is refused again when it runs."""

    def __init__(self, worker: SupervisedWorker) -> None:
        self._worker = worker
        self._lacking: dict[tuple[object, ...], Outcome] = {}
        self._accepted: set[tuple[object, ...]] = set()

    def is_likely_accepted(self, group: Group) -> bool:
        return not group.large and _kind(group) in self._accepted

    def refusals(self, group: Group) -> list[Outcome] | None:
        """An outcome for each case, if the backend refuses them all."""
        if lacking := self._lacking.get(_types(group)):
            return [lacking] * len(group.configurations)
        if self.is_likely_accepted(group):
            return None
        reply = self._worker.offer(group.cases())
        try:
            results = read_results(reply, len(group.configurations))
        except MalformedReply:
            results = []
        refusals = [each for each in results if isinstance(each, Outcome) and each.verdict == "unsupported"]
        if len(refusals) < len(group.configurations):
            self._accepted.add(_kind(group))
            return None
        if reply.get("lacks_types"):
            self._lacking[_types(group)] = refusals[0]
        return refusals


def _types(group: Group) -> tuple[object, ...]:
    return group.op, group.dtypes, group.configurations[0].shared


def _kind(group: Group) -> tuple[object, ...]:
    return *_types(group), group.high_rank
