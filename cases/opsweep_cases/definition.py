"""What an operator's definition can say. It holds no answers, so backends may import it.

docs/development.md walks through writing one.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Protocol

from opsweep_cases.case import (
    NO_PARAMS,
    PLAIN,
    Case,
    CaseError,
    Literals,
    Params,
    Shape,
    Signature,
    Variant,
    require,
)
from opsweep_cases.case_set import EDITION, FIRST_EDITION, CaseSet
from opsweep_cases.configuration import Configuration
from opsweep_cases.data import awkward, ordinary
from opsweep_cases.data.draw import Draw
from opsweep_cases.dtypes import FIRST_DTYPES, FLOATS, INTEGERS, Array
from opsweep_cases.parameters import REQUIRED, Dtype, Integer, Names, Parameter
from opsweep_cases.smaller_shapes import smaller_shapes
from opsweep_cases.traits.general import Traits
from opsweep_cases.traits.of_shapes import size_traits

Shapes = tuple[Shape, ...]
Values = Mapping[str, Any]  # of parameters, by name
Recipe = Callable[[Draw], Array]

# For an operator with several outputs: the one that the case judges.
OUTPUT = Integer("output", default=0)
_INPUTS = "inputs"
_MORE_DTYPES = 3  # the edition in which the first operators gained signatures


def present_inputs(*names: str) -> Parameter:
    """For an operator with optional inputs: the names of those that a case has."""
    return Names(_INPUTS, default=names, is_shared=True)


def alike(dtypes: Iterable[str], *input_counts: int) -> tuple[Signature, ...]:
    return tuple((dtype,) * count for dtype in dtypes for count in input_counts)


class Step(NamedTuple):
    """One of the operators that make up a case. Values are numbered: the inputs, then each step's result."""

    case: Case
    sources: Sequence[int]


class OnnxGraph(Protocol):
    def node(
        self,
        node_type: str,
        inputs: Sequence[str],
        values: Values = ...,
        *,
        fed: Collection[str] = ...,
        outputs: int = ...,
    ) -> Sequence[str]:
        """Each of `values` becomes an attribute or an input, as the opset has it. Gives its outputs."""

    def constant(self, values: Array) -> str:
        """Gives its name."""


class OnnxNode(NamedTuple):
    """A node of a user's model."""

    opset: int
    values: dict[str, Any]  # of its `onnx_parameters`
    inputs: tuple[str, ...]  # our names for the others that it has
    shapes: Shapes
    output: int  # the one to judge
    outputs: int


