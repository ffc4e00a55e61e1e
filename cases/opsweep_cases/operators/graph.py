"""`graph`: up to twelve nodes of the other operators. Its meaning is theirs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from opsweep_cases.case import NO_PARAMS, PLAIN, Case, CaseError, Params, Shape, Signature, Variant, require
from opsweep_cases.configuration import Configuration
from opsweep_cases.definition import Operator, Recipe, Shapes, Step, Values, alike
from opsweep_cases.dtypes import DTYPES
from opsweep_cases.graphs import traits
from opsweep_cases.graphs.checks import check_defined
from opsweep_cases.graphs.data import graph_data
from opsweep_cases.graphs.nodes import (
    INPUTS,
    JUDGED,
    KEYS,
    MAX_INPUTS,
    node_operators,
    read_nodes,
    spell_nodes,
    value_shapes,
)
from opsweep_cases.graphs.shrinking import simpler_graphs
from opsweep_cases.graphs.tensors import in_order, outputs_of
from opsweep_cases.kinds import by_name
from opsweep_cases.traits.general import Traits


class _Graph(Operator):
    name = "graph"
    kind = "graphs"
    inputs = INPUTS
    signatures = alike(DTYPES, 1)  # and any mix that its nodes take
    input_counts = tuple(range(1, MAX_INPUTS + 1))
    variants = ("constants", "after", "opset")
    id_keys = KEYS
    is_composite = has_nodes = mixes_output_dtypes = True
    operand_phrases = INPUTS[:3]
    numbers, words = traits.NUMBERS, traits.WORDS

    @cached_property
    def flags(self) -> Mapping[str, tuple[str, str]]:  # type: ignore[override]
        return traits.flags()

    def spell_params(self, params: Values) -> Sequence[str]:
        return spell_nodes(params)

    def read_params(self, unnamed: Sequence[str], named: Mapping[str, str]) -> Params:
        for text in unnamed:
            raise CaseError(f"each node of a graph has a name, as in y={text}")
        return read_nodes(named)

    def shared_params(self, params: Values) -> tuple[str, ...]:
        return tuple(f"to={name}" for name in sorted(_dtypes_cast_to(params)))

    def value_dtypes(self, dtypes: Signature, params: Values = NO_PARAMS) -> set[str]:
        return {*dtypes, *(_dtypes_cast_to(params) if params else ())}

    def result_shapes(self, shapes: Shapes, params: Values) -> Sequence[Shape]:
        return list(value_shapes(shapes, params).values())[len(shapes) :]

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        return value_shapes(shapes, params)[JUDGED]

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return _value_dtypes(dtypes, params)[JUDGED]

    def check_dtypes(self, dtypes: Signature, params: Values) -> None:
        known = _value_dtypes(dtypes, params)
        for node in params["nodes"]:
            own = tuple(known[name] for name in node["inputs"])
            node_operators()[node["op"]].check_dtypes(own, node["params"])

    def check_case(self, case: Case) -> None:
        own = self.own_opset(case.params)
        require(not own or case.variant.opset in (0, own), f"a node has the meaning of opset {own}")
        check_defined([each for each in in_order(outputs_of(case)) if each.op])

    def check_rerun(self, shapes: Shapes, earlier: Shapes, params: Values) -> None:
        now, then = value_shapes(shapes, params), value_shapes(earlier, params)
        for node in params["nodes"]:
            own, first = (tuple(known[name] for name in node["inputs"]) for known in (now, then))
            node_operators()[node["op"]].check_rerun(own, first, node["params"])

    def fixed_axes(self, number: int, rank: int) -> Sequence[int]:
        return range(rank)

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        known = value_shapes(shapes, params)
        return max(
            node_operators()[node["op"]].least_opset(
                tuple(known[name] for name in node["inputs"]), node["params"]
            )
            for node in params["nodes"]
        )

    def own_opset(self, params: Values) -> int:
        opsets = {node_operators()[node["op"]].own_opset(node["params"]) for node in params["nodes"]}
        require(len(opsets - {0}) < 2, "its nodes have the meanings of different opsets")
        return max(opsets)

    def features_of(self, variant: Variant) -> tuple[str, ...]:
        """No other case has a graph with its constants fed, so it is for backends without them too."""
        return tuple(each for each in variant.features if each != "constants")

    def steps(self, case: Case) -> Sequence[Step]:
        return _steps(case)

    def output_values(self, case: Case) -> Sequence[int]:
        names = [*INPUTS[: len(case.shapes)], *(node["output"] for node in case.params["nodes"])]
        return list(map(names.index, case.params["outputs"]))

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        return {"ordinary": graph_data}

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        return traits.graph_traits(shapes, params)

    def constant_traits(self, configuration: Configuration) -> Traits:
        return traits.constant_traits(configuration)

    def simpler_cases(self, case: Case) -> Iterator[Case]:
        yield replace(case, variant=replace(case.variant, after=()))
        yield replace(case, variant=replace(case.variant, opset=0))
        yield from simpler_graphs(case)


def _dtypes_cast_to(params: Values) -> set[str]:
    return {node["params"]["to"] for node in params["nodes"] if "to" in node["params"]}


def _value_dtypes(dtypes: Signature, params: Values) -> dict[str, str]:
    known = dict(zip(INPUTS, dtypes, strict=False))
    for node in params["nodes"]:
        operator, own = node_operators()[node["op"]], tuple(known[name] for name in node["inputs"])
        require(operator.takes(own), f"{operator.name} does not take {','.join(own)}")
        known[node["output"]] = operator.output_dtype(own, node["params"])
    return known


# A lowering asks several times for each case of a model.
@lru_cache(maxsize=512)
def _steps(case: Case) -> Sequence[Step]:
    shapes, dtypes = value_shapes(case.shapes, case.params), _value_dtypes(case.dtypes, case.params)
    numbers, literals = {name: number for number, name in enumerate(shapes)}, dict(case.literals)
    constants, steps = set(case.variant.constants), []
    for node in case.params["nodes"]:
        sources = [numbers[name] for name in node["inputs"]]
        own = tuple(at for at, source in enumerate(sources) if source in constants)
        if len(own) == len(sources):
            constants.add(numbers[node["output"]])
        alone = Case(
            f"{case.id} {node['output']}",
            node["op"],
            tuple(shapes[name] for name in node["inputs"]),
            tuple(dtypes[name] for name in node["inputs"]),
            node["params"],
            variant=Variant(constants=own) if own else PLAIN,
            literals=tuple((at, literals[source]) for at, source in enumerate(sources) if source in literals),
        )
        steps.append(Step(alone, sources))
    return steps


BY_NAME = by_name(_Graph())
