"""A graph for a person to read: a line for each value."""

from opsweep_cases.case import Case
from opsweep_cases.graphs.nodes import INPUTS
from opsweep_cases.ids import spell_shapes
from opsweep_cases.operators import OPERATORS, nodes_of, output_dtype, output_shape


def graph_lines(case: Case) -> list[str]:
    literals, outputs = dict(case.literals), case.params["outputs"]
    rows = []
    for at, (shape, dtype) in enumerate(zip(case.shapes, case.dtypes, strict=True)):
        values = f" {', '.join(literals[at])}" if at in literals else ""
        source = "constant" if at in case.variant.constants else "fed"
        rows.append((f"{INPUTS[at]} = {source}{values}", f"{dtype} {spell_shapes([shape])}"))
    for named, node in zip(case.params["nodes"], nodes_of(case), strict=True):
        name, arguments = named["output"], [*named["inputs"], *OPERATORS[node.op].spell_params(node.params)]
        role = ", judged" if name == outputs[0] else ", also an output" * (name in outputs)
        kind = f"{output_dtype(node)} {spell_shapes([output_shape(node)])}"
        rows.append((f"{name:<2} = {node.op}({', '.join(arguments)})", kind + role))
    width = min(max(len(text) for text, _ in rows), 60)
    return [f"{text:<{width}}  # {note}" for text, note in rows]
