"""References whose output elements each read one element of each input: index maps, and then a rule."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np

from opsweep_references.accuracy import Interval
from opsweep_references.broadcast_unroll import broadcast_reads
from opsweep_references.conventions import InForce
from opsweep_references.expected import Expected
from opsweep_references.gathers import Gather, gathers
from opsweep_references.reads import Array, Maps, Reads, Shape
from opsweep_references.reference import SWAPPED, Mistake, Params, Plan, Reference, Shapes

NO_PARAMS: Params = {}
_MAX_ELEMENTS_KEPT = 1 << 21


class Rule:
    """What an operator makes of operands that are lined up, element by element. This one copies."""

    def result(self, operands: Sequence[Array]) -> Array:
        return operands[0]

    def intervals(self, operands: Sequence[Array]) -> Iterable[Interval]:
        """Any other result that is accepted."""
        return ()

    def sure_ulps(self, operands: Sequence[Array]) -> int:
        return 0


COPY = Rule()


class OfElements(Expected):
    def __init__(self, rule: Rule, operands: Sequence[Array]) -> None:
        self.rule, self._operands = rule, list(operands)
        self.size, self.is_copy = len(operands[0]), rule is COPY

    @property
    def operands(self) -> list[Array]:
        return self._operands

    def only(self, positions: Array) -> Expected:
        return OfElements(self.rule, [values[positions] for values in self._operands])

    def _nominal(self) -> Array:
        return self.rule.result(self._operands)

    def _intervals(self) -> Iterable[Interval]:
        return self.rule.intervals(self._operands)

    def _sure_ulps(self) -> int:
        return self.rule.sure_ulps(self._operands)


class ElementWise(Reference):
    """Define `rule`. The inputs broadcast, by BroadcastUnroll, unless `reads` says otherwise."""

    moving_conventions: Sequence[str] = ()  # those that `reads` goes by; it is told of no others

    def rule(self, params: Params, conventions: InForce) -> Rule:
        raise NotImplementedError

    def reads(self, shapes: Shapes, params: Params, conventions: InForce) -> Reads:
        return broadcast_reads(shapes)

    def rule_params(self, params: Params) -> Params:
        """Those that `rule` needs. Neighbouring cases that agree in them are worked out together."""
        return params

    def output_shape(self, shapes: Shapes, params: Params, conventions: InForce) -> Shape:
        return self.reads(shapes, params, self._moving(conventions)).shape

    def expect(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array | None = None
    ) -> Expected:
        maps = self.maps(inputs, params, conventions, at)
        operands = [values.ravel()[index_map] for values, index_map in zip(inputs, maps, strict=True)]
        return OfElements(self.rule(self.rule_params(params), conventions), operands)

    def sources(
        self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array
    ) -> list[Sequence[Array]]:
        return [list(index_map[:, None]) for index_map in self.maps(inputs, params, conventions, at)]

    def maps(self, inputs: Sequence[Array], params: Params, conventions: InForce, at: Array | None) -> Maps:
        reads = self.reads(tuple(values.shape for values in inputs), params, self._moving(conventions))
        if not reads.size:
            return (np.zeros(0, np.intp),) * len(inputs)
        if at is None:
            return reads.between(0, reads.size)
        return tuple(index_map[at - at[0]] for index_map in reads.between(int(at[0]), int(at[-1]) + 1))

    def plan(self, shapes: Sequence[Shapes], params: Sequence[Params], conventions: InForce) -> Plan:
        moving = [self._moving(conventions)] * len(shapes)
        return _Plan(list(map(self.reads, shapes, params, moving)), list(map(self.rule_params, params)))

    def plan_key(self, conventions: InForce) -> Hashable:
        return self, tuple(self._moving(conventions))

    def swapped(self, params: Params, conventions: InForce) -> Mistake:
        """Of the last two inputs."""

        def fits(inputs: Sequence[Array], actual: Array) -> bool:
            *others, left, right = inputs
            return left.dtype == right.dtype and self.accepts(
                [*others, right, left], params, conventions, actual
            )

        return Mistake(SWAPPED, fits)

    def _moving(self, conventions: InForce) -> InForce:
        return {name: conventions[name] for name in self.moving_conventions if name in conventions}


class Moved(ElementWise):
    """Define `reads`: the output is a copy of what they name."""

    def rule(self, params: Params, conventions: InForce) -> Rule:
        return COPY

    def rule_params(self, params: Params) -> Params:
        return NO_PARAMS


class _Plan:
    def __init__(self, reads: Sequence[Reads], rule_params: Sequence[Params]) -> None:
        self._reads, self._rule_params = reads, rule_params
        self.shapes = [own.shape for own in reads]
        self._uses = 0
        self._kept: list[Gather] | None = None

    def pieces(
        self,
        reference: ElementWise,
        numbers: Sequence[int],
        columns: Sequence[Array],
        starts: Sequence[Array],
        conventions: InForce,
    ) -> Iterator[Expected]:
        if len(numbers) == len(self._reads):
            planned = self._all_gathers(starts)
        else:
            reads, params = [self._reads[n] for n in numbers], [self._rule_params[n] for n in numbers]
            planned = gathers(reads, params, [column[list(numbers)] for column in starts])
        for gather in planned:
            yield OfElements(reference.rule(gather.rule_params, conventions), gather.operands(columns))

    def _all_gathers(self, starts: Sequence[Array]) -> Iterable[Gather]:
        """They are kept once a second batch has asked."""
        self._uses += 1
        if self._kept is not None:
            return self._kept
        planned = gathers(self._reads, self._rule_params, starts)
        is_shared = self._uses > 1 and sum(own.size for own in self._reads) <= _MAX_ELEMENTS_KEPT
        return self._keeping(planned) if is_shared else planned

    def _keeping(self, planned: Iterable[Gather]) -> Iterator[Gather]:
        kept = []
        for gather in planned:
            kept.append(gather.narrowed())
            yield gather
        self._kept = kept
