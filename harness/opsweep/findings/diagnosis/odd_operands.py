"""Says which values a fault needs: "the slope is infinite", and "prelu(2, inf) gave NaN, not 2"."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from opsweep.findings.diagnosis.literals import focus_of, plain_values, values_read, with_values
from opsweep.findings.diagnosis.trials import Trials
from opsweep.findings.probe import Probed
from opsweep_cases.case import Case
from opsweep_cases.dtypes import FLOATS, Array
from opsweep_cases.literals import read_elements, spell_literal
from opsweep_cases.operators import OPERATORS, input_names
from opsweep_cases.validate import valid_among
from opsweep_references import ulp

_MAX_ELEMENTS_CHECKED = 100
# A case of special values may meet a second fault in a few of its elements.
_NEARLY_ALL = 0.9
_MAX_VALUES_IN_A_CALL = 4
_ANY_OPERAND = "an operand"


def _limits(values: Array) -> tuple[int, int]:
    return np.iinfo(values.dtype).min, np.iinfo(values.dtype).max


# The most particular first.
_OF_FLOATS: dict[str, Callable[[Array], Array]] = {
    "NaN": lambda values: np.isnan(values.astype(float)),
    "infinite": lambda values: np.isinf(values.astype(float)),
    "NaN or infinite": lambda values: ~np.isfinite(values.astype(float)),
    "-0": lambda values: (values == 0) & np.signbit(values.astype(float)),
    "0": lambda values: values == 0,
    "subnormal": lambda values: (
        (values != 0) & (abs(values.astype(float)) < ulp.smallest_normal(values.dtype))
    ),
    "huge": lambda values: abs(values.astype(float)) > 1e4,
    "negative": lambda values: values.astype(float) < 0,
}
_OF_INTEGERS: dict[str, Callable[[Array], Array]] = {
    "0": lambda values: values == 0,
    "the lowest of its type": lambda values: values == _limits(values)[0],
    "the largest of its type": lambda values: values == _limits(values)[1],
    "too large for 32 bits": lambda values: abs(values.astype(float)) >= 2**31,
    "past 2^24": lambda values: abs(values.astype(float)) > 2**24,
    "negative": lambda values: values < 0,
}


class OddOperand(NamedTuple):
    phrase: str  # empty if it is odd in no way that the other failures share
    without: Case  # it passes, with a plain value in that place


def wrong_operands(trials: Trials, case: Case) -> list[Sequence[Array]]:
    """What some wrong elements of a failure read of each input. For another verdict, the whole inputs."""
    if trials.symptom.verdict != "wrong-value":
        return [trials.probe.batch(case).inputs.of(0)]
    if (wrong := (run := trials.run(case)).outcome.wrong) is None:
        return []
    return list(zip(*values_read(run, wrong[:_MAX_ELEMENTS_CHECKED]), strict=True))


def odd_operands(trials: Trials, smallest: Case, elements: Sequence[Sequence[Array]]) -> Iterator[OddOperand]:
    """Those that the smallest case needs. `elements` are the `wrong_operands` of more failures."""
    for number, texts in smallest.literals:
        values, plain = read_elements(texts, smallest.dtypes[number]), plain_values(smallest, number)[0]
        phrases = (
            (each, _phrase(smallest, number, each, elements))
            for each in _wordings(values)
            if _are(each, values).any()
        )
        wording, phrase = next((each for each in phrases if each[1]), ("", ""))
        is_odd = _are(wording, values) if phrase else [True] * len(texts)
        without = with_values(
            smallest, number, [plain if odd else text for odd, text in zip(is_odd, texts, strict=True)]
        )
        if without and without != smallest:
            yield from (
                OddOperand(phrase, each) for each in _without_its_kind_of_data(without) if trials.passes(each)
            )


def most_telling_first(operands: Iterable[OddOperand]) -> list[OddOperand]:
    """The first gives the nearest pass, which must lack what the trigger names."""
    return sorted(operands, key=lambda each: (not each.phrase, each.phrase.startswith(_ANY_OPERAND)))


def phrases_of(operands: Iterable[OddOperand]) -> list[str]:
    """Without "an operand is negative" where another says which."""
    phrases = list(dict.fromkeys(each.phrase for each in operands if each.phrase))
    return [
        each
        for each in phrases
        if not any(other != each and other.endswith(each.removeprefix(_ANY_OPERAND)) for other in phrases)
    ]


def _wordings(values: Array) -> dict[str, Callable[[Array], Array]]:
    return _OF_FLOATS if values.dtype.name in FLOATS else _OF_INTEGERS if values.dtype != bool else {}


def _are(wording: str, values: Array) -> Array:
    with np.errstate(all="ignore"):
        return _wordings(values).get(wording, lambda values: np.zeros(values.shape, bool))(values)


def _phrase(case: Case, number: int, wording: str, elements: Sequence[Sequence[Array]]) -> str:
    """Empty unless nearly every wrong element has such an operand."""
    own = [operands[number] for operands in elements if number < len(operands)]
    least = max(_NEARLY_ALL * len(elements), 1)
    if sum(_are(wording, each).any() for each in own) >= max(least, len(elements)):
        name = input_names(case)[number]
        part = "an element of " * (name.endswith("s") or any(each.size > 1 for each in own))
        return f"{part}{name if len(name) < 3 else f'the {name}'} is {wording}"
    having = sum(any(_are(wording, each).any() for each in operands) for operands in elements)
    return f"{_ANY_OPERAND} is {wording}" * (having >= least)


def _without_its_kind_of_data(case: Case) -> Iterable[Case]:
    """Where every input is spelt, the kind of data says nothing."""
    is_spelt = len(case.literals) == len(case.shapes)
    return valid_among([replace(case, data="ordinary")]) if is_spelt else [case]


def call_of(run: Probed) -> str:
    """One wrong element, as a call. Empty if that would be long, or would leave out what matters."""
    case, focus = run.batch.cases[0], focus_of(run)
    operator = OPERATORS[case.op]
    if focus is None or run.outcome.actual is None or operator.is_composite:
        return ""
    at = np.array([focus])
    inputs = run.batch.inputs.of(0)
    operands = [own[0] for own in values_read(run, at)]
    is_whole = len(run.outcome.actual) == 1
    if is_whole:
        operands = [values.ravel() for values in inputs]
    if any(not 0 < len(each) <= (_MAX_VALUES_IN_A_CALL if is_whole else 1) for each in operands):
        return ""
    # A fault may take a value that this element should never have read.
    shown = {text for each in operands for text in spell_literal(each)}
    for number, texts in case.literals:
        if any(
            text not in shown and ("inf" in text or text not in plain_values(case, number)) for text in texts
        ):
            return ""
    arguments = [_spelt(each) if len(each) == 1 else f"[{_spelt(each)}]" for each in operands]
    call = f"{case.op}({', '.join([*arguments, *operator.spell_params(case.params)])})"
    return f"{call} gave {_spelt(run.outcome.actual[at])}, not {_spelt(run.batch.expected(0, at).nominal)}"


def _spelt(values: Array) -> str:
    return ", ".join(spell_literal(values.view(np.uint8) if values.dtype == bool else values)).replace(
        "nan", "NaN"
    )
