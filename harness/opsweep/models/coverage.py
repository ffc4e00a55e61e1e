"""Works out what a run made of each node of its models, and which nodes each finding concerns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from opsweep.results.format import Coverage, ModelNode, Results, SweptModel
from opsweep.results.verdict_runs import unpack_verdicts
from opsweep.verdicts import FAILING
from opsweep_cases.groups import Group
from opsweep_cases.model_cases import parsed, version_for

_UNJUDGED = {"unsupported": "the backend does not support it", "skipped": "its case was skipped"}
_NOT_RUN = "its case was left out of this run"


def add_coverage(results: Results, models: Sequence[SweptModel], groups: Sequence[Group]) -> None:
    """After the findings."""
    cases = parsed(tuple(results["selection"].get("model_cases", ())))
    results["models"] = [{**each, "coverage": {}} for each in models]
    for label, backend in results["backends"].items():
        ran = [
            (group, backend["groups"][group.name][1]) for group in groups if group.name in backend["groups"]
        ]
        by_id = {
            each: verdict
            for group, runs in ran
            for each, verdict in zip(group.cases().ids(), unpack_verdicts(runs), strict=True)
        }
        ids = [version_for(case, backend["features"]).id for case in cases]
        verdicts = [by_id.get(each, "") for each in ids]
        for model in results["models"]:
            model["coverage"][label] = _coverage(model["nodes"], verdicts)
        _name_nodes(results, label, ids)


def _coverage(nodes: Sequence[ModelNode], verdicts: Sequence[str]) -> Coverage:
    """A node has passed only if all of its own cases have, and none that it is part of has failed."""
    related = {number for node in nodes for number in node["related"]}
    coverage: Coverage = {
        "passed": 0,
        "failed": [],
        "uncovered": {},
        "related_unjudged": sum(verdicts[number] not in ("pass", *FAILING) for number in related),
    }
    for at, node in enumerate(nodes):
        own = [verdicts[number] for number in node["cases"]]
        unjudged = [_UNJUDGED.get(each, _NOT_RUN) for each in own if each != "pass"]
        if any(verdicts[number] in FAILING for number in (*node["cases"], *node["related"])):
            coverage["failed"].append(at)
        elif reason := node["reason"] or next(iter(unjudged), ""):
            coverage["uncovered"].setdefault(reason, []).append(at)
        else:
            coverage["passed"] += 1
    return coverage


def _name_nodes(results: Results, label: str, ids: Sequence[str]) -> None:
    failures = {
        each["case"]: each for each in results["failures"] if each["backend"] == label and "finding" in each
    }
    named: Mapping[int, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for model in results["models"]:
        for node in model["nodes"]:
            for failure in filter(None, (failures.get(ids[at]) for at in (*node["cases"], *node["related"]))):
                # Where one node of a graph fails alone, the others are innocent.
                if "node" not in failure or failure["node"]["op"] == node["op"]:
                    named[failure["finding"]][model["file"]][node["name"]] = None
    for number, by_file in named.items():
        results["findings"][number]["model_nodes"] = {file: list(names) for file, names in by_file.items()}
