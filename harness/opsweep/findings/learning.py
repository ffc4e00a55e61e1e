"""Learns what sets failing cases apart from passing ones, as short conjunctions of traits."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from opsweep.findings.population import ABSENT, Population
from opsweep_cases.conditions import Condition
from opsweep_cases.dtypes import Array
from opsweep_cases.traits import FLAGS, WORDS

FIELDS = ("op", "dtype", "data")

_MAX_CLAUSES = 24
_MAX_TESTS = 6
_FEW_CASES = 60
# The share of the cases that meet a clause which one more test must rule out.
_WORTHWHILE = 0.12
# In nats. A test that leaves some failures behind must be this far from chance.
_SIGNIFICANT = 7.0


class OneOf(NamedTuple):
    field: str
    words: tuple[str, ...]


Test = Condition | OneOf
Clause = tuple[Test, ...]


def meets(population: Population, clause: Sequence[Test], rows: Array) -> Array:
    held = np.ones(len(rows), bool)
    for test in clause:
        held &= population.among(*test, rows) if isinstance(test, OneOf) else population.holds(test, rows)
    return held


def split_by_clause(population: Population, failing: Array) -> list[Array]:
    """Sequential covering: the failures that the best clause explains, then the same for the rest."""
    passing = np.flatnonzero(population.passes)
    parts: list[Array] = []
    while len(failing) and len(parts) < _MAX_CLAUSES:
        clause = _grow(population, failing, passing, keep_all=False)
        # Greedy growth keeps early tests that later ones make needless, and those would cut a cause in two.
        covered = meets(population, _pruned(population, clause, passing), failing)
        parts.append(failing[covered])
        failing = failing[~covered]
    return parts + [failing] * bool(len(failing))


def envelope(population: Population, failing: Array) -> Clause:
    """A short clause that all of these failures meet, and as few passing cases as possible."""
    passing = np.flatnonzero(population.passes)
    ops = OneOf("op", population.values("op", failing))
    passing = passing[meets(population, [ops], passing)]
    return (ops, *_pruned(population, _grow(population, failing, passing, keep_all=True), passing))


def _grow(population: Population, failing: Array, passing: Array, *, keep_all: bool) -> list[Test]:
    clause: list[Test] = []
    is_large = len(passing) > _FEW_CASES
    while len(passing) and len(clause) < _MAX_TESTS:
        best, best_gain = None, 0.0
        for tests, kept_failing, kept_passing in _candidates(population, failing, passing):
            gains = _gain(kept_failing, kept_passing, len(failing), len(passing))
            loses_none = kept_failing == len(failing)
            if is_large:
                # Among many thresholds, one will fit by chance; and a test must be worth its words.
                chance = 2.0 + (4.0 if isinstance(tests, _Thresholds) else 0.0)
                worth = _WORTHWHILE * (len(failing) + len(passing))
                is_field = bool(tests) and isinstance(tests[0], OneOf)
                shed = len(passing) - kept_passing
                gains[(gains < chance) | (shed < (worth / 4 if is_field else worth))] = 0
            gains[~loses_none & (keep_all | (gains < _SIGNIFICANT))] = 0
            # Among equals the earlier wins, which puts plain flags before thresholds.
            if len(gains) and gains.max() > best_gain * 1.02:
                best, best_gain = tests[int(gains.argmax())], float(gains.max())
        if best is None:
            break
        clause.append(best)
        failing, passing = (rows[meets(population, [best], rows)] for rows in (failing, passing))
    return clause


def _pruned(population: Population, clause: Sequence[Test], passing: Array) -> list[Test]:
    """Without the tests that keep out no passing case that the others let in."""
    held = {test: meets(population, [test], passing) for test in clause}

    def admitted(tests: Sequence[Test]) -> int:
        return int(
            np.logical_and.reduce([np.ones(len(passing), bool), *(held[test] for test in tests)]).sum()
        )

    kept = list(held)
    for test in list(kept):
        others = [other for other in kept if other != test]
        if admitted(others) == admitted(kept):
            kept = others
    return kept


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


class _Thresholds(Sequence[Test]):
    """Made on demand: a size can have thousands of values."""

    def __init__(self, name: str, relation: str, values: Array) -> None:
        self._name, self._relation, self._values = name, relation, values

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, index: int) -> Test:  # type: ignore[override]
        return Condition(self._name, self._relation, int(self._values[index]))


def _candidates(
    population: Population, failing: Array, passing: Array
) -> Iterator[tuple[Sequence[Test], Array, Array]]:
    """Tests, each with how many failing and passing cases it keeps."""
    for field in FIELDS:
        words = population.words[field]
        bad, good = (
            np.bincount(population.codes(field, rows), minlength=len(words)) for rows in (failing, passing)
        )
        order = np.argsort(-bad / np.maximum(bad + good, 1), kind="stable")[: np.count_nonzero(bad)]
        tests = [
            OneOf(field, tuple(words[code] for code in sorted(order[: end + 1]))) for end in range(len(order))
        ]
        yield tests, bad[order].cumsum(), good[order].cumsum()

    weights = [
        np.bincount(population.form[rows], minlength=len(population.forms)) for rows in (failing, passing)
    ]
    forms = np.flatnonzero(weights[0] + weights[1])
    weights = [weight[forms] for weight in weights]
    for name, (values, codes) in population.ranked.items():
        bad, good = (np.bincount(codes[forms], weight, len(values))[values != ABSENT] for weight in weights)
        values = values[values != ABSENT]
        if name in FLAGS:
            yield [Condition(name, "is" if value else "not") for value in values], bad, good
        elif name in WORDS:
            yield [Condition(name, "=", population.words[name][value]) for value in values], bad, good
        else:
            seen = bad > 0
            # Only a small number is likely to be special in itself.
            yield (
                _Thresholds(name, "=", values[seen & (values < 2)]),
                bad[seen & (values < 2)],
                good[seen & (values < 2)],
            )
            yield (
                _Thresholds(name, ">=", values[seen]),
                bad[::-1].cumsum()[::-1][seen],
                good[::-1].cumsum()[::-1][seen],
            )
            yield _Thresholds(name, "<=", values[seen]), bad.cumsum()[seen], good.cumsum()[seen]
