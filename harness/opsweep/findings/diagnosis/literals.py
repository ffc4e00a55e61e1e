"""Spells the values on which a case failed, so that they last while its shapes change and become plainer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from math import prod

import numpy as np

from opsweep.findings.probe import Probed
from opsweep.judging.error_kinds import kind_bits, kind_of
from opsweep.judging.severity import SLIGHT_SEVERITIES, element_levels
from opsweep_cases.case import Case, CaseError, Shape
from opsweep_cases.dtypes import FLOATS, Array
from opsweep_cases.literals import MAX_LITERAL_ELEMENTS, read_elements, spell_literal
from opsweep_cases.operators import OPERATORS
from opsweep_cases.validate import valid_among

# The plainest first. 0 and 1 come late, since operators treat them apart.
_PLAIN = ("2", "3", "1", "-2", "-1", "0.5", "-0.5", "0", "100", "-100", "1000", "-1000", "inf", "-inf")
_PLAIN_SELECTORS = ("0", "1", "-1")
_MAX_ELEMENTS_SEARCHED, _MAX_ELEMENTS_GRADED = 64, 1 << 16


def focus_of(run: Probed) -> int | None:
    """A wrong element that is of the kind of them all."""
    outcome = run.outcome
    if outcome.wrong is None or outcome.actual is None:
        return None
    at = outcome.wrong[:_MAX_ELEMENTS_SEARCHED]
    # Most elements of an approximation that fails somewhere are only slightly off.
    if outcome.severity not in SLIGHT_SEVERITIES:
        some = outcome.wrong[:_MAX_ELEMENTS_GRADED]
        expected, actual = run.batch.expected(0, some), outcome.actual[some]
        levels = element_levels(kind_bits(expected, actual), expected.nominal, actual)
        serious = some[levels >= len(SLIGHT_SEVERITIES)]
        at = serious[:_MAX_ELEMENTS_SEARCHED] if len(serious) else at
    kinds = list(map(kind_of, kind_bits(run.batch.expected(0, at), outcome.actual[at]).tolist()))
    return int(at[kinds.index(outcome.error_kind) if outcome.error_kind in kinds else 0])


def values_read(run: Probed, at: Array) -> list[list[Array]]:
    """For each input, and then each of these places in the output."""
    batch = run.batch
    inputs = batch.inputs.of(0)
    sources = batch.reference.sources(inputs, batch.cases[0].params, batch.conventions, at)
    return [[values.ravel()[each] for each in own] for values, own in zip(inputs, sources, strict=True)]


def _oddest(values: Array, size: int) -> Array:
    """In their order."""
    with np.errstate(all="ignore"):
        oddness = np.nan_to_num(np.abs(np.log(np.abs(values.astype(float)))), nan=np.inf, posinf=1e9)
    return values[np.sort(np.argsort(-oddness, kind="stable")[:size])]


def _cropped(values: Array, shape: Shape) -> Array:
    """The leading corner, with the axes aligned on the right."""
    corner = values[(0,) * (values.ndim - len(shape)) + (...,)]
    return corner[tuple(slice(extent) for extent in shape[len(shape) - corner.ndim :])]


def carried(run: Probed, bare: Case) -> list[Case]:
    """`bare` with the values of a failing run, in each way that might keep the fault."""
    inputs, focus = run.batch.inputs.of(0), focus_of(run)
    if OPERATORS[bare.op].has_nodes or len(inputs) != len(bare.shapes):
        return []
    reads = [own[0] for own in values_read(run, np.array([focus]))] if focus is not None else []
    read = [own if own.size else values.ravel() for own, values in zip(reads or inputs, inputs, strict=True)]
    ways: list[Callable[[int, Shape], Array]] = [
        lambda at, shape: _oddest(read[at].ravel(), prod(shape)),
        lambda at, shape: read[at].ravel()[-prod(shape) :],
        lambda at, shape: _cropped(inputs[at], shape),
    ]
    spelt = [at for at, shape in enumerate(bare.shapes) if 0 < prod(shape) <= MAX_LITERAL_ELEMENTS]
    cases: list[Case] = []
    # Where the shapes stay, so do the values.
    for way in ways[::-1] if bare.shapes == run.batch.cases[0].shapes else ways:
        literals = tuple(
            (at, spell_literal(np.resize(way(at, bare.shapes[at]), bare.shapes[at])))
            for at in spelt
            if inputs[at].size
        )
        # Indices may not suit the new shapes.
        others = tuple(each for each in literals if each[0] not in OPERATORS[bare.op].selectors)
        cases += islice(valid_among(replace(bare, literals=each) for each in (literals, others) if each), 1)
    return list(dict.fromkeys(cases))


def plain_values(case: Case, number: int) -> list[str]:
    """For one input, the plainest first."""
    values = []
    for text in _PLAIN_SELECTORS if number in OPERATORS[case.op].selectors else _PLAIN:
        with suppress(CaseError):
            read_elements([text], case.dtypes[number])
            values.append(text)
    return values


def with_values(case: Case, number: int, texts: Sequence[str]) -> Case | None:
    literals = tuple({**dict(case.literals), number: tuple(texts)}.items())
    return next(iter(valid_among([replace(case, literals=literals)])), None)


def unsigned(case: Case) -> Case:
    """The case itself, if its inputs cannot hold those values."""
    literals = tuple((at, tuple(text.removeprefix("-") for text in texts)) for at, texts in case.literals)
    return next(iter(valid_among([replace(case, literals=literals)])), case)


def plainer_cases(case: Case) -> Iterator[Case]:
    """The boldest steps come first."""
    for number, texts in case.literals:
        for plainer in _plainer(texts, plain_values(case, number), is_float=case.dtypes[number] in FLOATS):
            if (candidate := with_values(case, number, plainer)) and candidate != case:
                yield candidate


def _plainer(texts: tuple[str, ...], plain: Sequence[str], *, is_float: bool) -> Iterator[Sequence[str]]:
    odd = [at for at, text in enumerate(texts) if text != plain[0]]
    length = len(odd)
    while length:
        for start in range(0, len(odd), length):
            yield [plain[0] if at in odd[start : start + length] else text for at, text in enumerate(texts)]
        length //= 2
    for old in dict.fromkeys(texts[at] for at in odd):
        if old in plain:
            others = [*plain[1 : plain.index(old)]]
        else:
            # An infinity is no plainer than a number.
            others = [each for each in plain[1:] if "inf" not in each]
            others += [f"{float(old):.{digits}g}".replace("e+", "e") for digits in (1, 2, 4) if is_float]
            others += [old.removeprefix("-")]
        for new in (each for each in others if each in plain or len(each) < len(old)):
            yield [new if text == old else text for text in texts]
