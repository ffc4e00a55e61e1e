"""Which operator feeds which in a graph."""

from opsweep_cases.case import Case

Link = tuple[str, str]


def links_of(case: Case) -> frozenset[Link]:
    """Nodes that only share an input have none, so each then counts as linked to itself."""
    nodes = case.params["nodes"]
    ops = {node["output"]: node["op"] for node in nodes}
    links = {(ops[name], node["op"]) for node in nodes for name in node["inputs"] if name in ops}
    return frozenset(links or zip(ops.values(), ops.values(), strict=True))
