"""Gives a merged finding the example that a shard worked out, since only a shard could run the backend."""

from collections.abc import Sequence
from typing import cast

from opsweep.results.format import Example, Failure, Finding
from opsweep.results.totals import smallest_first


def example_from_shards(
    findings: Sequence[Finding], failures: Sequence[Failure], verdict: str
) -> Example | None:
    """A shard's finding can stand for the merged one that holds the failure from which it was shrunk."""
    own = {(each["backend"], each["case"]): each for each in failures}
    alike = [
        each for each in findings if (each["backend"], each["witness"]) in own and each["verdict"] == verdict
    ]
    if not alike:
        return None
    best = min(
        alike,
        key=lambda each: (
            each["repeats"] in ("untested", "not alone"),
            smallest_first(own[each["backend"], each["witness"]]),
        ),
    )
    example = cast(Example, {key: value for key, value in best.items() if key in Example.__annotations__})
    diagnosed = {op for each in alike if each["diagnosis"] for op in each["ops"]}
    is_for_all = {each["op"] for each in failures} <= diagnosed
    if (diagnosis := best["diagnosis"]) and not diagnosis.startswith("in ") and not is_for_all:
        example["diagnosis"] = f"in {best['smallest']['op']}: {diagnosis}"
    return example
