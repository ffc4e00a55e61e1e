"""A family of graphs is some patterns. Each builds a graph from every combination of its options."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from math import prod
from typing import Any, TypeVar
from zlib import crc32

from opsweep_cases.case import Case, CaseError, Shape, Signature, require
from opsweep_cases.case_list import configuration_of
from opsweep_cases.case_set import EDITION, CaseSet, by_depth, golden_step
from opsweep_cases.configuration import Configuration
from opsweep_cases.dtypes import FLOATS
from opsweep_cases.graphs.checks import check_defined
from opsweep_cases.graphs.data import is_within_domains
from opsweep_cases.graphs.tensors import Tensor, graph_case, in_order
from opsweep_cases.operators import OPERATORS

# Gives the judged output, or that and the others. Raises CaseError for options that do not go together.
Build = TypeVar("Build", bound=Callable[..., Tensor | Sequence[Tensor]])

_MAX_ELEMENTS = 4096
_FULL_TIMES = 5
# Of a pattern's graphs, one in so many has a symbolic batch: optimisers then match on other grounds.
_SYMBOLIC_EVERY = 16


def fed(*shapes: Shape, dtypes: Sequence[str] = ("float32",)) -> list[Tensor]:
    return [Tensor(shape, dtype) for dtype in dtypes for shape in shapes]


@dataclass(eq=False)
class Family:
    _patterns: list[tuple[Callable[..., Any], dict[str, Sequence[Any]], int, int]] = field(
        default_factory=list
    )

    def pattern(self, quick: int, standard: int, **options: Sequence[Any]) -> Callable[[Build], Build]:
        """The counts are the most that each depth takes."""

        def add(build: Build) -> Build:
            self._patterns.append((build, options, quick, standard))
            return build

        return add

    def case_sets(self, depth: str) -> Iterator[CaseSet]:
        for dtypes, configurations in _listed(self, depth).items():
            yield CaseSet("graph", dtypes, configurations.copy, edition=EDITION)


@cache
def _listed(family: Family, depth: str) -> dict[Signature, list[Configuration]]:
    listed: dict[Signature, dict[str, Configuration]] = defaultdict(dict)
    for build, options, quick, standard in family._patterns:
        left = by_depth(depth, quick=quick, standard=standard, full=_FULL_TIMES * standard)
        for case, configuration in _graphs(build, options):
            if configuration.text not in listed[case.dtypes]:
                listed[case.dtypes][configuration.text] = configuration
                if not (left := left - 1):
                    break
    return {dtypes: list(own.values()) for dtypes, own in listed.items()}


def _graphs(
    build: Callable[..., Any], options: dict[str, Sequence[Any]]
) -> Iterator[tuple[Case, Configuration]]:
    """In an order of which each beginning is spread over all the options."""
    size = prod(map(len, options.values()))
    start, step = crc32(build.__name__.encode()), golden_step(size)
    for turn in range(size):
        place, chosen = (start + turn * step) % size, {}
        for name, values in options.items():
            place, at = divmod(place, len(values))
            chosen[name] = values[at]
        try:
            case = _checked(build(**chosen))
        except CaseError:
            continue
        yield case, configuration_of(case)
        if turn % _SYMBOLIC_EVERY == 0 and (symbolic := _with_symbolic_batch(case)):
            yield symbolic, configuration_of(symbolic)


def _checked(built: Tensor | Sequence[Tensor]) -> Case:
    outputs = [built] if isinstance(built, Tensor) else built
    tensors = in_order(outputs)
    nodes = [each for each in tensors if each.op]
    require(len(nodes) > 1, "one node is no graph")
    require(all(0 < prod(each.shape) <= _MAX_ELEMENTS for each in tensors), "a tensor is empty or large")
    products = (each for each in nodes if each.op == "reduce_prod" and each.dtype not in FLOATS)
    require(all(prod(p.operands[0].shape) <= 4 * prod(p.shape) for p in products), "it would overflow")
    require(is_within_domains(nodes), "nothing would be left to judge")
    check_defined(nodes)
    return graph_case(*outputs)


def _with_symbolic_batch(case: Case) -> Case | None:
    """The model first meets inputs whose first axis is longer."""
    after = tuple(
        shape if at in case.variant.constants or len(shape) < 2 else (shape[0] + 1, *shape[1:])
        for at, shape in enumerate(case.shapes)
    )
    try:
        OPERATORS[case.op].check_rerun(case.shapes, after, case.params)
    except CaseError:
        return None
    return replace(case, variant=replace(case.variant, after=after)) if after != case.shapes else None
