"""Cuts failures into parts, each of which a short clause sets apart from the passing cases."""

from collections.abc import Iterator, Sequence

import numpy as np

from opsweep.findings.grouping.clauses import Cases, OneOf, Test, conditions_for
from opsweep.findings.grouping.fitted_clauses import cost_of, plainness
from opsweep.findings.population import Population
from opsweep_cases.dtypes import Array

_MAX_CLAUSES = 10
_MAX_TESTS = 5
# In nats. A test that leaves some failures behind must be this much further from chance.
_SIGNIFICANT = 4.0
# A clause is sharp enough when it lets in no more passes than this share of its failures.
_SHARP = 0.1


def split_by_clause(population: Population, failing: Array, passes: Cases) -> Iterator[Array]:
    """Sequential covering: the failures that the best clause explains, then the same for the rest."""
    failures = Cases(population, failing)
    conditions: list[Test] = list(conditions_for(population, failing))
    left, good = failures.every, passes.meeting(OneOf("op", population.values("op", failing)))
    for _ in range(_MAX_CLAUSES - 1):
        clause = _grown(population, conditions, failures, left, passes, good)
        part = left & failures.meeting_all(_pruned(clause, passes, good))
        yield failures.rows_of(part)
        if not (left := left ^ part):
            return
    yield failures.rows_of(left)


def _grown(
    population: Population, conditions: Sequence[Test], failures: Cases, bad: int, passes: Cases, good: int
) -> list[Test]:
    clause: list[Test] = []
    while len(clause) < _MAX_TESTS and good.bit_count() > _SHARP * bad.bit_count():
        conditions = [test for test in conditions if bad & failures.meeting(test)]
        tests = [*_worst_words(population, failures, bad, passes, good), *conditions]
        kept_bad = np.array([(bad & failures.meeting(test)).bit_count() for test in tests])
        kept_good = np.array([(good & passes.meeting(test)).bit_count() for test in tests])
        gains = _gain(kept_bad, kept_good, bad.bit_count(), good.bit_count())
        gains -= np.array(list(map(cost_of, tests))) + _SIGNIFICANT * (kept_bad < bad.bit_count())
        if gains.max() <= 0:
            break
        clause.append(best := tests[int(np.argmax(gains * list(map(plainness, tests))))])
        bad, good = bad & failures.meeting(best), good & passes.meeting(best)
    return clause


def _worst_words(
    population: Population, failures: Cases, bad: int, passes: Cases, good: int
) -> Iterator[Test]:
    """The dtype that fails most often, then the two that do, and so on; and the same for kinds of data."""
    for field in ("dtype", "data"):
        rates = {}
        for word in population.words[field]:
            test = OneOf(field, (word,))
            if count := (bad & failures.meeting(test)).bit_count():
                rates[word] = count / (count + (good & passes.meeting(test)).bit_count())
        order = sorted(rates, key=lambda word: -rates[word])
        yield from (OneOf(field, tuple(sorted(order[: end + 1]))) for end in range(len(order)))


def _pruned(clause: Sequence[Test], passes: Cases, good: int) -> Sequence[Test]:
    """A test that later ones have made needless would cut a cause in two."""
    for test in clause:
        others = [other for other in clause if other != test]
        if good & passes.meeting_all(others) == good & passes.meeting_all(clause):
            clause = others
    return clause


def _likelihood(failing: Array | int, passing: Array | int) -> Array:
    def term(count: Array | int) -> Array:
        weighted: Array = count * np.log(np.maximum(count, 1))
        return weighted

    total: Array = term(failing) + term(passing) - term(failing + passing)
    return total


def _gain(kept_failing: Array, kept_passing: Array, failing: int, passing: int) -> Array:
    """How much better two failure rates explain the cases than one, where the kept side's is the higher."""
    split = _likelihood(kept_failing, kept_passing) + _likelihood(
        failing - kept_failing, passing - kept_passing
    )
    return np.where(
        kept_failing * passing > kept_passing * failing, split - _likelihood(failing, passing), 0.0
    )
