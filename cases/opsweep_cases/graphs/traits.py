"""A graph's traits: which operators it has, how they are joined, and what its constants are like."""

from collections import Counter
from collections.abc import Iterator
from math import prod

from opsweep_cases.broadcasting import Broadcasting
from opsweep_cases.case import Shape
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import Shapes, Values
from opsweep_cases.graphs.nodes import INPUTS, JUDGED, node_operators, value_shapes
from opsweep_cases.traits.general import Traits, present
from opsweep_cases.traits.of_shapes import size_traits

NUMBERS = {"nodes": "the number of nodes", "exponent": "the constant exponent"}
WORDS = {"first_node": "the first node", "last_node": "the last node"}
_SIDE = "an element-wise node"
_FLAGS = {
    "shared_value": ("a value has two readers", "each value has one reader"),
    "more_outputs": ("the model has other outputs", "the model has one output"),
    "middle_output": ("a node reads an output", "no node reads an output"),
    "twin_nodes": ("two nodes have the same operator", "the nodes' operators all differ"),
    "drops_axes": ("a reduction drops its axes", "no reduction drops its axes"),
    "constant_node": ("a node has only constant inputs", "every node depends on a fed input"),
    "has_constant": ("an input is a constant", "every input is fed"),
    "vector_factor": ("a factor of a product is a vector", "no factor of a product is a vector"),
    "batched_factor": ("a factor of a product has a batch axis", "no factor has a batch axis"),
    "operand_first": (f"{_SIDE} has its constant on the left", "no constant stands on the left"),
    "operand_single": (f"{_SIDE} has an operand of one element", "no operand has one element"),
    "operand_last_axis": (
        f"{_SIDE} has an operand that varies along the last axis only",
        "no operand varies along the last axis only",
    ),
    "operand_channels": (
        f"{_SIDE} has an operand that varies along axis 1 only",
        "no operand varies along axis 1 only",
    ),
    "operand_full": (f"{_SIDE} has operands of one shape", "no element-wise node has operands of one shape"),
    "operand_adds_axes": (f"{_SIDE} has an operand that adds axes", "no operand adds axes"),
    "operand_enlarges": (f"{_SIDE} has an operand that enlarges the value", "no operand enlarges the value"),
    "constant_zero": ("a constant is 0", "no constant is 0"),
    "constant_one": ("a constant is 1", "no constant is 1"),
    "constant_negative": ("a literal constant is negative", "no literal constant is negative"),
}


def having(op: str) -> str:
    return f"with_{op}"


def is_about_a_node(trait: str) -> bool:
    return trait.startswith(having("")) and trait.removeprefix(having("")) in node_operators()


def flags() -> dict[str, tuple[str, str]]:
    return _FLAGS | {having(op): (f"a node is {op}", f"no node is {op}") for op in node_operators()}


def graph_traits(shapes: Shapes, params: Values) -> Traits:
    """With the traits that are its nodes' own. Of a number, that is the largest."""
    known, nodes = value_shapes(shapes, params), params["nodes"]
    traits = _sizes(shapes, known)
    for node in nodes:
        operator = node_operators()[node["op"]]
        traits[having(operator.name)] = True
        own = operator.traits(tuple(known[name] for name in node["inputs"]), node["params"])
        for name in own.keys() & {*operator.flags, *operator.numbers, *operator.words}:
            is_number = name in operator.numbers
            traits[name] = max(int(own[name]), int(traits.get(name, 0))) if is_number else own[name]
    reads = Counter(name for node in nodes for name in set(node["inputs"]))
    return traits | present(
        [
            *zip(WORDS, (nodes[0]["op"], nodes[-1]["op"]), strict=True),
            ("nodes", len(nodes)),
            ("shared_value", max(reads.values()) > 1),
            ("more_outputs", len(params["outputs"]) > 1),
            ("middle_output", any(name in reads for name in params["outputs"])),
            ("drops_axes", any(node["params"].get("keepdims") == 0 for node in nodes)),
            ("twin_nodes", len({node["op"] for node in nodes}) < len(nodes)),
        ]
    )


def _sizes(shapes: Shapes, known: dict[str, Shape]) -> Traits:
    """The inputs after the first play another part in each graph."""
    return size_traits(shapes[:1], known[JUDGED]) | {"rank": max(map(len, known.values()))}


def constant_traits(configuration: Configuration) -> Traits:
    known = value_shapes(configuration.shapes, configuration.params)
    constants = {INPUTS[at] for at in configuration.variant.constants}
    found: list[tuple[str, int]] = [("has_constant", bool(constants))]
    for _, texts in configuration.literals:
        found += [("constant_zero", {*texts} == {"0"}), ("constant_one", {*texts} == {"1"})]
        found += [("constant_negative", any(text.startswith("-") for text in texts))]
    literals = {INPUTS[at]: texts for at, texts in configuration.literals}
    for node in configuration.params["nodes"]:
        inputs, operator = node["inputs"], node_operators()[node["op"]]
        # A rewrite that looks for a square or a cube must read the exponent.
        if operator.name == "pow" and (exponent := " ".join({*literals.get(inputs[1], ())})).isdecimal():
            found += [("exponent", int(exponent))]
        if constants.issuperset(inputs):
            constants.add(node["output"])
            found += [("constant_node", True)]
        elif operator.kind == "products":
            ranks = [len(known[name]) for name in inputs[:2]]
            found += [("vector_factor", min(ranks) == 1), ("batched_factor", max(ranks) > 2)]
        elif isinstance(operator, Broadcasting) and len(inputs) == 2:
            # The operand is the constant, or else an input beside a node's value, or else the second.
            value, operand = sorted(inputs, key=lambda name: (name in constants, name in INPUTS))
            found += [("operand_first", inputs[0] in constants)]
            found += _operand_flags(known[operand], known[value], known[node["output"]])
    return present(found)


def _operand_flags(operand: Shape, value: Shape, output: Shape) -> Iterator[tuple[str, bool]]:
    axes = [axis for axis, extent in enumerate(operand, len(output) - len(operand)) if extent != 1]
    yield from (("operand_single", not axes), ("operand_full", operand == value))
    yield from (("operand_last_axis", axes == [len(output) - 1]), ("operand_channels", axes == [1]))
    yield from (
        ("operand_adds_axes", len(output) > len(value)),
        ("operand_enlarges", prod(output) > prod(value)),
    )
