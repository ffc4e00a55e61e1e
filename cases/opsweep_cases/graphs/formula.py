"""A graph as a person would write it: `y = mul(relu(x0), div(1, 2))`."""

from collections import Counter

from opsweep_cases.case import Case
from opsweep_cases.graphs.nodes import INPUTS, node_operators

_MAX_VALUES_SPELT = 4


def formula_of(case: Case) -> str:
    """A value keeps its name if it is an output or has two readers."""
    nodes, outputs = case.params["nodes"], case.params["outputs"]
    reads = Counter(name for node in nodes for name in node["inputs"])
    spelt = {
        INPUTS[at]: values[0] if len(values) == 1 else f"[{', '.join(values)}]"
        for at, values in case.literals
        if 0 < len(values) <= _MAX_VALUES_SPELT
    }
    statements = []
    for node in nodes:
        arguments = [spelt.get(name, name) for name in node["inputs"]]
        arguments += node_operators()[node["op"]].spell_params(node["params"])
        name, call = node["output"], f"{node['op']}({', '.join(arguments)})"
        if name in outputs or reads[name] > 1:
            statements.append(f"{name} = {call}")
        else:
            spelt[name] = call
    return "; ".join(statements)
