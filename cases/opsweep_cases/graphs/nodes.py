"""A graph's nodes, as its params hold them and as its id spells them: `t0=transpose:x0:perm=1,0`.

The inputs are x0, x1 and so on. The value that is judged is y, and the other nodes give t0, t1 and so on.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from itertools import count

from opsweep_cases.case import CaseError, Params, Shape, require
from opsweep_cases.definition import Operator, Shapes, Values
from opsweep_cases.ids import read_word

MAX_NODES, MAX_INPUTS = 12, 16
JUDGED, ALSO = "y", "also"
INPUTS = tuple(f"x{number}" for number in range(MAX_INPUTS))
KEYS = (*(f"t{number}" for number in range(2 * MAX_NODES)), JUDGED, ALSO)

_MAX_CACHED = 1 << 15
_EXAMPLE = "graph/float32/2x3,2/t0=transpose:x0/y=matmul:t0,x1"


@cache
def node_operators() -> Mapping[str, Operator]:
    # Imported late, since `graph` is itself in the registry.
    from opsweep_cases.operators import OPERATORS

    return {op: each for op, each in OPERATORS.items() if not each.is_composite}


def graph_params(nodes: Sequence[tuple[str, str, Sequence[str], Values]], also: Sequence[str]) -> Params:
    """Each node is its value's name, its operator, its inputs and its params. The names are put in order."""
    numbers = count()
    names = {own: own if own == JUDGED else f"t{next(numbers)}" for own, *_ in nodes}
    read = {name for _, _, inputs, _ in nodes for name in inputs}
    return Params(
        nodes=tuple(
            _node(names[own], op, tuple(map(names.get, inputs, inputs)), params)
            for own, op, inputs, params in nodes
        ),
        # A value that nothing reads is an output too.
        outputs=(JUDGED, *(names[n] for n in names if n != JUDGED and (n in also or n not in read))),
    )


# Many graphs have each node, and share one copy of it.
@lru_cache(maxsize=_MAX_CACHED)
def _node(output: str, op: str, inputs: tuple[str, ...], params: Values) -> Params:
    return Params(output=output, op=op, inputs=inputs, params=params)


@lru_cache(maxsize=_MAX_CACHED)
def _spell_node(node: Params) -> str:
    spelt = node_operators()[node["op"]].spell_params(node["params"])
    return ":".join([f"{node['output']}={node['op']}", ",".join(node["inputs"]), *spelt])


@lru_cache(maxsize=_MAX_CACHED)
def node_shape(op: str, shapes: Shapes, params: Values) -> Shape:
    """Raises CaseError."""
    operator = node_operators()[op]
    counts = (len(params["inputs"]),) if "inputs" in params else operator.input_counts
    if len(shapes) not in counts:
        raise CaseError(f"{op} takes {' or '.join(map(str, counts))} inputs, not {len(shapes)}")
    return operator.output_shape(shapes, params)


def judging(params: Values, name: str) -> Params:
    """The same graph, with another of its outputs judged."""
    names = {name: JUDGED, JUDGED: name}
    nodes = [
        (
            names.get(n["output"], n["output"]),
            n["op"],
            [names.get(each, each) for each in n["inputs"]],
            n["params"],
        )
        for n in params["nodes"]
    ]
    return graph_params(nodes, params["outputs"])


def spell_nodes(params: Values) -> list[str]:
    nodes = params["nodes"]
    segments = list(map(_spell_node, nodes))
    also = [name for name in params["outputs"][1:] if any(name in node["inputs"] for node in nodes)]
    return segments + [f"{ALSO}={','.join(also)}"] * bool(also)


def read_nodes(named: Mapping[str, str]) -> Params:
    """From the segments of an id, in their order. Raises CaseError."""
    require(JUDGED in named, f"a graph needs a node named y, which is judged, as in {_EXAMPLE}")
    nodes = [(name, *_read_node(text)) for name, text in named.items() if name != ALSO]
    require(len(nodes) <= MAX_NODES, f"a graph has at most {MAX_NODES} nodes")
    made = set(INPUTS)
    for name, _, inputs, _ in nodes:
        for stranger in (each for each in inputs if each not in made):
            raise CaseError(f"{name} reads {stranger!r}, which is neither an input nor an earlier node")
        made.add(name)
    also = named[ALSO].split(",") if ALSO in named else []
    require(set(also) <= made.difference(INPUTS), "also names the nodes that are outputs beside y")
    return graph_params(nodes, also)


@lru_cache(maxsize=_MAX_CACHED)
def _read_node(text: str) -> tuple[str, tuple[str, ...], Params]:
    word, _, rest = text.partition(":")
    inputs, _, spelt = rest.partition(":")
    require(inputs, f"a node reads operator:inputs, and then any parameters, as in {_EXAMPLE}")
    operator = node_operators()[read_word("operator", word, node_operators())]
    # A value may have colons of its own, as a slice's positions and a ratio do.
    segments = re.split(r":(?=[a-z_]+=)", spelt) if spelt else []
    pairs = [each.split("=", 1) for each in segments if "=" in each]
    require(operator.id_keys or not pairs, f"{operator.name} has no parameters with names")
    named = {read_word("parameter", key, operator.id_keys): value for key, value in pairs}
    require(len(named) == len(pairs), f"a parameter of {operator.name} is given twice")
    unnamed = [each for each in segments if "=" not in each]
    return operator.name, tuple(inputs.split(",")), operator.read_params(unnamed, named)


def value_shapes(shapes: Shapes, params: Values) -> dict[str, Shape]:
    """Of the inputs, and then the nodes. Raises CaseError."""
    require(len(shapes) <= MAX_INPUTS, f"a graph has at most {MAX_INPUTS} inputs")
    known = dict(zip(INPUTS, shapes, strict=False))
    unread = set(known)
    for node in params["nodes"]:
        inputs = node["inputs"]
        try:
            own = tuple(map(known.__getitem__, inputs))
        except KeyError as missing:
            raise CaseError(f"there is no shape for {missing.args[0]}") from None
        known[node["output"]] = node_shape(node["op"], own, node["params"])
        unread.difference_update(inputs)
    if unread:
        raise CaseError(f"no node reads {min(unread)}")
    return known
