"""Finds the node that explains a graph's failure: one that fails alone, and in a way that fits."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from opsweep.driver.running_backends import RunningBackend
from opsweep.judging.batch import Batch
from opsweep.judging.severity import IMPRECISION, SLIGHT_SEVERITIES
from opsweep.verdicts import Outcome
from opsweep.wire.pipe import Lost
from opsweep_cases.case import PLAIN, Case
from opsweep_cases.literals import MAX_LITERAL_ELEMENTS, spell_literal
from opsweep_cases.operators import nodes_of, steps_of
from opsweep_cases.validate import valid_among
from opsweep_references.expected import Expected
from opsweep_references.operators.graph import nodes_in_turn
from opsweep_references.ulp import is_float

# What follows such a node may fail in any way but by hanging.
_UPSETTING = ("wrong-shape", "wrong-dtype", "memory", "crash")


class FailingNode(NamedTuple):
    case: Case
    outcome: Outcome


def failing_nodes(
    backend: RunningBackend, batch: Batch, outcomes: Sequence[Outcome]
) -> dict[int, FailingNode]:
    """By the numbers of the graphs that have one. Raises Unavailable if a restart fails."""
    return {
        number: node
        for number, outcome in enumerate(outcomes if batch.cases.operator.has_nodes else ())
        if outcome.fails and (node := _failing_node(backend, batch, number, outcome))
    }


def _failing_node(backend: RunningBackend, batch: Batch, number: int, failed: Outcome) -> FailingNode | None:
    for case in valid_among(_nodes_alone(batch, number, backend.greeting.features)):
        if case.id not in backend.nodes_tried:
            backend.nodes_tried[case.id] = _outcome(backend, case, batch.seed)
        if _explains(outcome := backend.nodes_tried[case.id], failed, batch, number):
            return FailingNode(case, outcome)
    return None


def _nodes_alone(batch: Batch, number: int, features: Collection[str]) -> Iterator[Case]:
    """First with their own data, which gives the plainest ids, and then with the values that they meet."""
    graph = batch.cases[number]
    nodes = [each if "constants" in features else replace(each, variant=PLAIN) for each in nodes_of(graph)]
    yield from nodes
    if opset := graph.variant.opset:
        yield from (replace(each, variant=replace(each.variant, opset=opset)) for each in nodes)
    if graph.variant.after and "reruns" in features:
        earlier = steps_of(replace(graph, shapes=graph.variant.after))
        for node, (first, _) in zip(nodes, earlier, strict=True):
            yield replace(node, variant=replace(PLAIN, after=first.shapes))
    with np.errstate(all="ignore"):
        met = nodes_in_turn(batch.inputs.of(number), graph.params, batch.conventions).values()
    for node, own in zip(nodes, met, strict=True):
        small = [(at, each) for at, each in enumerate(own.inputs) if 0 < each.size <= MAX_LITERAL_ELEMENTS]
        yield replace(node, literals=tuple((at, spell_literal(each)) for at, each in small))


def _outcome(backend: RunningBackend, case: Case, seed: int) -> Outcome:
    was_fresh = backend.worker.is_fresh
    try:
        return backend.worker.attempt(Batch([case], seed, backend.greeting.in_force(case)), [0])[0]
    except Lost as lost:
        # An earlier case may have harmed the process.
        return lost.outcome if was_fresh or not backend.worker.is_fresh else _outcome(backend, case, seed)


def _explains(alone: Outcome, in_graph: Outcome, batch: Batch, number: int) -> bool:
    if alone.verdict == in_graph.verdict == "wrong-value":
        # A node that rounds badly must not hide a rewrite that is far out.
        is_slight = in_graph.severity in SLIGHT_SEVERITIES
        return (
            alone.severity not in SLIGHT_SEVERITIES
            or is_slight
            or _may_cancel(in_graph, batch.expected(number))
        )
    return alone.verdict == in_graph.verdict or (
        alone.verdict in _UPSETTING and in_graph.verdict != "timeout"
    )


def _may_cancel(outcome: Outcome, expected: Expected) -> bool:
    """A slight error looks gross where terms cancel: in few places, and small beside the other elements."""
    assert outcome.wrong is not None
    assert outcome.actual is not None
    right, given = expected.nominal.astype(float), outcome.actual.astype(float)
    is_small = (np.abs(given - right)[outcome.wrong] <= IMPRECISION * np.abs(right).max()).all()
    return 8 * len(outcome.wrong) <= len(given) and bool(is_small or not is_float(outcome.actual.dtype))
