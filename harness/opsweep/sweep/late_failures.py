"""A case that is found to harm its process after its own group has been recorded."""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import deepcopy

from opsweep.results.verdict_runs import pack_runs, unpack_verdicts
from opsweep.sweep.group_record import GroupRecord, LateFailure
from opsweep.verdicts import UNCHOSEN


def with_late_failures(records: Sequence[GroupRecord]) -> list[GroupRecord]:
    """One backend's records."""
    late = [each for record in records for each in record.get("late_failures", ())]
    return [
        _amended(record, (each for each in late if each["group"] == record["group"])) for record in records
    ]


def _amended(record: GroupRecord, late: Iterable[LateFailure]) -> GroupRecord:
    for each in late:
        record, failure = deepcopy(record), each["failure"]
        for earlier in [other for other in record["failures"] if other["case"] == failure["case"]]:
            if failure["known"] and not earlier["known"]:
                break
            record["failures"].remove(earlier)
            _count_rule(record, earlier.get("rule"), -1)
        else:
            verdicts = unpack_verdicts(record["verdicts"])
            verdicts[each["number"]] = failure["verdict"]
            record["verdicts"] = pack_runs((1, verdict) for verdict in verdicts)
            record["counts"] = dict(Counter(each for each in verdicts if each != UNCHOSEN))
            record["failures"].append(failure)
            _count_rule(record, failure.get("rule"), 1)
    return record


def _count_rule(record: GroupRecord, rule: str | None, change: int) -> None:
    if rule:
        counts = record["rule_counts"].setdefault(rule, {})
        counts["failures"] = counts.get("failures", 0) + change
