"""The judged cases of the operators that failed, as columns of traits to learn from."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from opsweep.results.verdict_runs import unpack_verdicts
from opsweep.verdicts import FAILING
from opsweep_cases.case import Case
from opsweep_cases.conditions import Condition
from opsweep_cases.dtypes import Array
from opsweep_cases.form import Form, make_cases
from opsweep_cases.groups import Group
from opsweep_cases.ids import spell_dtypes
from opsweep_cases.traits import FLAGS, NUMBERS, WORDS, Traits, traits_of

ABSENT = -1


class Population:
    """Cases are rows. Many rows share a form, so a trait is stored once for each form."""

    def __init__(self, groups: Iterable[tuple[Group, str]], failures: Sequence[Mapping[str, Any]]) -> None:
        """Each group comes with its verdicts, as runs."""
        self._groups: list[Group] = []
        self.forms: list[Form] = []
        traits: list[Traits] = []
        form_numbers: dict[tuple[bool, str], int] = {}
        failure_numbers = {failure["case"]: number for number, failure in enumerate(failures)}
        rows = []
        for group, runs in groups:
            prefix = f"{group.op}/{spell_dtypes(group.op, group.dtypes)}/"
            for form, verdict in zip(group.forms, unpack_verdicts(runs), strict=True):
                if verdict == "pass" or verdict in FAILING:
                    number = form_numbers.setdefault((group.op == "where", form.text), len(traits))
                    if number == len(traits):
                        self.forms.append(form)
                        traits.append(traits_of(make_cases(group.op, group.dtypes, [form])[0]))
                    failure = ABSENT if verdict == "pass" else failure_numbers[prefix + form.text]
                    rows.append((len(self._groups), number, failure))
            self._groups.append(group)
        self._group, self.form, self.failure = np.array(rows, np.int64).reshape(-1, 3).T.copy()
        self.passes = self.failure == ABSENT
        self.elements = np.array([form.elements for form in self.forms])[self.form]

        self.words: dict[str, list[str]] = {}
        self._by_group = {
            "op": self._coded("op", [group.op for group in self._groups]),
            "dtype": self._coded("dtype", [group.dtypes[-1] for group in self._groups]),
            "data": self._coded("data", [group.forms[0].data for group in self._groups]),
        }
        present = set().union(*traits)
        self.by_form = {
            name: self._trait_column(name, traits) for name in (*FLAGS, *NUMBERS, *WORDS) if name in present
        }
        # Each trait's distinct values in order, and which of them each form has.
        self.ranked = {name: np.unique(column, return_inverse=True) for name, column in self.by_form.items()}

    def _coded(self, name: str, words: Sequence[Any]) -> Array:
        self.words[name] = [word for word in dict.fromkeys(words) if word is not None]
        codes = {word: code for code, word in enumerate(self.words[name])}
        return np.array([codes.get(word, ABSENT) for word in words])

    def _trait_column(self, name: str, traits: Sequence[Traits]) -> Array:
        if name in WORDS:
            return self._coded(name, [each.get(name) for each in traits])
        return np.array([each.get(name, 0 if name in FLAGS else ABSENT) for each in traits], np.int64)

    def codes(self, field: str, rows: Array) -> Array:
        """The op, dtype or data of each row, as an index into `words[field]`."""
        codes: Array = self._by_group[field][self._group[rows]]
        return codes

    def values(self, field: str, rows: Array) -> tuple[str, ...]:
        return tuple(self.words[field][code] for code in np.unique(self.codes(field, rows)))

    def among(self, field: str, words: Sequence[str], rows: Array) -> Array:
        wanted: Array = np.array([word in words for word in self.words[field]])[self.codes(field, rows)]
        return wanted

    def holds(self, condition: Condition, rows: Array) -> Array:
        name, relation, value = condition
        column = self.by_form[name]
        if relation in ("is", "not"):
            by_form = column == (relation == "is")
        elif relation == "=":
            by_form = column == (self.words[name].index(str(value)) if name in WORDS else value)
        else:
            by_form = (column != ABSENT) & (
                column <= int(value) if relation == "<=" else column >= int(value)
            )
        held: Array = by_form[self.form[rows]]
        return held

    def case(self, row: int) -> Case:
        group = self._groups[self._group[row]]
        return make_cases(group.op, group.dtypes, [self.forms[self.form[row]]])[0]
