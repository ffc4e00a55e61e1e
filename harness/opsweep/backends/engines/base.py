"""The base class for engines that load a model: many cases to a model, since loading costs the most."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, groupby
from operator import not_
from typing import Any, Generic, TypeVar

from opsweep.backend import Answer, Backend, Result, Unsupported
from opsweep.backends.engines.runners.reruns import resized
from opsweep_cases.case import Case
from opsweep_cases.dtypes import Array
from opsweep_cases.operators import OPERATORS, nodes_of, output_shape

Job = tuple[Case, Sequence[Array]]
Key = TypeVar("Key")

_PARTS = 4


class Lowered(Generic[Key]):
    """A model of some cases. Its inputs are known by names or by numbers."""

    def __init__(self) -> None:
        self.feeds: dict[Key, Array] = {}
        # If there are any, the loaded model meets these first, in place of the feeds of the same keys.
        self.earlier_feeds: dict[Key, Array] = {}

    @property
    def runs(self) -> list[dict[Key, Array]]:
        """The feeds of each. The last is the one that is judged."""
        return [self.feeds | self.earlier_feeds, self.feeds] if self.earlier_feeds else [self.feeds]

    def run(self, loaded: Callable[[dict[Key, Array]], Sequence[Any]]) -> Sequence[Any]:
        return list(map(loaded, self.runs))[-1]


def declaration(table: Iterable[str], *, with_graphs: bool = False) -> list[str]:
    """The `supported_operators` of an engine with these in its table. A composite is checked by its steps."""
    composites = (each for each in OPERATORS.values() if each.is_composite)
    return [*table, *(each.name for each in composites if with_graphs or not each.has_nodes)]


class ModelBackend(Backend):
    cases_per_model = 128

    def check(self, case: Case) -> None:
        """Raises Unsupported for what the engine's format cannot say, or its documents exclude.

        Of a graph, it is given each node.
        """

    def run_model(self, jobs: Sequence[Job]) -> Sequence[Result]:
        """Builds one model that holds these cases, runs it, and gives a result for each."""
        raise NotImplementedError

    def run_batch(self, cases: Sequence[Case], inputs: Sequence[Sequence[Array]]) -> Iterator[Result]:
        for start in range(0, len(cases), self.cases_per_model):
            part = slice(start, start + self.cases_per_model)
            refusals = list(map(self._refusal, cases[part]))
            jobs = list(compress(zip(cases[part], inputs[part], strict=True), map(not_, refusals)))
            models = groupby(jobs, lambda job: self._shared_by_a_model(job[0]))
            results = iter([result for _, own in models for result in self._run_packed(list(own))])
            yield from [refusal or next(results) for refusal in refusals]

    def _shared_by_a_model(self, case: Case) -> object:
        """Cases that differ in this go into different models."""
        return None

    def _check_whole(self, graph: Case) -> None:
        """`check` has passed each of its nodes."""

    def _refusal(self, case: Case) -> Unsupported | None:
        try:
            for node in nodes_of(case):
                self.check(node)
            if OPERATORS[case.op].has_nodes:
                self._check_whole(case)
        except Unsupported as refusal:
            return refusal
        return None

    def _run_packed(self, jobs: Sequence[Job]) -> Sequence[Result]:
        """A model that raises is split until the cases at fault stand alone."""
        try:
            return self.run_model(jobs) if jobs else []
        except Exception as error:
            if len(jobs) == 1:
                return [error]
            size = -(-len(jobs) // _PARTS)
            results = [
                each for at in range(0, len(jobs), size) for each in self._run_packed(jobs[at : at + size])
            ]
            if isinstance(error, Unsupported) or any(isinstance(each, Exception) for each in results):
                return results
            # A wrong shape upsets the plan of a whole model's buffers, and is a failure by itself.
            is_sound = list(map(_has_its_shape, jobs, results))
            if all(is_sound):
                # If only the whole model fails, that is still a failure. The driver marks it as such.
                return [error, *results[1:]]
            others = iter(self._run_packed(list(compress(jobs, is_sound))))
            return [next(others) if sound else each for each, sound in zip(results, is_sound, strict=True)]


def _has_its_shape(job: Job, result: Result) -> bool:
    output = result.output if isinstance(result, Answer) else result
    return getattr(output, "shape", None) == output_shape(job[0])


def earlier_inputs(case: Case, inputs: Sequence[Array]) -> Sequence[Array]:
    """What to run a model on before a case of the `reruns` variant; for any other, its own inputs."""
    return list(map(resized, inputs, case.variant.after)) if case.variant.after else inputs
