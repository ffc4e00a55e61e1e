"""Gives a merged finding the example that a shard worked out, since only a shard could run the backend."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

from opsweep.results.format import Example, Finding, Results


def carry_examples(merged: Results, shards: Sequence[Results]) -> None:
    """A shard's finding can stand for the merged one that holds the failure from which it was shrunk."""
    places = {(each["backend"], each["case"]): at for at, each in enumerate(merged["failures"])}
    for at, each in enumerate(merged["failures"]):
        places.setdefault((each["backend"], each.get("node", each)["case"]), at)
    offers: dict[int | None, list[tuple[int, Finding]]] = defaultdict(list)
    for finding in (finding for shard in shards for finding in shard["findings"]):
        place = places[finding["backend"], finding["witness"]]
        offers[merged["failures"][place].get("finding")].append((place, finding))
    for number, finding in enumerate(merged["findings"]):
        alike = [offer for offer in offers[number] if offer[1]["verdict"] == finding["verdict"]]
        if alike:
            # Failures are sorted smallest first.
            _, best = min(
                alike, key=lambda offer: (offer[1]["repeats"] in ("untested", "not alone"), offer[0])
            )
            finding.update(
                cast(Any, {key: value for key, value in best.items() if key in Example.__annotations__})
            )
            finding["markdown"] = best["markdown"].replace(best["trigger"], finding["trigger"], 1)
            diagnosed = {op for _, each in alike if each["diagnosis"] for op in each["ops"]}
            if (
                best["diagnosis"]
                and not best["diagnosis"].startswith("in ")
                and {*finding["ops"]} - diagnosed
            ):
                finding["diagnosis"] = f"in {best['smallest']['op']}: {best['diagnosis']}"
