"""The folders show the flow: each imports only from those before it."""

import ast

import pytest

from support import ROOT

HARNESS = ROOT / "harness" / "opsweep"
FLOW = [
    *("text", "verdicts", "vector_level", "tuning", "stop_signals"),
    *("memory", "backend", "checking", "wire", "backends", "worker"),
    *("judging", "driver", "results", "models", "known", "sweep", "findings", "report"),
    *("remote", "plugin", "merging", "selfcheck", "commands", "cli", "__main__", "test_sweep"),
]
FINDINGS_FLOW = [
    "budget",
    "population",
    "probe",
    "stand_ins",
    "harm",
    "diagnosis",
    "grouping",
    "writing",
    "examining",
    "examples",
    "nearest_pass",
    "confirming",
    "investigation",
    "merging",
    "shard_examples",
    "assembly",
    "explaining",
]


def imports_in(place):
    """Of a file or a folder: each name that it imports, with its module in front."""
    for path in place.rglob("*.py") if place.is_dir() else [place.with_suffix(".py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


@pytest.mark.parametrize(("package", "flow"), [("opsweep", FLOW), ("opsweep.findings", FINDINGS_FLOW)])
def test_nothing_imports_from_further_on(package, flow):
    folder = HARNESS.parent.joinpath(*package.split("."))
    present = {path.relative_to(folder).parts[0].removesuffix(".py") for path in folder.rglob("*.py")}
    assert present - {"__init__"} == set(flow)
    for place, name in enumerate(flow):
        own = [each for each in imports_in(folder / name) if each.startswith(f"{package}.")]
        used = {each.removeprefix(f"{package}.").partition(".")[0] for each in own}
        assert not used & set(flow[place + 1 :]), name


@pytest.mark.parametrize(
    ("place", "forbidden"),
    [
        (ROOT / "cases", {"opsweep", "opsweep_references", "pytest"}),
        (ROOT / "references", {"opsweep", "pytest"}),
        *((HARNESS / name, {"opsweep_references", "pytest"}) for name in FLOW[: FLOW.index("worker") + 1]),
    ],
)
def test_cases_references_and_workers_keep_apart(place, forbidden):
    assert not {name.partition(".")[0] for name in imports_in(place)} & forbidden