class Operator:
    name: str
    kind = "other"  # `--op` takes it for all of its operators; it also names the family of their own cases
    edition = EDITION  # the first that lists it; spell out the number before the next one begins
    inputs: Sequence[str] = ("x",)
    selectors: Collection[int] = ()  # the inputs that only choose elements: a condition, or indices
    scalar_inputs: Collection[int] = ()  # those that always have rank 0
    unread_inputs: Collection[int] = ()  # those of which only the shape counts
    main_input = 0  # its dtype is the case's
    signatures: Sequence[Signature]
    # Of those, the ones that only ONNX has for it. A backend gets them if it declares "all".
    onnx_signatures: Sequence[Signature] = ()
    parameters: Sequence[Parameter] = ()  # in the order in which an id spells them
    variants: Collection[str] = ("layouts", "constants", "params", "after", "opset")  # the keys of its ids
    onnx: Sequence[str] = ()  # the types of the ONNX nodes that compute with its values
    opsets: Sequence[int] = ()  # one from 9 to 22 for each version of its node, but the version that 18 has
    since: Mapping[str, int] = NO_PARAMS  # for a kind of data or a dtype, the first opset that has it
    idle_attributes: Collection[str] = ()  # of its node; they change no result
    attribute_inputs: Mapping[str, str] = NO_PARAMS  # the attributes of early opsets that became inputs
    has_weights = False  # its constants are learnt, so those of a user's model are never spelt
    is_composite = False  # it is made of other operators
    has_nodes = False  # each of its steps is a case of its own, with its own dtypes
    has_shape_map = False  # a finding shows which pairs of shapes fail
    # How a trigger words the operands a, b and c, and its own traits. traits/general.py has examples.
    operand_phrases: Sequence[str] = ("x", "b", "c")
    first_operand = 0  # the input that traits call a
    flags: Mapping[str, tuple[str, str]] = NO_PARAMS
    numbers: Mapping[str, str] = NO_PARAMS
    words: Mapping[str, str] = NO_PARAMS  # each is a parameter, unless `traits` gives it
    data_words: Mapping[str, str] = NO_PARAMS  # for kinds of data of its own

    # What every definition says.

    def output_shape(self, shapes: Shapes, params: Values) -> Shape:
        """It is the validation too: raises CaseError for shapes and params that do not go together."""
        raise NotImplementedError

    def tries_on(self, shape: Shape) -> Iterable[tuple[Shapes, Params]]:
        """The inputs' shapes and the params that are worth trying around a main input of this shape."""
        return ()

    def case_sets(self, depth: str) -> Iterable[CaseSet]:
        """Its own family. The general families add to it, from `tries_on`."""
        return ()

    # What some need to say.

    def output_dtype(self, dtypes: Signature, params: Values) -> str:
        return dtypes[self.main_input]

    def output_count(self, params: Values) -> int:
        return 1

    def can_feed(self, params: Values) -> bool:
        """Whether one of these is an input in ONNX, and so can be tried fed as well as constant."""
        return False

    def edition_for(self, dtypes: Signature) -> int:
        return (
            self.edition if self.edition > FIRST_EDITION or self.was_released_with(dtypes) else _MORE_DTYPES
        )

    def was_released_with(self, dtypes: Signature) -> bool:
        """For one of the first operators."""
        return {*dtypes} <= {*FIRST_DTYPES} and dtypes not in self.onnx_signatures

    def in_onnx(self, dtypes: Signature) -> bool:
        """Whether its nodes have its meaning, for dtypes that their schemas take."""
        return bool(self.onnx)

    def check_dtypes(self, dtypes: Signature, params: Values) -> None:
        """Raises CaseError for params that these dtypes rule out."""

    def check_values(self, shapes: Shapes, params: Values, given: Mapping[int, Array]) -> None:
        """Raises CaseError if literal inputs, by number, could make the case undefined."""

    def check_case(self, case: Case) -> None:
        """Raises CaseError for what only a whole case shows. It has passed the other checks."""

    def check_rerun(self, shapes: Shapes, earlier: Shapes, params: Values) -> None:
        """Raises CaseError if the case's own values, resized, would not do for inputs of other shapes."""

    def earlier_shapes(self, shapes: Shapes, params: Values) -> Iterable[Shapes]:
        """What a model might meet before these. Those that do not suit are dropped."""
        for changes in product(*((-1, 0, 3) if shape else (0,) for shape in shapes)):
            yield tuple(
                tuple(n + change for n in shape) for shape, change in zip(shapes, changes, strict=True)
            )

    def fixed_axes(self, number: int, rank: int) -> Collection[int]:
        """Those of an input that real models never leave symbolic."""
        return ()

    def least_opset(self, shapes: Shapes, params: Values) -> int:
        """The first that gives these their meaning. Only above 18 does it raise a model's opset."""
        return 0

    def own_opset(self, params: Values) -> int:
        """Where a parameter says which opset's meaning it has, the one that its model must then have."""
        return 0

    def recipes(self, dtypes: Signature) -> dict[str, Recipe]:
        """By the kinds of data that suit it."""
        recipes: dict[str, Recipe] = {"ordinary": ordinary.plain}
        if dtypes[self.main_input] in FLOATS:
            recipes["special"] = awkward.special
        if dtypes[self.main_input] in INTEGERS:
            recipes["edges"] = awkward.edges
        return recipes

    def traits(self, shapes: Shapes, params: Values) -> Traits:
        """In a dict of their own."""
        return size_traits(shapes, self.output_shape(shapes, params)) | self._word_traits(params)

    def constant_traits(self, configuration: Configuration) -> Traits:
        """Those that depend on which inputs are constants, or on literal values."""
        return {}

    def dtype_traits(self, dtypes: Signature) -> Traits:
        """Of dtypes other than the main one, which a trigger could not name otherwise."""
        return {}

    def simpler(self, shapes: Shapes, params: Values) -> Iterator[tuple[Shapes, Values]]:
        """Shrink steps, the boldest first. An override puts those first that need the operator's meaning."""
        yield from ((smaller, params) for smaller in smaller_shapes(shapes))
        for parameter in self.parameters:
            for value in parameter.simpler(params[parameter.name]):
                yield shapes, Params({**params, parameter.name: value})

    def nearby(self, params: Values) -> Iterator[Values]:
        """Each with one small change, to test whether that matters. They need not be valid."""
        for parameter in (each for each in self.parameters if not each.is_shared):
            for value in parameter.nearby(params[parameter.name]):
                yield {**params, parameter.name: value}

    def write_onnx(self, graph: OnnxGraph, case: Case, inputs: Sequence[str]) -> str:
        """Adds its nodes, and gives the name of the output that is judged."""
        given = dict(zip(self.input_names(case.dtypes, case.params), inputs, strict=True))
        values = self.onnx_values(case.params)
        outputs = graph.node(
            self.onnx[0],
            [given.get(name, "") for name in self.inputs],
            values,
            fed=values if case.variant.fed_params else (),
            outputs=self.output_count(case.params),
        )
        return outputs[case.params.get(OUTPUT.name, 0)]

    def read_onnx(self, node: OnnxNode) -> Params:
        """The reverse of `write_onnx`. Raises CaseError."""
        values = {p.name: p.from_onnx(node.values[p.name]) for p in self.parameters if p.name in node.values}
        params = self.params(**{_INPUTS: node.inputs, OUTPUT.name: node.output, **values})
        for name in (name for name, value in params.items() if value is REQUIRED):
            raise CaseError(f"it has no {name}")
        return params

    # What follows from the rest, unless an operator's ids or steps are unusual.

    @property
    def configured_as(self) -> str:
        """Operators that give the same name here read a configuration alike, and may share what follows."""
        return self.name

    def takes(self, dtypes: Signature) -> bool:
        return dtypes in self.signatures

    @cached_property
    def input_counts(self) -> Sequence[int]:
        return sorted(set(map(len, self.signatures)))

    @cached_property
    def id_keys(self) -> Sequence[str]:
        return [each.name.lower() for each in self.parameters]

    @cached_property
    def onnx_parameters(self) -> Collection[str]:
        """The attributes and inputs of its node that `read_onnx` takes."""
        return [each.name for each in self.parameters]

    def with_fed_params(self, variant: Variant, params: Values) -> Variant:
        return replace(variant, fed_params=True) if self.can_feed(params) else variant

    @cached_property
    def main_signature(self) -> Signature:
        """The one in which it gets every case."""
        return max(
            self.signatures, key=lambda own: [own[self.main_input] == each for each in ("float32", "int32")]
        )

    @cached_property
    def usual_signatures(self) -> Sequence[Signature]:
        """Those for the general families. Where the other inputs' dtypes vary, they take turns."""
        alike_ones = defaultdict(list)
        for own in self.signatures:
            alike_ones[own[self.main_input], len(own)].append(own)
        turns = (own[turn % len(own)] for turn, own in enumerate(alike_ones.values()))
        return tuple(dict.fromkeys((self.main_signature, *turns)))

    @cached_property
    def mixes_output_dtypes(self) -> bool:
        """Within a batch."""
        return any(isinstance(each, Dtype) and not each.is_shared for each in self.parameters)

    def features_of(self, variant: Variant) -> tuple[str, ...]:
        """What a backend must list to be given such a case."""
        return variant.features

    def steps(self, case: Case) -> Sequence[Step]:
        return [Step(case, range(len(case.shapes)))]

    def output_values(self, case: Case) -> Sequence[int]:
        """The numbers of the values that its model gives. The first is judged."""
        return (-1,)

    def simpler_cases(self, case: Case) -> Iterator[Case]:
        """Drafts, which need not be valid."""
        yield replace(case, variant=PLAIN)
        yield replace(case, data="ordinary")
        yield replace(case, literals=())
        for shapes, params in self.simpler(case.shapes, case.params):
            yield replace(case, shapes=shapes, params=params)

    def result_shapes(self, shapes: Shapes, params: Values) -> Sequence[Shape]:
        """Of each step."""
        return [self.output_shape(shapes, params)]

    def input_names(self, dtypes: Signature, params: Values) -> Sequence[str]:
        return params.get(_INPUTS) or self.inputs[: len(dtypes)]

    def value_dtypes(self, dtypes: Signature, params: Values = NO_PARAMS) -> set[str]:
        """Those that options, declarations and rules go by. With params, a free output dtype counts too."""
        free = {
            params.get(each.name) for each in self.parameters if isinstance(each, Dtype) and each.is_shared
        }
        return {name for at, name in enumerate(dtypes) if at not in self.selectors} | set(filter(None, free))

    def spell_dtypes(self, dtypes: Signature) -> str:
        return dtypes[0] if len(set(dtypes)) == 1 else ",".join(dtypes)

    def read_dtypes(self, names: Signature, input_count: int) -> Signature:
        return names * input_count if len(names) == 1 else names

    def params(self, **values: Any) -> Params:
        """With the defaults filled in."""
        return Params({each.name: values.get(each.name, each.default) for each in self.parameters})

    def spell_params(self, params: Values) -> Sequence[str]:
        return [f"{each.name.lower()}={each.spell(params[each.name])}" for each in self._not_default(params)]

    def read_params(self, unnamed: Sequence[str], named: Mapping[str, str]) -> Params:
        """From the segments of an id. Raises CaseError."""
        if unnamed:
            raise CaseError(
                f"{self.name} takes nothing like {unnamed[0]!r}; shapes are joined by commas, as in 1x3,3x1"
            )
        missing = [
            each.name for each in self.parameters if each.default is REQUIRED and each.name not in named
        ]
        require(not missing, f"{self.name} needs " + "".join(f"/{name}=..." for name in missing))
        return self.params(
            **{p.name: p.read(named[key]) for p in self.parameters if (key := p.name.lower()) in named}
        )

    def shared_params(self, params: Values) -> tuple[str, ...]:
        """Those that all the cases of a batch have, spelt."""
        return tuple(f"{p.name}={p.spell(params[p.name])}" for p in self.parameters if p.is_shared)

    def onnx_values(self, params: Values) -> Values:
        """Defaults are left out, so that the engine's own are tested."""
        names = [each.name for each in self._not_default(params)]
        return {name: params[name] for name in names if name not in (OUTPUT.name, _INPUTS)}

    def configuration(
        self,
        *shapes: Shape,
        params: Values = NO_PARAMS,
        data: str = "ordinary",
        variant: Variant = PLAIN,
        literals: Literals = (),
    ) -> Configuration:
        """Raises CaseError as `output_shape` does."""
        return Configuration(
            *shapes,
            data=data,
            variant=variant,
            literals=literals,
            params=params,
            spelt=self.spell_params(params),
            shared=self.shared_params(params),
            results=self.result_shapes(shapes, params),
        )

    def _not_default(self, params: Values) -> list[Parameter]:
        return [each for each in self.parameters if params[each.name] != each.default]

    def _word_traits(self, params: Values) -> Traits:
        return {
            each.name: each.spell(params[each.name]) for each in self.parameters if each.name in self.words
        }
